"""What the web role is told. All of it comes from local files, never from the network."""

import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from basiltamer_client.web.links import Links
from basiltamer_client.web.page import Page
from basiltamer_proto.v1.learner_pb2 import Study


@dataclass(frozen=True)
class Presentation:
    """How the trainers of one circumstance meet the agent."""

    name: str
    picture: str
    """A data URL, or empty for none."""
    instructions: str


@dataclass(frozen=True)
class StudySettings:
    description: Study
    """With its encoder. The task that it names is imported."""
    page: Page
    presentations: Mapping[str, Presentation]


@dataclass(frozen=True)
class WebSettings:
    studies: Sequence[StudySettings]
    links: Links
    host: str
    port: int
    tls: ssl.SSLContext | None
    most_runs: int | None
    """How many runs of a study may move at once. None is as many as fit."""
    api_address: str
    api_trust: str | None
    """A certificate to trust for the api."""
    token: str
    """A gateway's."""

"""What the web role is told. All of it comes from local files, never from the network."""

import re
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from basiltamer_client.sdk.channel import Tls
from basiltamer_client.web.flow import Flow, Pool
from basiltamer_client.web.links import PREVIEW, Links
from basiltamer_client.web.page import Page
from basiltamer_proto.v1.learner_pb2 import Study


@dataclass(frozen=True)
class Presentation:
    """How the trainers of one circumstance meet the agent."""

    name: str
    picture: str
    """A data URL, or empty for none."""
    instructions: str
    words: Mapping[str, str]

    def fill(self, text: str) -> str:
        """With `{name}` and the circumstance's other words put in."""
        words = {"name": self.name, **self.words}
        return re.sub(r"\{([\w-]+)\}", lambda found: words.get(found[1], found[0]), text)

    def shown(self) -> dict[str, str]:
        instructions = self.fill(self.instructions)
        return {"name": self.name, "picture": self.picture, "instructions": instructions}


@dataclass(frozen=True)
class StudySettings:
    description: Study
    """With its encoder. The task that it names is imported."""
    page: Page
    presentations: Mapping[str, Presentation]
    flow: Flow | None
    pools: Mapping[str, Pool]

    @property
    def entrances(self) -> list[str]:
        """What links there are. By the empty one, each arrival is given a circumstance."""
        return [*self.pools, PREVIEW] if self.flow else ["", *self.presentations]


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
    api_trust: Tls
    """A certificate to trust for the api."""
    token: str
    """A gateway's."""

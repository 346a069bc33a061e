"""A policy in a file, which acts with no service."""

import os
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.policy_wire import read_policy, write_policy
from basiltamer_proto.v1.learner_pb2 import Study
from basiltamer_proto.v1.saved_pb2 import SavedPolicy

FORMAT = 1


class Saved(NamedTuple):
    policy: Policy
    study: Study
    """What it was taught on: the task, its options and its frozen encoder."""

    def save(self, path: Path) -> None:
        message = SavedPolicy(format=FORMAT, study=self.study, policy=write_policy(self.policy))
        path.write_bytes(message.SerializeToString())


def load_policy(path: str | os.PathLike[str]) -> Saved:
    """Reads a `.policy` file. It holds numbers and names, and nothing that is run."""
    try:
        message = SavedPolicy.FromString(Path(path).read_bytes())
    except DecodeError:
        message = SavedPolicy()
    if message.format > FORMAT:
        raise InvalidInput(f"{path} has format {message.format}, and this reads {FORMAT}: upgrade")
    if not (message.format and message.policy.layers):
        raise InvalidInput(f"{path} is damaged, or is not a policy from `basil export`")
    return Saved(read_policy(message.policy), message.study)

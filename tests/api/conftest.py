import grpc
import pytest

from basiltamer_proto.v1.learner_pb2_grpc import LearnerStub
from tests.harness import Served

STUDY = """
name = "{}"
task = {{ features = 2, actions = 3 }}
scale = [-1, 1]
[circumstances.lab]
[circumstances.home]
"""
OWN_AGENTS = """
name = "own"
task = { features = 2, actions = 3 }
flow = { training = { minutes = 1 } }
design = { agents = "per-trainer" }
"""


@pytest.fixture(scope="package")
def api(tmp_path_factory):
    studies = (
        STUDY.format("one"),
        STUDY.format("two"),
        f'algorithm = "basil"\n{STUDY.format("table")}',
        f"trainer_megabytes = 1\n{STUDY.format('small')}",
        OWN_AGENTS,
    )
    with Served(tmp_path_factory.mktemp("api"), *studies, options=("--role", "api")) as served:
        yield served


@pytest.fixture
def channel(api):
    with grpc.insecure_channel(api.address) as opened:
        yield opened


@pytest.fixture
def learner(channel):
    return LearnerStub(channel)

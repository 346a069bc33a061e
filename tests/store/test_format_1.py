"""A small study as format 1 stored it, in both stores. Its files must never be made anew.

Four simulated participants each gave 20 presses. One was muted, one had their tokens revoked, and
one withdrew.
"""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from basiltamer.analysis.dataset_store import StudyReader
from basiltamer.api.enrolment import Enrolment
from basiltamer.api.teaching import lesson_key
from basiltamer.api.tokens import Tokens
from basiltamer.settings_file import read_settings
from basiltamer.store.opening import open_store
from basiltamer.store.port import read_all
from basiltamer.store.records import AgentRecord
from basiltamer.study import register
from basiltamer.study_file import StudyFile
from basiltamer.workers.estimator import EstimatorJob
from basiltamer.workers.learner import LearnerJob
from basiltamer_client import Refused
from basiltamer_proto.v1.stored_pb2 import Checkpoint, LoggedSegment, StoredEstimate
from basiltamer_proto.v1.studies_pb2 import EnrolRequest
from tests.harness import RedisServer, eventually

KEPT = Path(__file__).with_name("format-1")
EXPECTED = json.loads((KEPT / "expected.json").read_text())


@pytest.fixture(params=["basil.sqlite", "dump.rdb"])
def store(request, tmp_path):
    shutil.copy(KEPT / request.param, tmp_path)
    with contextlib.ExitStack() as stack:
        location = str(tmp_path)
        if request.param == "dump.rdb":
            # Redis loads a snapshot only while its append-only file is off.
            redis = stack.enter_context(RedisServer(tmp_path, ("--appendfsync", "always")))
            redis.ask("CONFIG", "SET", "appendonly", "yes")
            location = redis.url
        yield stack.enter_context(contextlib.closing(open_store(location)))


def test_it_is_exported_whole(store):
    reader = StudyReader(store, "kept")
    data = reader.dataset()
    presses = data["presses"].group_by("trainer").agg("value")
    assert dict(presses.iter_rows()) == EXPECTED["presses"]
    assert data["answers"]["answer"].to_list() == ["Answer 0", "Answer 1", "Answer 2"]
    assert data["trainers"].filter("muted")["trainer"].to_list() == [EXPECTED["muted"]]
    assert (data.withdrawals, len(data["steps"])) == (1, 60)
    assert reader.payments()["recruit_id"].to_list() == ["recruit-0", "recruit-1", "recruit-2"]


def test_it_is_served_on(store):
    study, tokens = register(store, read_settings(KEPT / "study.toml", StudyFile)), Tokens(store)
    assert tokens.verify(f"Bearer {EXPECTED['admin_token']}").scope == "admin"
    with pytest.raises(Refused, match="revoked"):
        tokens.verify(f"Bearer {EXPECTED['revoked_token']}")
    again = EnrolRequest(pool="panel", recruit_id="recruit-1", stage="training")
    assert Enrolment(store, study).enrol(again).trainer in EXPECTED["presses"]
    logged = LoggedSegment.FromString(
        next(read_all(store, "kept", study.streams("main")[0])).payload
    )
    assert store.head("kept", lesson_key(logged.lesson)).sequence >= 2

    estimate, checkpoint = (
        AgentRecord(store, "kept", "main", k) for k in (StoredEstimate, Checkpoint)
    )
    jobs = [job(store, study, "main") for job in (LearnerJob, EstimatorJob)]
    estimate.refresh()
    eventually(lambda: [job.step() for job in jobs] and estimate.refresh())

    def has_published():
        jobs[0].step()
        checkpoint.refresh()
        return any(checkpoint.message.policy.layers[0].weights)

    eventually(has_published)
    assert checkpoint.revision > EXPECTED["policy_version"]
    assert checkpoint.message.presses == 40
    assert checkpoint.message.policy.layers[0].weights == pytest.approx([1, -2], abs=0.1)


def test_an_estimate_that_other_code_made_is_not_current(store):
    (record := AgentRecord(store, "kept", "main", StoredEstimate)).refresh()
    record.message.basis.fingerprint, record.message.maker = "current", b"other"
    record.write(record.message)
    (reader := AgentRecord(store, "kept", "main", StoredEstimate)).refresh()
    assert reader.message.basis.fingerprint == ""

import pytest

from basiltamer.store.opening import open_store
from basiltamer.study import register
from basiltamer.study_file import StudyFile
from basiltamer.workers.loop import run_jobs


def test_one_studys_failure_spares_the_others_and_a_wrapped_sigterm_ends_all(tmp_path):
    store, stepped = open_store(str(tmp_path)), []
    studies = [register(store, StudyFile(name=n, task={"features": 1})) for n in ("bad", "good")]

    class Job:
        def __init__(self, store, study, agent):
            self.name = study.name

        def step(self):
            stepped.append(self.name)
            if self.name == "bad":
                raise RuntimeError
            if len(stepped) == 4:
                raise SystemError from SystemExit(0)
            return 0.0

    with pytest.raises(SystemExit):
        run_jobs("learner", Job, str(tmp_path), studies, lambda: None)
    assert stepped == ["bad", "good", "good", "good"]
    assert store.get("good", "lease:learner:main").value == b""

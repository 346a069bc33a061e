"""`basil serve` with all its processes, on both stores."""

import contextlib

import numpy as np
import pytest

from basiltamer_client import Unreachable
from tests.harness import Served, basil, basil_json, eventually, is_running

OWN = 'name = "s"\ntask = { features = 3, actions = 3 }\n'
TETRIS = 'name = "s"\ntask = "tetris"\n'


def teach(lesson, steps, rng, offset=5.0):
    """The right action is that of the greatest feature. Returns the presses."""
    values = []
    for features in rng.normal(size=(steps, 3)):
        values.append(
            offset + features[lesson.act(features)] - features.mean() + rng.normal(0, 0.1)
        )
        lesson.press(values[-1])
    return values


def accuracy(policy):
    tests = np.random.default_rng(99).normal(size=(300, 3)).astype("f4")
    return np.mean([policy.greedy(features) == features.argmax() for features in tests])


def test_a_tight_loop_teaches_and_a_restart_keeps_it_all(tmp_path, location):
    served, rng = Served(tmp_path, OWN, store=location), np.random.default_rng(0)
    with served:
        client = served.client()
        lesson = client.lesson("s", trainer="t")
        sent = teach(lesson, 300, rng)
        lesson.flush()
        before = client.wait_until_learned("s")
        assert accuracy(before) > 0.9
        eventually(lambda: lesson.policy.version >= before.version)
        pids = served.ready["pids"].values()
    assert not any(map(is_running, pids))
    sent += teach(lesson, 100, rng)
    with pytest.raises(Unreachable, match="100 presses not yet durable"):
        lesson.flush(0.3)
    with served, client:
        lesson.flush()
        after = client.wait_until_learned("s")
        assert after.version > before.version
        assert accuracy(after) > 0.9
        assert [(s["trainer"], s["presses"]) for s in client.sources("s")] == [("t", 400)]
    assert served.presses("s") == sent


def test_no_role_outlives_a_killed_supervisor(tmp_path):
    with Served(tmp_path, OWN) as served:
        served.process.kill()
        eventually(lambda: not any(map(is_running, served.ready["pids"].values())))


def test_roles_run_apart_and_a_standby_takes_over_a_deep_agent(tmp_path, location):
    study = OWN + 'algorithm = { name = "multi-circumstance", replay_every = 2 }'
    with contextlib.ExitStack() as stack:
        api, learner, _, standby = (
            stack.enter_context(Served(tmp_path, study, store=location, options=("--role", role)))
            for role in ("api", "learner", "estimator", "learner")
        )
        client, rng = stack.enter_context(api.client()), np.random.default_rng(0)
        for worker in learner, standby:
            with client.lesson("s", "t", turn_based=True) as lesson:
                teach(lesson, 600, rng)
            policy = client.wait_until_learned("s")
            versions = [m.value for m in worker.metrics("learner") if "policy_version" in m.name]
            assert versions == [policy.version]
            worker.process.terminate()
        assert accuracy(policy) > 0.8


def test_oracles_teach_a_running_service_whose_roles_all_give_metrics(tmp_path, location):
    crowd = tmp_path / "crowd.toml"
    crowd.write_text('[[crowd]]\ncircumstance = "a"\noffset = 4\n[[crowd]]\ncircumstance = "b"')
    with Served(
        tmp_path, TETRIS + "[circumstances.a]\n[circumstances.b]", store=location
    ) as served:
        result = basil_json(
            "simulate", "--crowd", crowd, "--seconds", 2, "--speed", 100, *served.flags
        )
        stored = len(served.presses("s", "a") + served.presses("s", "b"))
        assert result["presses"] == result["presses_acknowledged"] == stored > 40
        assert [s["offset"] for s in result["sources"]] == pytest.approx([4, 0], abs=0.3)

        def metric(role, name, **labels):
            samples = served.metrics(role)
            return [
                m.value for m in samples if m.name == name and labels.items() <= m.labels.items()
            ]

        assert sum(metric("api", "basil_presses_total")) == stored
        assert metric("api", "basil_acknowledgement_seconds_count")[0] > 0
        assert metric("learner", "basil_policy_version")[0] > 2
        eventually(lambda: metric("learner", "basil_learner_lag_seconds") == [0])
        assert metric("estimator", "basil_em_seconds_count")[0] > 0
        assert metric("estimator", "basil_em_converged")[0] in (0, 1)
        offset = metric("estimator", "basil_circumstance_offset", circumstance="a")
        assert offset == pytest.approx([4], abs=1)
        eventually(lambda: sum(metric("evaluator", "basil_greedy_score")) > 20, 90)


def test_real_peoples_tetris_logs_give_an_agent_that_clears_lines(tmp_path, location, real_ratings):
    with Served(tmp_path, TETRIS, store=location) as served:
        result = basil_json("replay", real_ratings / "tetris-humans.csv", *served.flags)
        assert result["presses_acknowledged"] == len(served.presses("s")) == 1951
    assert result["score"] > 10
    assert [source["trainer"] for source in result["sources"]] == ["t001", "t002", "t003", "t004"]


def test_a_replay_that_does_not_fit_sends_nothing(tmp_path):
    ratings = tmp_path / "r.csv"
    study = 'name = "s"\ntask = { features = 1 }\nscale = [0, 5]'
    with Served(tmp_path, study) as served:
        for text, cause in [
            ("trainer,value,x1\na,1,1\nb,9,1", "off the study's scale"),
            ("trainer,value,x1,x2\na,1,1,1", "2 features"),
            ("trainer,circumstance,value,x1\na,default,1,1\nb,pub,1,1", "not 'pub'"),
            ("trainer,value,item\na,1,x", "basil fit"),
        ]:
            ratings.write_text(text)
            assert cause in basil("replay", ratings, *served.flags).stderr
        assert served.logged("s") == []
        ratings.write_text("who;value;x1;time\na;1;1;7\nb;0;2;7\na;;3;7\na;4;4;7")
        assert basil_json("replay", ratings, "--trainer", "who", *served.flags)["steps"] == 4
        lessons = {one.lesson.trainer: one.segment for one in served.logged("s")}
        assert [lessons[who].press_values for who in "ab"] == [[1, 4], [0]]
        assert lessons["a"].features == [1, 3, 4]
        assert lessons["a"].press_times == lessons["a"].step_times[::2]

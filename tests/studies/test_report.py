import numpy as np
import polars as pl
import pytest
from scipy import stats

from basiltamer.analysis.anova import f_test, holm
from basiltamer.analysis.comparisons import compare_means
from basiltamer.analysis.report import Report
from basiltamer.analysis.report_curves import averaged, learning_curves
from basiltamer.store.records import AgentRecord
from basiltamer.store.snapshots import Snapshots
from basiltamer.withdrawal import Withdrawal
from basiltamer.workers.evaluator import EvaluatorJob
from basiltamer.workers.learner import LearnerJob
from basiltamer_proto.v1.stored_pb2 import Checkpoint
from tests.harness import eventually
from tests.studies.desk import STUDY, Desk

QUESTION = (
    'flow.questions = [{ name = "pet", text = "<i>Pet?</i>", choices = ["<b>$no", "$yes$"] }]'
)


def crowd(rng, agents=10, each=6, agent_spread=1.0):
    """Means with no true difference, in which an agent's trainers are alike."""
    agent = np.arange(agents).repeat(each)
    y = rng.normal(0, agent_spread, agents)[agent] + rng.normal(size=len(agent))
    columns = {"agent": agent, "trainer": np.arange(len(y)), "presentation": agent % 2}
    columns |= {
        "answer:pet": rng.integers(2, size=len(y)),
        "algorithm": 0 * agent,
        "pool": 0 * agent,
    }
    return pl.DataFrame(columns).cast(pl.String).with_columns(y=y, presses=1)


def test_the_f_test_agrees_with_scipy():
    units = crowd(np.random.default_rng(0))
    first, second = (part["y"] for part in units.sort("presentation").partition_by("presentation"))
    expected, test = stats.ttest_ind(second, first), f_test(units, ["presentation"], [])
    assert (test.f, test.p) == pytest.approx((expected.statistic**2, expected.pvalue))
    assert test.interval == pytest.approx(tuple(expected.confidence_interval()))
    groups = [part["y"] for part in units.partition_by("agent")]
    assert f_test(units, ["agent"], []).p == pytest.approx(stats.f_oneway(*groups).pvalue)
    assert f_test(units, ["presentation"], [], ["agent"]) is None
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_trainers_who_met_both_circumstances_are_compared_with_themselves():
    first = crowd(np.random.default_rng(1)).with_columns(presentation=pl.lit("a"))
    second = first.with_columns(
        presentation=pl.lit("b"), y=pl.col("y") + np.random.default_rng(2).normal(size=60)
    )
    test = compare_means(pl.concat([first, second]), ("presentation",), "training", False).test
    assert test.p == pytest.approx(stats.ttest_rel(first["y"], second["y"]).pvalue)


@pytest.mark.parametrize(
    "factors", [("presentation",), ("answer:pet",), ("presentation", "answer:pet")]
)
def test_counting_agents_keeps_the_level_where_trainers_share_them(factors):
    rng = np.random.default_rng(3)
    results = [compare_means(crowd(rng), factors, "training", grouped=True) for _ in range(100)]
    assert {one.unit for one in results} == {"agent"}
    assert 0.02 <= np.mean([one.test.p < 0.05 for one in results]) <= 0.08


def test_the_report_leads_with_the_agent_as_its_unit_and_draws_every_figure(tmp_path):
    desk = Desk(tmp_path, f'algorithm = "tamer"\ndesign.agents = 6\n{QUESTION}')
    for n in range(19):
        one = desk.enrol(f"id{n}")
        desk.teach(one, offset=2.0 * (one.presentation == "robot"))
        if n < 18:
            desk.advance(one, pet="$yes$" if n % 4 < 2 else "<b>$no")
    report = Report(data := desk.dataset())
    lead, *others = report.comparisons
    assert (lead.factors, lead.unit, lead.test.df) == (("presentation",), "agent", (1, 4))
    assert lead.test.interval[0] < 2 < lead.test.interval[1]
    assert [one.factors for one in others] == [("answer:pet",), ("presentation", "answer:pet")]
    table = lead.counts.pivot("bin", index="level").drop("level").fill_null(0).to_numpy()
    assert (table.sum(), lead.chi_squared.p) == (
        360,
        pytest.approx(stats.chi2_contingency(table).pvalue),
    )
    assert Report(data, everyone=True).summary()["trainers"] == 19

    files = report.write(tmp_path / "r.html")
    assert {file.stem for file in files} >= {
        "training-presentation",
        "curves",
        "feedback",
        "sources",
    }
    assert {file.read_bytes()[:4] for file in files} == {b"%PDF", b"<?xm"}
    html = (tmp_path / "r.html").read_text()
    assert "with the agent as the unit (n = 6)" in html
    assert "<b>" not in html
    assert "<i>" not in html

    points = learning_curves(data, data["sources"]).points
    last = points.filter(agent="main.2").sort("presses").tail(1)
    trainers = data["trainers"].filter(agent="main.2").height
    assert last["presses", "minutes"].row(0) == pytest.approx((20 * trainers, 19 * trainers / 60))
    assert averaged(points.filter(agent="main.2"), "presses")[1][-1] == last["score"].item()


def test_an_evaluator_that_comes_late_still_gives_each_agent_its_curve(tmp_path):
    desk = Desk(
        tmp_path,
        'algorithm = "tamer"\ndesign.agents = "per-trainer"',
        STUDY.replace("{{ features = 2 }}", '"gridworld"\ntask_options.features = "changes"'),
    )
    one = desk.enrol("one")
    learner = LearnerJob(desk.store, desk.study, one.agent)
    (checkpoint := AgentRecord(desk.store, "s", one.agent, Checkpoint)).refresh()
    for presses in 10, 20, 30, 40:
        desk.teach(one, goal=-np.eye(8)[7], presses=10)
        eventually(
            lambda n=presses: (
                (learner.step(), checkpoint.refresh()) and checkpoint.message.presses == n
            )
        )
    desk.advance(one)
    assert Report(desk.dataset()).pending == 4

    evaluator = EvaluatorJob(desk.store, desk.study, one.agent)
    while not evaluator.step():
        pass
    data = desk.dataset()
    curves = learning_curves(data, data["sources"])
    assert (curves.measure, Report(data).pending) == ("greedy score", 0)
    assert curves.points["presses"].to_list() == [10, 20, 30, 40]
    assert curves.points["minutes"].to_list() == pytest.approx([9 * n / 60 for n in (1, 2, 3, 4)])
    Withdrawal(desk.store, "s", "one").erase()
    assert Snapshots(desk.store, "s", one.agent).count_after(0) == 0


def test_algorithms_with_one_agent_each_get_no_test(tmp_path):
    desk = Desk(tmp_path, 'design.algorithms = { a = "tamer", b = "basiltamer" }')
    for n in range(12):
        desk.teach(one := desk.enrol(f"id{n}"))
        desk.advance(one)
    found = {one.factors: (one.unit, bool(one.test)) for one in Report(desk.dataset()).comparisons}
    assert found == {
        ("presentation",): ("trainer", True),
        ("algorithm",): ("agent", False),
        ("presentation", "algorithm"): ("agent", False),
    }


def test_within_trainers_the_f_test_is_the_paired_t_test():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(3000, 2)) + rng.normal(0, 3, (3000, 1)) + [0, 0.05]
    about = {"trainer": np.arange(3000).repeat(2), "presentation": ["a", "b"] * 3000}
    test = f_test(pl.DataFrame(about | {"y": y.ravel()}), ["presentation"], [], ["trainer"])
    expected = stats.ttest_rel(y[:, 1], y[:, 0])
    assert (test.p, test.df) == (pytest.approx(expected.pvalue), (1, 2999))
    assert test.interval == pytest.approx(tuple(expected.confidence_interval()))

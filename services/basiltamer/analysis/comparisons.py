"""Compares groups of trainers, counting as independent only what is.

One trainer's presses are not independent, and neither are the trainers of one agent: what each
rates depends on what the others taught it. So the tests here are of one mean per trainer, or per
agent. The dissertation's chi-squared test counts every press, and is given beside them.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import chdtrc

from basiltamer.analysis.anova import Test, f_test, holm
from basiltamer.analysis.dataset import SOURCE, Dataset

DESIGN = ("presentation", "algorithm", "pool")
LEAST_GROUP = 3
"""Answers that fewer trainers gave make no group."""
_BINS = 7
_LEARNED_SHARE = 0.95
_OUTCOMES = {
    "training": "mean rating in training",
    "script": "mean rating of the script",
    "score": "final greedy score",
}


class ChiSquared(NamedTuple):
    statistic: float
    df: int
    p: float


@dataclass
class Comparison:
    """Of one factor, or of the interaction of two.

    Attributes:
        units: what was tested: a row per unit, with its level of each factor and its mean, `y`.
        test: None where there are too few units.
        counts: of the presses, by `level` and `bin`.
    """

    outcome: str
    factors: tuple[str, ...]
    unit: str
    units: pl.DataFrame
    test: Test | None
    counts: pl.DataFrame | None = None
    chi_squared: ChiSquared | None = None
    p_adjusted: float | None = None

    @property
    def measure(self) -> str:
        return _OUTCOMES[self.outcome]

    @property
    def title(self) -> str:
        return " \N{MULTIPLICATION SIGN} ".join(map(factor_name, self.factors))


def factor_name(column: str) -> str:
    return column.removeprefix("answer:")


def analysed(data: Dataset, everyone: bool) -> pl.DataFrame:
    """The sources that count, with a column for each question that makes groups."""
    trainers = data["trainers"].remove("muted")
    if not everyone:
        trainers = trainers.filter(pl.col("standing").fill_null("completed") == "completed")
    sources = data["sources"].join(trainers, "trainer", "semi", maintain_order="left")
    answers = data["answers"].filter(stage="questionnaire").join(trainers, "trainer", "semi")
    for question in data.study.file.course.questions:
        given, group = answers.filter(question=question.name), pl.col("answer")
        if question.form == "number":
            number = group.str.strip_chars().cast(pl.Float64, strict=False)
            median = given.select(number.median()).item() or 0
            group = (number > median).replace_strict(
                {False: f"at most {median:g}", True: f"over {median:g}"}, default=None
            )
        elif question.form != "choice":
            continue
        groups = given.select("trainer", level=group).filter(pl.len().over("level") >= LEAST_GROUP)
        groups = groups.rename({"level": f"answer:{question.name}"})
        sources = sources.join(groups, "trainer", "left", maintain_order="left")
    return sources


def bin_centres(data: Dataset) -> np.ndarray:
    """The buttons of a turn-based page, or else even steps that span the scale and the presses."""
    page, values = data.study.file.page, data["presses"]["value"].to_numpy()
    low, high = page.scale(*data.study.file.scale)
    if page.turn_based and np.all((low <= values) & (values <= high)):
        return np.unique([value for _, value in page.labelled_values(low, high)])
    edges = np.linspace(values.min(initial=low), values.max(initial=high), _BINS + 1)
    return _middles(edges)


def binned(data: Dataset, sources: pl.DataFrame) -> pl.DataFrame:
    """These sources' presses, each with its nearest bin and its source's groups."""
    centres, groups = bin_centres(data), _factors(sources)
    presses = (
        data["presses"]
        .select(*SOURCE, "stage", "value")
        .join(sources.select(*SOURCE, *groups), SOURCE)
    )
    return presses.with_columns(bin=_middles(centres).searchsorted(presses["value"].to_numpy()))


def compare(data: Dataset, sources: pl.DataFrame) -> list[Comparison]:
    """The first is the lead: the first factor of the design, on the first outcome there is."""
    presses, found = binned(data, sources), []
    grouped = isinstance(data.study.file.design.agents, int)
    for stage in ("training", "script"):
        rated = presses.filter(stage=stage)
        means = rated.group_by(*SOURCE, *_factors(sources)).agg(
            y=pl.col("value").mean(), presses=pl.len()
        )
        for factors in _terms(means):
            comparison = compare_means(means.sort(SOURCE), factors, stage, grouped)
            comparison.counts, comparison.chi_squared = _histograms(rated, factors)
            found.append(comparison)
    scores = _final_scores(data, sources)
    for factors in _terms(scores):
        others = [name for name in DESIGN if name in scores and name not in factors]
        found.append(Comparison("score", factors, "agent", scores, f_test(scores, factors, others)))
    tested = [one for one in found if one.test]
    for one, p in zip(tested, holm([one.test.p for one in tested if one.test]), strict=True):
        one.p_adjusted = p
    return found


def compare_means(
    means: pl.DataFrame, factors: tuple[str, ...], stage: str, grouped: bool
) -> Comparison:
    """Tests the sources' means at the right unit.

    Args:
        means: a row per source, with `y`, `presses` and its level of every factor.
        grouped: whether trainers were split over a number of agents.
    """
    units = means.drop_nulls(factors)
    live_and_shared = (
        stage == "training" and units["agent"].n_unique() < units["trainer"].n_unique()
    )
    if live_and_shared and (grouped or "algorithm" in factors):
        others = [
            name for name in _fixed_within_agents(units) if name in DESIGN and name not in factors
        ]
        units = units.group_by("agent", *factors, *others, maintain_order=True).agg(
            pl.col("y").mean()
        )
        blocks = (
            ["agent"]
            if units["agent"].is_duplicated().any()
            and not set(factors) <= set(_fixed_within_agents(units))
            else []
        )
        return Comparison(stage, factors, "agent", units, f_test(units, factors, others, blocks))
    levels_each = units.group_by("trainer").agg(pl.struct(factors).n_unique().alias("levels"))
    if (levels_each["levels"] > 1).sum() > len(levels_each) / 2:  # Most met several levels.
        units = units.group_by("trainer", *factors, maintain_order=True).agg(pl.col("y").mean())
        return Comparison(stage, factors, "trainer", units, f_test(units, factors, [], ["trainer"]))
    units = units.sort("presses", descending=True, maintain_order=True).unique(
        "trainer", keep="first", maintain_order=True
    )
    others = [name for name in DESIGN if name not in factors]
    return Comparison(stage, factors, "trainer", units, f_test(units, factors, others))


def _middles(points: np.ndarray) -> np.ndarray:
    return np.convolve(points, [0.5, 0.5], "valid")


def _factors(table: pl.DataFrame) -> list[str]:
    return [n for n in DESIGN if n in table] + [n for n in table.columns if n.startswith("answer:")]


def _terms(table: pl.DataFrame) -> Iterator[tuple[str, ...]]:
    """Each factor that varies, the design's in pairs, and each answer with the design's first."""
    varying = [name for name in _factors(table) if table[name].drop_nulls().n_unique() > 1]
    designed = [name for name in varying if name in DESIGN]
    yield from ((name,) for name in designed)
    yield from itertools.combinations(designed, 2)
    for answer in varying[len(designed) :]:
        yield (answer,)
        yield from ((first, answer) for first in designed[:1])


def _fixed_within_agents(table: pl.DataFrame) -> list[str]:
    agents = table["agent"].n_unique()
    return [name for name in _factors(table) if table.select("agent", name).n_unique() == agents]


def agent_levels(sources: pl.DataFrame) -> pl.DataFrame:
    """Each agent, with the factors of the design in which all of its trainers are alike."""
    factors = [name for name in _fixed_within_agents(sources) if name in DESIGN]
    return sources.select("agent", *factors).unique(maintain_order=True)


def _final_scores(data: Dataset, sources: pl.DataFrame) -> pl.DataFrame:
    """Of the agents whose last score is of a policy that had learned nearly all."""
    last = data["scores"].sort("received").group_by("agent").last().join(data["agents"], "agent")
    final = last.filter(pl.col("presses") >= _LEARNED_SHARE * pl.col("presses_learned"))
    return agent_levels(sources).join(
        final.select("agent", y="score"), "agent", maintain_order="left"
    )


def _histograms(
    presses: pl.DataFrame, factors: Sequence[str]
) -> tuple[pl.DataFrame | None, ChiSquared | None]:
    """For two factors, like pairs of their two commonest levels are set against unlike pairs."""
    presses, level = presses.drop_nulls(factors), pl.col(factors[0])
    if len(factors) == 2:
        if any(presses[name].n_unique() != 2 for name in factors if name in DESIGN):
            return None, None
        for name in factors:
            commonest = presses.group_by(name).len().sort("len", name).tail(2)
            presses = presses.join(commonest, name, "semi")
        first, second = (pl.col(name) == pl.col(name).min() for name in factors)
        level = (first == second).cast(pl.String)
    counts = presses.group_by("bin", level=level).len().sort("level", "bin")
    table = counts.pivot("bin", index="level").drop("level").fill_null(0).to_numpy()
    if min(table.shape) < 2:
        return counts, None
    # Importing scipy.stats for this would take a sixth of the report's time.
    expected = np.outer(table.sum(1, float), table.sum(0, float)) / table.sum()
    statistic, df = (
        np.sum((table - expected) ** 2 / expected),
        (len(table) - 1) * (len(table.T) - 1),
    )
    return counts, ChiSquared(float(statistic), df, float(chdtrc(df, statistic)))

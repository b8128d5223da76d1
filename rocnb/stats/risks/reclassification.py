"""Net reclassification improvement, with Takahara's likelihood-ratio categories."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rocnb.columns.arguments import outcome_and_columns
from rocnb.columns.marker import as_marker
from rocnb.errors import MAX_GROUPS, InputError, refusal, spelled
from rocnb.notes import Note
from rocnb.stats.core import results
from rocnb.stats.core.intervals import student_p, two_sided_p, wald
from rocnb.stats.core.models import subjects_of
from rocnb.stats.core.results import Estimate, Forwarded, Plottable, Result
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.accuracy import Prevalence, check_prevalence
from rocnb.stats.cutpoints.criteria import as_typed


class RiskRows(NamedTuple):
    """The subjects that have an outcome and both risks, cases first."""

    sample: Sample
    old: np.ndarray
    new: np.ndarray
    names: tuple[list[str], list[str]]  # of the columns behind each risk
    n_dropped: int
    adjusted: Sample | None = None  # the sample with its covariates, if it has any


@dataclass(frozen=True)
class Categories:
    """Risk categories. ``lr`` and ``pretest`` are set where they come from likelihood ratios."""

    cuts: tuple[float, ...]
    lr: tuple[float, float] | None = None
    pretest: float | None = None

    @property
    def least_risks(self) -> np.ndarray:
        """Where each higher category starts. With likelihood ratios, the middle has both edges."""
        return np.array([self.cuts[0], np.nextafter(self.cuts[1], 1)] if self.lr else self.cuts)

    def of(self, risk: np.ndarray) -> np.ndarray:
        """Return each risk's category."""
        return np.searchsorted(self.least_risks, risk, "right")

    @property
    def labels(self) -> list[str]:
        """The categories, written so that the rule at each edge shows."""
        edges = [f"{100 * cut:.4g}%" for cut in self.cuts]
        if self.lr:
            return [f"< {edges[0]}", f"{edges[0]} to {edges[1]} inclusive", f"> {edges[1]}"]
        middle = [f"{low} to < {high}" for low, high in itertools.pairwise(edges)]
        return [f"< {edges[0]}", *middle, f"≥ {edges[-1]}"]


def make_categories(cuts: Any, lr: Any, pretest: float) -> Categories:
    """Return stated categories, or those at which the pre-test odds have moved by ``lr``."""
    if cuts is not None:
        edges = np.asarray(cuts, float).ravel()
        if lr is not None:
            raise InputError("Give either cuts or lr, not both.")
        if not 0 < edges.size < MAX_GROUPS or not (np.diff(np.r_[0, edges, 1]) > 0).all():
            raise refusal("bad_cuts", cuts=cuts)
        return Categories(tuple(edges.tolist()))
    ratios = np.asarray(2 if lr is None else lr, float).ravel()
    if ratios.size == 1 and 1 < ratios[0] < math.inf:
        up, down = as_typed(ratios[0]), 1 / as_typed(ratios[0])
    elif ratios.size == 2 and math.inf > ratios[0] > 1 > ratios[1] > 0:
        up, down = map(as_typed, ratios)
    else:
        raise InputError(f"lr is {lr!r}; give a number above 1, or LR+ and LR- such as (5, 0.2).")
    odds: Fraction = as_typed(pretest) / (1 - as_typed(pretest))
    low, high = (float(odds * ratio / (1 + odds * ratio)) for ratio in (down, up))
    return Categories((low, high), (float(up), float(down)), pretest)


@dataclass(frozen=True, repr=False, eq=False)
class Reclassification(Result, Plottable):
    """The NRI and its two parts, each a float with ``low`` and ``high``.

    The intervals treat the risks as fixed, and the p-values use the null variance. Tables have the
    old category in rows. Under a design they hold weighted counts, and all variances are the
    design's. ``continuous`` and ``idi`` are None unless asked for.
    """

    nri: Estimate
    events: Estimate
    nonevents: Estimate
    se: float
    p_value: float
    p_events: float
    p_nonevents: float
    table_events: pd.DataFrame
    table_nonevents: pd.DataFrame
    categories: Categories | None
    continuous: Estimate | None = None
    idi: Estimate | None = None
    notes: tuple[Note, ...] = ()
    rows: RiskRows | None = None

    cuts = Forwarded[tuple[float, ...] | None]("categories.cuts")

    @property
    def risks(self) -> tuple[np.ndarray, ...] | None:
        """For the cases and controls: who is a case, the old risk and the new one."""
        if self.rows is None:
            return None
        sample, old, new = self.rows[:3]
        return tuple(values[sample.role > 0] for values in (sample.is_case, old, new))

    @property
    def masses(self) -> np.ndarray | None:
        """What each subject of ``risks`` counts for in its group."""
        rows = self.rows
        return None if rows is None else rows.sample.final_weight[rows.sample.role > 0]

    def by_threshold(self) -> pd.DataFrame:
        """Return the change in true- and false-positive rate at each category boundary."""

        def change(table: pd.DataFrame) -> np.ndarray:
            gained = table.sum(axis=0).to_numpy() - table.sum(axis=1).to_numpy()
            return -gained.cumsum()[:-1] / table.to_numpy().sum()

        changes = {
            "tpr_change": change(self.table_events),
            "fpr_change": change(self.table_nonevents),
        }
        return pd.DataFrame(
            changes, pd.Index(self.cuts or range(1, len(self.table_events)), name="cut")
        )

    def by_lr(self, standards: Any = None) -> pd.DataFrame:
        """Return the NRI for a range of likelihood-ratio standards D."""
        if self.rows is None:
            raise refusal("categories_need_risks")
        pretest = (self.categories and self.categories.pretest) or self.rows.sample.share_of_cases()
        usual = np.geomspace(1.25, 10, 25).round(2)
        if self.categories and self.categories.lr:  # so that a picture passes through this result
            usual = np.union1d(usual, self.categories.lr[0])
        rows = {}
        for standard in usual if standards is None else standards:
            other = reclassify(self.rows, make_categories(None, standard, pretest))
            rows[standard] = results.record_of(
                other, "nri low=nri.low high=nri.high events nonevents"
            )
        return results.keyed_frame(rows, "D")

    def _title(self) -> str:
        return "Net reclassification: " + "; ".join(map(str, self.table_events.index))

    def to_frame(self) -> pd.DataFrame:
        """Return the parts, their limits and their p-values."""
        frame = results.estimates_frame(
            **results.attributes(self, "nri events nonevents continuous idi")
        )
        p_values = {"nri": self.p_value, "events": self.p_events, "nonevents": self.p_nonevents}
        return frame.assign(p_value=pd.Series(p_values))


class _Net(NamedTuple):
    """A net share moved the right way, with its variance, and its variance under the null."""

    share: float
    variance: float
    null_variance: float

    @classmethod
    def of(cls, good: float, bad: float, size: float) -> "_Net":
        net, null = (good - bad) / size, (good + bad) / size**2
        return cls(net, max(null - net**2 / size, 0), null)

    def plus(self, other: "_Net") -> "_Net":
        return _Net(*np.add(self, other))

    def estimate(self, level: float, bound: float) -> Estimate:
        return wald(self.share, math.sqrt(self.variance), level, bound)

    @property
    def p_value(self) -> float:
        if not self.null_variance:
            return 1.0
        return float(two_sided_p(self.share / math.sqrt(self.null_variance)))


def _figures(nets: Sequence[Estimate], p_values: Sequence[float], se: float) -> dict[str, Any]:
    """Return the fields for the NRI, its part in events and its part in non-events."""
    names = "nri", "events", "nonevents", "p_value", "p_events", "p_nonevents", "se"
    return dict(zip(names, (*nets, *p_values, se), strict=True))


def from_tables(
    events: np.ndarray, nonevents: np.ndarray, categories: Categories | None, level: float
) -> Reclassification:
    """Compute the NRI from counts with the old category in rows and the new one in columns."""
    of_events, of_nonevents = (
        _Net.of(np.triu(table, 1).sum(), np.tril(table, -1).sum(), table.sum())
        for table in (events, nonevents.T)
    )
    both = of_events.plus(of_nonevents)
    nets = both.estimate(level, 2), of_events.estimate(level, 1), of_nonevents.estimate(level, 1)
    p_values = both.p_value, of_events.p_value, of_nonevents.p_value
    labels = categories.labels if categories else [f"category {i + 1}" for i in range(len(events))]
    rows, columns = pd.Index(labels, name="old"), pd.Index(labels, name="new")
    return Reclassification(
        **_figures(nets, p_values, math.sqrt(both.variance)),
        table_events=pd.DataFrame(events, rows, columns),
        table_nonevents=pd.DataFrame(nonevents, rows, columns),
        categories=categories,
        notes=() if both.null_variance else (Note("no_moves"),),
    )


def reclassify(
    risks: RiskRows, categories: Categories, *, level: float = 0.95, continuous: bool = False
) -> Reclassification:
    """Cross-tabulate each group's old and new categories."""
    sample, old, new = risks[:3]
    size, before, after = len(categories.cuts) + 1, categories.of(old), categories.of(new)
    independent, tables = sample.is_independent, []
    for group in sample.groups:
        final = sample.final_weight[group]
        weight = None if independent else final / final.mean()
        cells = (before * size + after)[group]
        tables.append(np.bincount(cells, weight, size**2).reshape(size, size))
    result = replace(from_tables(tables[0], tables[1], categories, level), rows=risks)
    if not independent:
        nets = _net_gains(sample, np.sign(after - before), level)
        figures = _figures(nets, [_p_value(net, sample) for net in nets], nets[0].se)
        result = replace(result, **figures, notes=(Note("design_based_nri"), *result.notes))
    if not continuous:
        return result
    free = _net_gains(sample, np.sign(new - old), level)[0]
    if independent:
        gains = (new - old)[sample.is_case], (old - new)[~sample.is_case]
        up, down = (_Net.of((gain > 0).sum(), (gain < 0).sum(), gain.size) for gain in gains)
        free = up.plus(down).estimate(level, 2)
    idi, notes = _net_gains(sample, new - old, level)[0], (Note("continuous_nri"), *result.notes)
    return replace(result, continuous=free, idi=idi, notes=notes)


def _net_gains(sample: Sample, rises: np.ndarray, level: float) -> list[Estimate]:
    """Return the cases' mean rise and the controls' mean fall: their sum, then each alone."""
    sides = list(zip((rises, -rises), sample.groups, strict=True))
    means = [float(np.average(gain, weights=sample.final_weight * rows)) for gain, rows in sides]
    influences = [sample.influence_on_mean(gain, rows) for gain, rows in sides]
    errors = np.sqrt(sample.variance(np.array([sum(influences), *influences])))
    if min(sample.group_units) < 2:
        errors[:] = np.nan
    return [
        Estimate(mean, wald(mean, se, sample.widened(level), bound).ci, se)
        for mean, se, bound in zip([sum(means), *means], errors, (2, 1, 1), strict=True)
    ]


def _p_value(net: Estimate, sample: Sample) -> float:
    if net.se > 0:
        return student_p(net / net.se, sample.df)
    return math.nan if net else 1.0


def complete_risks(outcome: Any, old: Any, new: Any, keywords: Mapping[str, Any]) -> RiskRows:
    """Resolve an outcome and two risks."""
    if old is None or new is None:
        raise InputError(f"Give old_risk and new_risk, or a cohort that has {spelled('risks')}.")
    sources = (old, "old risk"), (new, "new risk")
    outcome, columns, _ = outcome_and_columns(outcome, sources, keywords)
    risks = [as_marker(column).numbers() for column in columns]
    for column, risk in zip(columns, risks, strict=True):
        if (outside := (risk < 0) | (risk > 1)).any():
            position = int(outside.argmax())
            raise refusal("not_a_risk", column=column, row=position, risk=risk[position])
    keep = ~np.isnan(risks[0] + risks[1]) & outcome.has_outcome
    rows, sample, adjusted = subjects_of(outcome, keep, "the risks")
    old, new = (risk[rows] for risk in risks)
    names = [columns[0].name], [columns[1].name]
    return RiskRows(sample.given(old, new), old, new, names, outcome.tally(~keep), adjusted)


def pretest_probability(prevalence: Prevalence, in_sample: float) -> float:
    """Return the given prevalence, or else the sample's."""
    given = check_prevalence(prevalence)
    return given if isinstance(given, float) else float(in_sample)

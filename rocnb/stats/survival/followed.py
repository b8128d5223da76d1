"""A marker with the whole follow-up of those who have it: its two sides, and its concordance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from rocnb.columns.arguments import EventKeywords, outcome_and_marker, takes_data
from rocnb.columns.design import WHOLE_FOLLOW_UP, FollowUp
from rocnb.columns.marker import Marker
from rocnb.columns.outcome import Outcome
from rocnb.errors import InputError, require_choice, spelled
from rocnb.kernels.ranking import descending_order, levels_of
from rocnb.kernels.runtime import in_threads
from rocnb.kernels.survival import meet_earlier_rows
from rocnb.notes import Note
from rocnb.stats.core.counts import check_direction
from rocnb.stats.core.intervals import as_interval, auc_limits
from rocnb.stats.core.results import Estimate, Interval, Result, attributes, estimates_frame
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves import thresholds
from rocnb.stats.curves.accuracy import Accuracy
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.cutpoints.choice import Cutpoint

# The Monte Carlo error of the optimism falls with the root of rows times resamples.
_ROWS_TIMES_RESAMPLES, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 4_000_000, 20, 2000
METHODS = {"harrell": "Harrell's C", "uno": "Uno's C"}


def follow_up_of(sample: Sample) -> FollowUp:
    """Return a sample's follow-up, or refuse one that has none."""
    if sample.design.follow_up is None:
        raise InputError(f"This needs the length of each subject's follow-up: {spelled('time')}.")
    return sample.design.follow_up


def as_of(sample: Sample, time: float) -> Sample:
    """Return a sample as it stands at a time, with all who did not have the event as controls."""
    follow_up = replace(follow_up_of(sample), horizon=time, controls="non_cases")
    design = replace(sample.design, follow_up=follow_up, covariates=(), adjust_method=None)
    return Sample(follow_up.is_case, design)


@dataclass(frozen=True)
class Followed:
    """``sample`` and ``values`` hold the rows that have the marker. Every event makes a case."""

    marker: Marker
    sample: Sample
    values: np.ndarray
    direction: str | None
    controls: str
    notes: tuple[Note, ...]

    @property
    def follow_up(self) -> FollowUp:
        return follow_up_of(self.sample)

    @classmethod
    def of(cls, outcome: Outcome, marker: Marker, direction: str | None) -> "Followed":
        """Keep the rows that have a marker and count for something."""
        design, present = outcome.design, ~np.isnan(marker.values)
        for amounts in (design.weight, design.count) if design else ():
            if amounts is not None:
                present &= amounts > 0
        rows = slice(None) if present.all() else present
        stated = Sample.of(outcome, rows)
        sample = as_of(stated, WHOLE_FOLLOW_UP)
        if not sample.is_case.any():
            raise InputError(f"No row that has {marker.name!r} has the event.")
        lacking = stated.design.lacking.items()
        notes = [*marker.notes, *(Note("without_design", column=name, n=n) for name, n in lacking)]
        if stated.design.covariates:
            notes.append(Note("unadjusted"))
        controls = follow_up_of(stated).controls
        return cls(marker, sample, marker.values[rows], direction, controls, tuple(notes))


def followed_from(
    outcome: Any, marker: Any, direction: str | None, keywords: Mapping[str, Any]
) -> Followed:
    """Resolve the usual arguments, or a curve given in their place."""
    check_direction(direction)
    if isinstance(outcome, RocCurve):
        if any(given is not None for given in (marker, *keywords.values())):
            raise InputError("A curve has its marker, outcome and design. Give it alone.")
        return Followed.of(outcome.outcome, outcome.marker, direction or outcome.direction)
    if marker is None:
        raise InputError("Give an outcome and a marker, or a curve from rocnb.roc.")
    if keywords.get("time") is not None:
        keywords = {**keywords, "horizon": WHOLE_FOLLOW_UP}
    groups, values, _ = outcome_and_marker(outcome, marker, keywords)
    return Followed.of(groups, values, direction)


@dataclass(frozen=True, kw_only=True)
class Split:
    """A curve's rows, by whether a rule calls them positive."""

    curve: RocCurve
    table: Accuracy
    positive: np.ndarray  # 1, 0, or NaN without a result

    @classmethod
    def of(cls, curve: Any, threshold: Any) -> "Split":
        """Take a cut-point, or a curve and a threshold."""
        if isinstance(curve, Cutpoint) and threshold is None:
            curve, threshold = curve.curve, curve
        if not isinstance(curve, RocCurve) or threshold is None:
            raise InputError("Give a cut-point from curve.cutpoint(), or a curve and a threshold.")
        follow_up_of(curve.sample)
        if not isinstance(threshold, Cutpoint):  # a stated threshold is on the marker's own scale
            curve = curve.pooled
        table = threshold if isinstance(threshold, Accuracy) else curve.at(threshold)
        if not (table.tp + table.fp and table.fn + table.tn):
            raise InputError(f"The rule {table.rule!r} leaves every case and control on one side.")
        scores, higher = curve.score.values, curve.counts.higher
        limit = thresholds.position_of(curve.score, table.threshold, higher)
        called = scores >= limit if higher else scores <= limit
        return cls(curve=curve, table=table, positive=np.where(np.isnan(scores), np.nan, called))

    @cached_property
    def corrected(self) -> Accuracy | None:
        """The rule's corrected rates, if the data chose it."""
        cut, curve = self.table, self.curve
        if not isinstance(cut, Cutpoint):
            return None
        if cut.corrected is not None or curve.is_yes_no or not curve.can_be_resampled:
            return cut.corrected
        n_boot = np.clip(_ROWS_TIMES_RESAMPLES // curve.n_rows, _FEWEST_RESAMPLES, _MOST_RESAMPLES)
        study = curve.study_cutpoints(cut.criterion, others=(), n_boot=int(n_boot), rng=0)
        return study.primary.corrected

    def optimism_of(self, influence: np.ndarray, sample: Sample, positive: np.ndarray) -> float:
        """Return how far the choice of the rule has raised another figure of the same rule.

        The choice raised Youden's index by a known amount. Another figure rose with it as far as
        its regression on that index says. ``influence`` is that of the ``sample``'s rows on it.
        """
        if self.corrected is None:
            return 0.0
        of_cases, of_controls = (sample.influence_on_mean(positive, rows) for rows in sample.groups)
        of_index = sample.deviations(sample.with_censoring_term(of_cases - of_controls))
        if not (variance := float(of_index @ of_index)) > 0:
            return 0.0
        slope = float(sample.deviations(influence) @ of_index) / variance
        return slope * (self.table.youden - self.corrected.youden)


@dataclass(frozen=True, repr=False, kw_only=True)
class Concordance(Result):
    """A concordance index, made by `rocnb.concordance`.

    Attributes
    ----------
    c, se : float
        The index, and its standard error by the infinitesimal jackknife.
    concordant, discordant, tied : float
        The comparable pairs, by their weights. Those ``tied`` in the marker count one half.
    n, n_events : int
        The subjects, and their events up to ``tau``.
    """

    name: str
    method: str
    tau: float | None
    direction: str
    c: float
    se: float
    concordant: float
    discordant: float
    tied: float
    n: int
    n_events: int
    n_units: int
    df: int
    notes: tuple[Note, ...]

    def ci(self, level: float = 0.95) -> Interval:
        """Return the interval: Student's on the logit scale, or a score interval if SE is zero."""
        events = min(self.n_events, self.n_units) / 2  # an event takes each side of a pair in turn
        limits = auc_limits(self.c, self.se, events, self.n_units - events, level, "logit", self.df)
        return as_interval((math.nan, math.nan) if math.isnan(self.se) else limits)

    def _title(self) -> str:
        until = "" if self.tau is None else f" up to {self.tau:g}"
        return (
            f"{METHODS[self.method]} of {self.name} ({self.direction} means an earlier event): "
            f"{self.n:,} subjects, {self.n_events:,} events{until}"
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the index with its interval and standard error."""
        return estimates_frame(c=Estimate(self.c, self.ci()), se=self.se)

    def record(self) -> dict[str, Any]:
        """Return the figures, as results.json holds them."""
        return attributes(self, "c se tau direction n n_events") | {"ci": self.ci()}


class _Pairs(NamedTuple):
    """Per row, the weight of its pairs: with the event's marker higher, with a tie, and in all."""

    higher: np.ndarray
    tied: np.ndarray
    total: np.ndarray


def _pairs(
    time: np.ndarray,
    ranks: tuple[np.ndarray, int],
    second: np.ndarray,
    as_event: np.ndarray,
    as_other: np.ndarray,
) -> _Pairs:
    """Pair each event with the rows before it. At one time, those that are ``second`` come last.

    A pair weighs the product of one's weight ``as_event`` and the other's ``as_other``.
    """
    rank, size = ranks

    def sweep(as_events: bool) -> np.ndarray:
        if as_events:  # each meets the others before it, and counts those with a lower marker
            weights, rows = as_event, (time, np.uint32(size - 1) - rank, as_other, ~second)
        else:  # each meets the events after it, and counts those with a higher marker
            weights, rows = as_other, (time, rank, as_event, second)
        way = slice(None, None, 1 if as_events else -1)
        met = np.zeros((3, time.size))
        ordered = tuple(np.ascontiguousarray(each[way]) for each in (*rows, weights > 0))
        meet_earlier_rows(ordered, (np.zeros(size + 1), np.zeros(size)), met)
        met *= weights[way]
        return met[:, way]

    return _Pairs(*np.add(*in_threads(sweep, [True, False])))


def _comparable_pairs(followed: Followed, method: str, counted: np.ndarray) -> tuple[_Pairs, Any]:
    """Return the pairs of each row, latest first, and those rows."""
    sample, follow_up = followed.sample, followed.follow_up
    time, order = descending_order(follow_up.time)
    levels = levels_of(followed.values)
    ranks, event = (levels[order], int(levels.max()) + 1), follow_up.event[order]
    weight = sample.weight[order]
    # Uno divides by the chance of being uncensored just before the row's time.
    ipcw = sample.final_weight[order] if method == "uno" else weight
    first = ipcw * counted[order]
    pairs = _pairs(time, ranks, event, first * ipcw / weight if method == "uno" else first, weight)
    if followed.controls == "non_cases" and follow_up.competing.any():
        # Whoever had a competing event earlier will never have this one (Wolbers and others).
        rows = (time, ranks[0], ~event, first, ipcw * follow_up.competing[order])
        time, rank, second, first, never = (each[::-1] for each in rows)
        more = _pairs(time, (rank, ranks[1]), second, first, never)
        pairs = _Pairs(*(pair + other[::-1] for pair, other in zip(pairs, more, strict=True)))
    return pairs, order


@takes_data(EventKeywords)
def concordance(
    outcome: Any,
    marker: Any = None,
    *,
    direction: str | None = None,
    method: str = "harrell",
    tau: float | None = None,
    controls: str | None = None,
    **keywords: Unpack[EventKeywords],
) -> Concordance:
    """Return the share of pairs in which the one with the worse marker has the event first.

    A pair is compared if one has the event while the other is still followed, or at the time when
    the other is censored.

    Parameters
    ----------
    outcome, marker, time, data, positive, negative, direction
        As for `roc`. A curve with follow-up may stand for all of them.
    method : {"harrell", "uno"}
        Uno's index weighs the pairs so that it does not depend on how long the study ran.
    tau : float, optional
        The last time at which an event counts. Give Uno's index one that many outlast.
    competing, controls
        As for `roc`. By default, whoever had a competing event is compared with every event.
        With ``controls="event_free"``, that event ends their follow-up.
    cluster, weight, strata, count
        The study's design, as for `roc`.

    Returns
    -------
    Concordance

    Raises
    ------
    InputError
        If there is no follow-up time, or no pair to compare.

    References
    ----------
    Harrell FE, Lee KL, Mark DB. Stat Med 1996;15:361-387.
    Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ. Stat Med 2011;30:1105-1117.
    Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA. Biostatistics 2014;15:526-539.

    Examples
    --------
    >>> import rocnb
    >>> index = rocnb.concordance([1, 1, 0, 1], [9, 4, 5, 2], time=[1, 2, 3, 4])
    >>> index.c, index.concordant, index.discordant
    (0.8, 4.0, 1.0)
    """
    followed = followed_from(outcome, marker, direction, {**keywords, "controls": controls})
    require_choice("method", method, METHODS)
    if tau is not None and not (isinstance(tau, Real) and tau >= 0):
        raise InputError(f"tau is {tau!r}; give the last time at which an event counts.")
    sample, follow_up, name = followed.sample, followed.follow_up, followed.marker.name
    counted = follow_up.event if tau is None else follow_up.event & (follow_up.time <= tau)
    if not counted.any():
        first = follow_up.time[follow_up.event].min()
        raise InputError(f"There is no event by tau = {tau:g}. The first is at {first:g}.")
    pairs, order = _comparable_pairs(followed, method, counted)
    higher, tied, total = (float(weights.sum()) / 2 for weights in pairs)  # each pair has two rows
    if not total:
        raise InputError("No pair can be compared: nobody is followed for longer than an event.")
    lower = max(total - higher - tied, 0.0)
    c = (higher + tied / 2) / (higher + tied + lower)
    influences = np.empty(order.size)
    influences[order] = (pairs.higher + pairs.tied / 2 - c * pairs.total) / total
    direction, notes = followed.direction or "higher", list(followed.notes)
    if direction == "auto":
        direction = "higher" if c >= 0.5 else "lower"
        notes.append(Note("direction_from_data-follow_up", marker=name, direction=direction))
    if direction == "lower":
        c, higher, lower = 1 - c, lower, higher
    if c < 0.5:
        notes.append(Note("below_chance-concordance", marker=name))
    return Concordance(
        name=name,
        method=method,
        tau=None if tau is None else float(tau),
        direction=direction,
        c=c,
        se=math.sqrt(sample.sandwich(influences)),
        concordant=higher,
        discordant=lower,
        tied=tied,
        n=sample.tally(),
        n_events=sample.tally(counted),
        n_units=int(sample.copies.sum()),
        df=sample.df,
        notes=tuple(notes),
    )

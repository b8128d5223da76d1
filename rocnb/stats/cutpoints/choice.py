"""Choose a curve's cut-points, and validate them all by one bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rocnb.errors import refusal
from rocnb.names import number_text
from rocnb.notes import Note
from rocnb.stats.core import results
from rocnb.stats.core.adjustment import MovingThreshold
from rocnb.stats.core.bootstrap import ResampledCutpoints, resample_cutpoints
from rocnb.stats.core.counts import Counts
from rocnb.stats.core.intervals import percentile, widened
from rocnb.stats.core.resampler import start_streams
from rocnb.stats.core.results import Estimate, Forwarded, Result, Seed
from rocnb.stats.curves.accuracy import Accuracy, OperatingPoint, Prevalence, table_between
from rocnb.stats.curves.thresholds import midpoints, printed_at, rounded, rule_text, threshold_at
from rocnb.stats.cutpoints.criteria import Criterion, optimum
from rocnb.stats.cutpoints.smoothing import Estimator, Smoothed, can_be_smoothed

if TYPE_CHECKING:
    from rocnb.stats.curves.roc_curve import RocCurve
    from rocnb.stats.rules.rule import Rule

_MOST_TIES_RECORDED = 20
_FEWEST_PERMUTATIONS = 999
_STEPS_RECORDED = 80
_RESAMPLED = ["low", "high", "sd", "oob_sensitivity", "oob_specificity", "direction_turned"]


@dataclass(frozen=True, repr=False, kw_only=True)
class Cutpoint(OperatingPoint):
    """A threshold chosen from the data, whose rates are therefore apparent.

    Attributes
    ----------
    ties : tuple
        Every optimal threshold, the chosen one included, fewest positives first.
    corrected : Accuracy or None
        The same rule, with its rates corrected for having been chosen. That takes resamples, so
        only the cut-points of a `CutpointStudy` or a `GreyZone` have it.
    smoothed : Smoothed or None
        For a smooth estimator, the ``sensitivity`` and ``specificity`` of its fitted distributions
        and any ``bandwidths``. The cut-point's own rates are always those observed.
    """

    criterion: Criterion
    ties: tuple[Any, ...]
    corrected: Accuracy | None = None
    smoothed: Smoothed | None = None

    method = Forwarded[str]("criterion.method")

    @property
    def midpoint(self) -> float:
        """pROC's threshold: halfway to the next observed value."""
        return float(midpoints(self.curve.counts, self.curve.score, np.array(self.vertex)))

    @cached_property
    def moving_threshold(self) -> MovingThreshold | None:
        """Under an adjustment, the threshold in the marker's units as a function of covariates.

        ``threshold`` is then on the scale of the adjusted marker.
        """
        return self.curve.moving_threshold(self.vertex)

    def corrected_p(self, n_permutations: int, rng: Seed) -> float:
        """Return the permutation p-value of a minimum-p cut-point, and NaN for any other."""
        if self.method != "min_p" or self.curve.counts.values.size < 2:
            return np.nan
        return self.curve.min_p_test(n_permutations=n_permutations, rng=rng).p_value

    @cached_property
    def p_value(self) -> float:
        """`corrected_p` with 2,000 permutations and a fixed seed."""
        return self.corrected_p(2000, 0)

    def _title(self) -> str:
        corrected = f"; permutation p = {self.p_value:.2g}" if self.method == "min_p" else ""
        return f"{self.criterion.label}, {super()._title()}{corrected}"

    def corrected_to(self, sensitivity: float, specificity: float) -> "Cutpoint":
        """Return this cut-point with the given rates as its ``corrected`` ones."""
        corrected = self.with_rates(sensitivity, specificity)
        if held := self.criterion.declaration.holds:
            # A rate constrained near 1 is biased upward, but its true value may be nearly 1.
            corrected = replace(corrected, least_highs={held: getattr(self, held).high})
        return replace(self, corrected=corrected)

    def corrected_figures(self, prefix: str = "") -> dict[str, float]:
        """Return the corrected rates and their limits by name; nothing if there are none."""
        figures: dict[str, float] = {}
        for name in ("sensitivity", "specificity") if self.corrected else ():
            figures |= results.with_limits(prefix + name, getattr(self.corrected, name))
        return figures

    def record(self, *, intervals: bool = True) -> dict[str, Any]:
        """Return the table, its rates and its ties as results.json holds them."""
        record = super().record(intervals=intervals)
        if self.moving_threshold:
            record["moving_threshold"] = self.moving_threshold.record()
        if self.smoothed:
            record["smooth"] = {"estimator": self.criterion.smooth, **self.smoothed._asdict()}
        record |= {"n_ties": len(self.ties), "ties": self.ties[:_MOST_TIES_RECORDED]}
        record |= results.attributes(self, "midpoint notes")
        return record | self.corrected_figures("corrected_")

    def freeze(self, *, n_boot: int = 2000, rng: Seed = 0) -> "Rule":
        """Return the rule, with its corrected accuracy, to save and apply to another cohort.

        Examples
        --------
        >>> import rocnb
        >>> rocnb.roc([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]).cutpoint().freeze().threshold
        3.0
        """
        pass

        return study_cutpoints(self.curve, [self.criterion], n_boot, self.level, rng).freeze()


def _remarks(
    curve: "RocCurve", criterion: Criterion, vertex: int, tied: Sequence[int]
) -> list[Note]:
    name, notes = curve.name, []
    if vertex in (0, curve.counts.values.size):
        notes.append(Note("no_cutpoint-everybody" if vertex else "no_cutpoint-nobody", marker=name))
    elif sum(curve.counts.rates(vertex)) < 1 - 1e-12:
        notes.append(Note("worse_than_chance", marker=name))
    if len(tied) > 1:
        printed = [printed_at(curve.counts, curve.score, j) for j in tied[:_MOST_TIES_RECORDED]]
        key = "tied-required_rate" if criterion.is_constraint else "tied"
        notes.append(Note(key, marker=name, n=len(tied), thresholds=[*map(number_text, printed)]))
    return notes


def chosen_threshold(counts: Counts, criterion: Criterion) -> tuple[int, float]:
    """Return the vertex and the threshold that a criterion's estimator gives."""
    if criterion.smooth and can_be_smoothed(counts):
        threshold = Estimator(counts, criterion).estimate().threshold
        return int(counts.vertex_at(threshold)), threshold
    vertex = optimum(counts, criterion)[0]
    return vertex, float(counts.threshold(vertex))


def choose_cutpoint(curve: "RocCurve", criterion: Criterion, level: float = 0.95) -> Cutpoint:
    """Return the exact optimum, with a note on anything unusual about it."""
    counts, marker = curve.counts, curve.score
    notes, smoothed = [], None
    if criterion.smooth and curve.is_adjusted:
        raise refusal("smooth_with_adjust")
    if criterion.smooth and not (curve.marker.levels is None and can_be_smoothed(counts)):
        criterion, notes = criterion.empirical, [Note("not_smoothed", marker=curve.name)]
    if criterion.smooth:
        smoothed = Estimator(counts, criterion).estimate()
        threshold, tied = smoothed.threshold, list[int]()
        vertex, ties = int(counts.vertex_at(threshold)), [threshold]
    else:
        vertex, tied = optimum(counts, criterion)
        threshold = threshold_at(counts, marker, vertex)
        ties = [threshold_at(counts, marker, j) for j in tied]
    rule = curve.rule_at(vertex)
    if smoothed and 0 < vertex < counts.values.size:
        rule = rule_text(marker, counts.higher, rounded(counts, threshold))
    return Cutpoint(
        **table_between(counts, 0, vertex, level),
        threshold=threshold,
        rule=rule,
        smoothed=smoothed,
        prevalence=criterion.prevalence or curve.own_prevalence,
        notes=(*notes, *_remarks(curve, criterion, vertex, tied)),
        criterion=criterion,
        ties=tuple(ties),
        vertex=vertex,
        curve=curve,
    )


def only_cutpoint(curve: "RocCurve", prevalence: Prevalence = None) -> Cutpoint:
    """Return the table of a marker with two results, of which the more suspicious is positive."""
    threshold = threshold_at(curve.counts, curve.marker, 1)
    return Cutpoint(
        **table_between(curve.counts, 0, 1, 0.95),
        threshold=threshold,
        rule=curve.rule_at(1),
        prevalence=prevalence or curve.own_prevalence,
        criterion=Criterion(prevalence=prevalence),
        ties=(threshold,),
        vertex=1,
        curve=curve,
    )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CutpointStudy(Result):
    """A marker's cut-points by several criteria, made by `RocCurve.study_cutpoints`.

    Attributes
    ----------
    curve : RocCurve
    cuts : tuple of Cutpoint
        The ``primary`` one first. Each has ``corrected`` rates, which are the ones to quote.
    thresholds : numpy.ndarray
        The choice of each resample: a row per resample, a column per cut.
    validated : dict
        The primary cut's corrected rates with their limits, and ``by`` what they were corrected.
    """

    curve: "RocCurve"
    cuts: tuple[Cutpoint, ...]
    resampled: ResampledCutpoints
    p_values: tuple[float, ...]  # by permutation for the minimum p, and otherwise NaN
    by: str = "optimism correction"
    validated_auc: Estimate | None = None

    thresholds = Forwarded[np.ndarray]("resampled.thresholds")
    _heading = "Cut-points of {self.curve.name}, with {self.thresholds.shape[0]:,} resamples"

    @property
    def primary(self) -> Cutpoint:
        return self.cuts[0]

    @property
    def notes(self) -> tuple[Note, ...]:  # type: ignore[override]
        return tuple(note.about(cut.criterion.label) for cut in self.cuts for note in cut.notes)

    @property
    def validated(self) -> dict[str, Any]:
        auc = {} if self.validated_auc is None else results.with_limits("auc", self.validated_auc)
        return {**self.primary.corrected_figures(), **auc, "by": self.by}

    def _row(self, column: int, low: float, high: float) -> dict[str, Any]:
        cut, marker = self.cuts[column], self.curve.score
        thresholds = self.thresholds[:, column]
        spread = marker.numbers(thresholds[np.isfinite(thresholds)])
        scale = np.abs(spread).max(initial=0) or 1  # squares of E-values would vanish
        out_of_bag = self.resampled.optimism(column).out_of_bag
        return {
            "threshold": cut.threshold,
            "low": marker.observed(low),
            "high": marker.observed(high),
            "sd": (spread / scale).std(ddof=1) * scale if spread.size > 1 else np.nan,
            "sensitivity": cut.rates[0],
            "specificity": cut.rates[1],
            **cut.corrected_figures("corrected_"),
            "oob_sensitivity": out_of_bag[0],
            "oob_specificity": out_of_bag[1],
            "youden": cut.youden,
            "oob_youden": sum(out_of_bag) - 1,
            **self.curve.counts.cells(cut.vertex),
            "p_value": self.p_values[column],
            "n_ties": len(cut.ties),
            "direction_turned": self.resampled.flipped[:, column].mean(),
            "rule": cut.rule,
        }

    @cached_property
    def _rows(self) -> dict[str, dict[str, Any]]:
        # The limits are observed values, like the estimate.
        level = widened(self.primary.level, self.curve.counts.df)
        lows, highs = percentile(self.thresholds, level, "inverted_cdf")
        return {
            cut.method: self._row(column, lows[column], highs[column])
            for column, cut in enumerate(self.cuts)
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row per criterion, as `RocCurve.cutpoints` describes it."""
        return results.frame_of(self._rows.values(), pd.Index(list(self._rows), name="method"))

    def record(self) -> dict[str, Any]:
        """Return what the study adds to its marker in results.json."""
        cutpoints = {}
        for cut in self.cuts:
            row = self._rows[cut.method]
            resampled = [*_RESAMPLED, "p_value"] if cut.method == "min_p" else _RESAMPLED
            cutpoints[cut.method] = cut.record(intervals=cut is self.primary)
            cutpoints[cut.method] |= {name: row[name] for name in resampled}
        steps = self.curve.steps(_STEPS_RECORDED, keep=self.primary)
        return {
            "cutpoints": cutpoints,
            "validated": self.validated,
            "steps": steps[["rule", "tp", "fp", "sensitivity", "specificity"]].to_dict("list"),
        }

    def freeze(self) -> "Rule":
        """Return the primary rule, with its corrected rates, to apply to another cohort."""
        from rocnb.stats.rules.rule import cutpoint_rule

        cut = self.primary
        if not cut.smoothed:
            return cutpoint_rule(self.curve, cut, self.validated)
        printed = replace(cut, threshold=rounded(self.curve.counts, cut.threshold))
        rule = cutpoint_rule(self.curve, printed, self.validated)
        return replace(rule, development=rule.development | {"smooth": cut.criterion.smooth})


def study_cutpoints(
    curve: "RocCurve", criteria: Sequence[Criterion], n_boot: int, level: float, rng: Seed
) -> CutpointStudy:
    """Choose each criterion's cut-point, choose it again in each resample, and correct it."""
    rng = results.generator(rng)
    apparent = [choose_cutpoint(curve, criterion, level) for criterion in criteria]
    seeds = start_streams(n_boot, rng)
    resampled = resample_cutpoints(curve.counts, criteria, seeds)
    for column, cut in enumerate(apparent):
        if cut.smoothed:
            Estimator(curve.counts, cut.criterion).resample(seeds, resampled, column)
    cuts = tuple(
        cut.corrected_to(*resampled.optimism(column).corrected(*cut.rates))
        for column, cut in enumerate(apparent)
    )
    p_values = tuple(cut.corrected_p(max(n_boot, _FEWEST_PERMUTATIONS), rng) for cut in cuts)
    return CutpointStudy(curve=curve, cuts=cuts, resampled=resampled, p_values=p_values)

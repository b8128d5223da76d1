"""Compare two curves: by their areas, or as a whole, which areas cannot do if they cross."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rocnb.errors import refusal
from rocnb.kernels.ranking import levels_of
from rocnb.kernels.resampling import swap_space, swapped_distances
from rocnb.kernels.runtime import in_slices
from rocnb.notes import Note
from rocnb.stats.comparisons.pairing import (
    PairComparison,
    compared,
    shared_rows,
    unpaired_variances,
)
from rocnb.stats.core import intervals
from rocnb.stats.core.bootstrap import Reading, partial_range
from rocnb.stats.core.counts import Counts, difference_variances
from rocnb.stats.core.resampler import start_streams
from rocnb.stats.core.results import (
    Estimate,
    Interval,
    Result,
    Seed,
    attributes,
    estimates_frame,
    generator,
)
from rocnb.stats.core.sample import FEW_DF
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.curves.summaries import average_precision, average_precision_influence

_HEIGHTS = Reading("specificity", (np.arange(250) + 0.5) / 250, area=False)


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(PairComparison):
    """The first area minus the second. A figure that does not exist is NaN, with a note."""

    auc_a: float
    auc_b: float
    difference: float
    se: float
    statistic: float
    p_value: float
    ci: Interval
    n_dropped: int
    df: float = math.inf
    margin: float | None = None

    @property
    def non_inferior(self) -> bool | None:
        """Whether the interval rules out that the first area falls short by ``margin``."""
        return None if self.margin is None else self.ci.low > -self.margin

    @property
    def p_non_inferior(self) -> float | None:
        """The one-sided p-value for the first area's being ``margin`` or more below the second."""
        if self.margin is None:
            return None
        statistic = (self.difference + self.margin) / self.se if self.se > 0 else math.nan
        half = intervals.student_p(statistic, self.df) / 2
        return half if statistic > 0 else 1 - half

    def _title(self) -> str:
        if self.margin is None:
            return super()._title()
        verdict = "shown" if self.non_inferior else "not shown"
        return f"{super()._title()}: non-inferiority by a margin of {self.margin:g} is {verdict}"

    def to_frame(self) -> pd.DataFrame:
        """Return the two areas, their difference and the test."""
        figures = attributes(self, "auc_a auc_b difference statistic p_value p_non_inferior")
        return estimates_frame(**figures | {"difference": Estimate(self.difference, self.ci)})

    def record(self) -> dict[str, Any]:
        """Return the comparison as a row of the pairs in results.json."""
        record = {"a": self.names[0], "b": self.names[1], "n": self.n_cases + self.n_controls}
        record |= attributes(self, "auc_a auc_b difference low=ci.low high=ci.high p_value")
        if self.margin is not None:
            record |= attributes(self, "margin non_inferior p_non_inferior")
        return record


class AreaEstimates:
    """The areas of several curves and their covariances, from which any two can be compared."""

    def __init__(
        self,
        curves: Sequence[RocCurve],
        paired: bool,
        reading: Reading | None = None,
        n_boot: int = 0,
        rng: Seed = None,
    ) -> None:
        self.curves, self.paired, self.resampled = curves, paired, None
        self.counts, self.n_dropped = [curve.counts for curve in curves], 0
        if paired:
            self.counts, self.n_dropped = shared_rows(curves)
        self.areas = [float(reading.of(c)[0]) if reading else c.auc for c in self.counts]
        if reading:
            rng = generator(rng)
            if paired:
                seeds = start_streams(n_boot, rng)
                areas = [reading.resampled(c, seeds, paired=True) for c in self.counts]
            else:
                areas = [reading.resampled(c, start_streams(n_boot, rng)) for c in self.counts]
            self.resampled = np.hstack(areas).T  # a row per curve and a column per resample

    def lost_rows(self, curve: int) -> bool:
        """Tell whether pairing the curves has dropped any row of one of them."""
        return self.counts[curve].n_rows < self.curves[curve].n_rows

    def _differences(self, a: int, b: int) -> np.ndarray:
        assert self.resampled is not None
        return np.round(self.resampled[a] - self.resampled[b], 14)

    def variance(self, a: int, b: int) -> float:
        """Return the variance of the difference between two of the areas."""
        if a == b:
            return 0.0
        if self.resampled is not None:
            return float(self._differences(a, b).var(ddof=1))
        return float(self._variances[a, b])

    @cached_property
    def _variances(self) -> np.ndarray:
        return difference_variances(self.counts) if self.paired else unpaired_variances(self.curves)

    def df(self, distribution: str | None) -> float:
        """Return the degrees of freedom of the tests; infinity where the normal test holds.

        A clustered survey always has its own. So do few clusters, under a design or on request.
        """
        if distribution == "normal" and not any(counts.design_based for counts in self.counts):
            return math.inf
        samples = [counts.sample for counts in self.counts if counts.design_based]
        surveys = [s.df for s in samples if s.is_clustered and s.design.stratum is not None]
        dfs, variances = np.array([[c.effective_df, c.variance] for c in self.counts]).T
        df = dfs.min()
        if not self.paired and len(dfs) == 2 and variances.sum() > 0:
            df = variances.sum() ** 2 / (variances**2 / dfs).sum()
        return min([*surveys, df if df < FEW_DF else math.inf])

    def omnibus(self, *, logit: bool = False) -> tuple[float, int]:
        """Return Wald's chi-square for the equality of all areas, and its degrees of freedom."""
        areas, places = np.array(self.areas), range(len(self.areas))
        contrasts = np.diff(np.eye(len(places)), axis=0)
        covariance = -np.array([[self.variance(a, b) for b in places] for a in places]) / 2
        if logit:
            halves = np.array([counts.variance for counts in self.counts]) / 2
            slopes = 1 / (areas * (1 - areas))
            covariance = (covariance + halves + halves[:, None]) * np.outer(slopes, slopes)
            areas = special.logit(areas)
        covariance, differences = contrasts @ covariance @ contrasts.T, contrasts @ areas
        df = np.linalg.matrix_rank(covariance, rtol=1e-10) if np.isfinite(covariance).all() else 0
        if not df:
            return math.nan, 0
        return float(differences @ np.linalg.pinv(covariance, rtol=1e-10) @ differences), int(df)

    def pair(
        self, a: int, b: int, names: tuple[str, str], level: float, distribution: str = "normal"
    ) -> Comparison:
        """Compare two of the curves."""
        first, second = self.counts[a], self.counts[b]
        difference, se = self.areas[a] - self.areas[b], math.sqrt(self.variance(a, b))
        notes = []
        df = self.df(distribution if distribution != "t" else "normal")
        if se > 0:
            statistic = difference / se
            if distribution == "t":
                df = min(df, first.df if self.paired else _welch_df(first, second))
            p_value = (
                intervals.student_p(statistic, df)
                if df < math.inf
                else float(intervals.two_sided_p(statistic))
            )
            # pROC's t for independent rows changes the p-value alone.
            if distribution != "t" or first.design_based:
                level = intervals.widened(level, df)
            if self.resampled is None:
                ci = intervals.wald(difference, se, level, 1).ci
            else:
                ci = intervals.as_interval(intervals.percentile(self._differences(a, b), level))
        else:
            statistic, p_value = (0.0, 1.0) if se == 0 == difference else (math.nan, math.nan)
            ci = Interval(math.nan, math.nan)
            notes.append(Note("no_variance", marker=names[0], other=names[1]))
        samples, n_dropped = [first, second], self.curves[a].n_dropped + self.curves[b].n_dropped
        if self.paired:
            samples, n_dropped, size = [first], self.n_dropped, first.n_cases + first.n_controls
            if self.lost_rows(a) or self.lost_rows(b):
                notes.append(Note("shared_rows", marker=names[0], other=names[1], n=size))
        test = "design-based Wald" if first.design_based or second.design_based else "DeLong"
        test = test if self.resampled is None else "bootstrap"
        method = f"paired {test}" if self.paired else f"unpaired {test}"
        return Comparison(
            **compared(names, method, samples, notes),
            auc_a=self.areas[a],
            auc_b=self.areas[b],
            difference=difference,
            se=se,
            statistic=statistic,
            p_value=p_value,
            ci=ci,
            n_dropped=n_dropped,
            df=df if distribution != "t" or first.design_based else math.inf,
        )


def _welch_df(a: Counts, b: Counts) -> float:
    spread = sum(c.variance**2 / min(c.n_cases + c.n_controls - 1, c.df) for c in (a, b))
    return (a.variance + b.variance) ** 2 / spread


def optional_range(specificity: Any, sensitivity: Any) -> Reading | None:
    """Return the reading for partial areas, or None for whole ones."""
    if specificity is None and sensitivity is None:
        return None
    return partial_range(specificity, sensitivity)


def check_margin(margin: Any) -> float:
    """Return a margin of non-inferiority, or refuse it."""
    if not (isinstance(margin, Real) and 0 < float(margin) < 0.5):
        raise refusal("margin_out_of_range", margin=margin)
    return float(margin)


@dataclass(frozen=True, repr=False, kw_only=True)
class CurveComparison(PairComparison):
    """A test that two ROC curves are the same throughout.

    Attributes
    ----------
    area_between : float
        The area that the two curves enclose, whichever lies higher.
    statistic : float
        Venkatraman and Begg's E: that area times twice the number of case-control pairs.
    p_value : float
        From ``n_resamples`` permutations, or bootstrap resamples where ``method`` says so.
    """

    area_between: float
    statistic: float
    p_value: float
    n_resamples: int

    _heading = "{self.names[0]} against {self.names[1]} ({self.method})"
    _shown = "area_between statistic p_value"

    def record(self) -> dict[str, Any]:
        """Return the test as results.json holds it."""
        return {"a": self.names[0], "b": self.names[1], **attributes(self, f"method {self._shown}")}


def crossed_area(a: Counts, b: Counts) -> float:
    """Return the smaller of the areas by which each curve lies above the other."""
    gap = _HEIGHTS.of(a) - _HEIGHTS.of(b)
    return float(np.abs(gap).mean() - abs(gap.mean())) / 2


def _cases_by_rank(counts: Counts) -> np.ndarray:
    """Return the cases among the first k subjects; within a tie, their mean over all orders."""
    tp, fp = counts.vertices.astype(float)
    return np.interp(np.arange(tp[-1] + fp[-1]), tp + fp, tp)


def _by_permutation(shared: Sequence[Counts], seeds: np.ndarray) -> tuple[float, np.ndarray]:
    """Return Venkatraman and Begg's statistic, and its value in each permutation."""
    copies = shared[0].sample.weight.astype(int)
    is_case, size = np.repeat(shared[0].sample.is_case, copies), int(copies.sum())
    scores = np.array([c.scores if c.higher else -c.scores for c in shared], float)
    tie_of_row = levels_of(np.repeat(scores, copies, axis=1))
    tie_of_slot, whole = np.sort(tie_of_row), np.empty((2, size, 2), np.int32)
    for marker, ties in enumerate(tie_of_row):
        whole[marker, :, 0] = np.bincount(ties, minlength=size)
        whole[marker, :, 1] = np.bincount(ties[is_case], minlength=size)
    # In an order of their own, so that the table's order cannot touch even the Monte Carlo error.
    order = np.argsort(2 * (tie_of_row[0].astype(np.int64) * size + tie_of_row[1]) + is_case)
    rows = np.ascontiguousarray(tie_of_row[:, order]), is_case[order]
    distances = np.empty(len(seeds))

    def work(part: slice) -> None:
        swapped_distances(
            seeds[part], rows, (tie_of_slot, whole), swap_space(size), distances[part]
        )

    in_slices(work, len(seeds), 15 * size, "Permuting")
    a, b = map(_cases_by_rank, shared)
    return 2 * float(np.abs(a - b).sum()), distances


def compare_shapes(
    a: RocCurve, b: RocCurve, names: tuple[str, str], *, paired: bool, n_boot: int, rng: Seed
) -> CurveComparison:
    """Test the area between two curves: by swapping ranks where that is valid."""
    rng, notes = generator(rng), []
    seeds = start_streams(n_boot, rng)
    counts = shared_rows([a, b])[0] if paired else [a.counts, b.counts]
    samples = counts[:1] if paired else counts
    n_cases, n_controls = sum(c.n_cases for c in samples), sum(c.n_controls for c in samples)
    if paired and counts[0].drawn_singly and counts[1].drawn_singly:
        method = "Venkatraman and Begg's permutation test"
        statistic, by_chance = _by_permutation(counts, seeds)
        area, observed = statistic / (2 * n_cases * n_controls), statistic
    else:
        if paired:
            first, second = (_HEIGHTS.resampled(c, seeds, paired=True) for c in counts)
        else:
            first, second = (_HEIGHTS.resampled(c, start_streams(n_boot, rng)) for c in counts)
        method = "a bootstrap of Venkatraman's statistic"
        gap = _HEIGHTS.of(counts[0]) - _HEIGHTS.of(counts[1])
        area, by_chance = float(np.abs(gap).mean()), np.abs(first - second - gap).mean(axis=1)
        statistic, observed = 2 * n_cases * n_controls * area, area
        notes.append(Note("bootstrap_test"))
    if paired and counts[0].n_rows < max(a.n_rows, b.n_rows):
        notes.append(Note("shared_rows", marker=names[0], other=names[1], n=n_cases + n_controls))
    as_far = int(np.count_nonzero(by_chance >= observed - 1e-9 * max(observed, 1)))
    return CurveComparison(
        **compared(names, method, samples, notes),
        area_between=area,
        statistic=statistic,
        p_value=(as_far + 1) / (len(seeds) + 1),
        n_resamples=len(seeds),
    )


@dataclass(frozen=True, repr=False, kw_only=True)
class PrecisionComparison(Result):
    """The first marker's average precision less the second's, in those ``n`` who have both."""

    difference: Estimate
    p_value: float
    n: int

    method = "paired Wald test of average precision"
    _heading, _shown = "Difference in average precision", "difference p_value"
    _recorded = "n difference low=difference.low high=difference.high p_value"


def compare_precisions(a: RocCurve, b: RocCurve, level: float) -> PrecisionComparison:
    """Compare two markers of one cohort by their average precisions' influence functions."""
    pair, _ = shared_rows([a, b])
    first, second = (average_precision(own.tp, own.fp, own.totals[0]) for own in pair)
    influences, sample = [average_precision_influence(own) for own in pair], pair[0].sample
    se, df = float(sample.variance(influences[0] - influences[1])) ** 0.5, pair[0].effective_df
    return PrecisionComparison(
        difference=intervals.wald(first - second, se, intervals.widened(level, df), 1),
        p_value=intervals.student_p((first - second) / se, df) if se > 0 else math.nan,
        n=pair[0].n_cases + pair[0].n_controls,
    )

"""A marker ranked once: the counts on which every other figure is built."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rocnb.columns.marker import Marker
from rocnb.columns.outcome import Outcome, require_both_groups
from rocnb.errors import require_choice
from rocnb.kernels.ranking import curve_moments, loaded_space, rank, share_above, write_placements
from rocnb.kernels.runtime import cached_property, in_threads, read_only
from rocnb.stats.core import intervals
from rocnb.stats.core.adjustment import (
    Adjustment,
    StratifiedAdjustment,
    adjustment_of,
    linear_terms,
)
from rocnb.stats.core.intervals import sum_of_squares
from rocnb.stats.core.resampler import Ranking, area_under
from rocnb.stats.core.sample import Sample

DIRECTIONS = ("higher", "lower", "auto")

_MOST_WHOLE = 2**31  # subjects; beyond it, pairs of them overflow the integer path
_MOST_DRAWN_SINGLY = 100_000  # counted subjects; more are drawn by the row, not one by one


class Group(NamedTuple):
    """The values of cases or of controls. Weights, if any, add up to the number of subjects."""

    values: np.ndarray
    weight: np.ndarray | None = None

    @property
    def size(self) -> int:
        return self.values.size if self.weight is None else round(self.weight.sum())


@dataclass(frozen=True, eq=False)
class Counts:
    """Distinct values, most suspicious first, and the cases and controls up to each.

    ``vertices[:, j]`` counts the subjects who are positive when the threshold is ``values[j - 1]``.
    ``tp[j]`` and ``fp[j]`` add up their weights, which differ from those counts only if the figures
    are ``design_based``. Under an adjustment, the values are the adjusted ones.

    Where no design is stated, the integer kernels give the vertices and DeLong's variance at once.
    The rows' ``sample`` and ``ranking`` are then made only if something asks for them.
    """

    values: np.ndarray
    vertices: np.ndarray
    masses: np.ndarray
    auc: float
    doubled_wins: Any
    higher: bool
    auto: bool
    given: tuple[np.ndarray, Sample]  # the rows' values and their sample; plain rows may have gaps
    design_based: bool = False  # the subjects are not independent, or differ in weight
    design_ranking: Ranking | None = None
    adjustment: Adjustment | None = None

    @property
    def is_plain(self) -> bool:
        """Whether the integer kernels ranked the marker."""
        return self.design_ranking is None

    @property
    def n_rows(self) -> int:
        return self.n_cases + self.n_controls if self.is_plain else self.given[0].size

    @cached_property
    def scores(self) -> np.ndarray:
        """The value of each row of the ``sample``."""
        scores = self.given[0]
        return scores if scores.size == self.n_rows else scores[~np.isnan(scores)]

    @cached_property
    def sample(self) -> Sample:
        """The rows that have the marker."""
        scores, sample = self.given
        return sample if scores.size == self.n_rows else sample.take(~np.isnan(scores))

    @cached_property
    def ranking(self) -> Ranking:
        if self.design_ranking is not None:
            return self.design_ranking
        return Ranking.of(self.scores, self.sample.is_case).facing(self.higher)

    @property
    def direction(self) -> str:
        return "higher" if self.higher else "lower"

    @property
    def tp(self) -> np.ndarray:
        return self.masses[0]

    @property
    def fp(self) -> np.ndarray:
        return self.masses[1]

    @property
    def n_cases(self) -> int:
        return int(self.vertices[0, -1])

    @property
    def n_controls(self) -> int:
        return int(self.vertices[1, -1])

    @property
    def totals(self) -> tuple[Any, Any]:
        """The weight of the cases and of the controls: integers, unless `design_based`."""
        return self.tp[-1].item(), self.fp[-1].item()

    @property
    def group_units(self) -> tuple[int, int]:
        """The clusters (or independent subjects) that hold cases, and those that hold controls."""
        return (self.n_cases, self.n_controls) if self.is_plain else self.sample.group_units

    @property
    def drawn_singly(self) -> bool:
        """Whether resamples draw the subjects one by one, in the integer kernels."""
        most = max(_MOST_DRAWN_SINGLY, 10 * self.n_rows)
        return not self.design_based and self.n_cases + self.n_controls <= most

    @cached_property
    def influence(self) -> np.ndarray:
        """Each row's influence on the AUC, any adjustment's fit included."""
        if self.is_plain:
            return _plain_influence(self)
        sign = 1 if self.higher else -1
        if isinstance(self.adjustment, StratifiedAdjustment):
            return sign * self.adjustment.auc_and_influence()[1]
        (cases, controls), tp, fp = self.totals, self.sensitivity, self.false_positive_rate
        influence = self.ranking.spread(
            (1 - self.auc - (fp[1:] + fp[:-1]) / 2) / cases,
            ((tp[1:] + tp[:-1]) / 2 - self.auc) / controls,
        )
        influence *= self.sample.final_weight
        return influence + sign * self.adjustment.fit_influence() if self.adjustment else influence

    @cached_property
    def _moments(self) -> tuple[float, float]:
        return curve_moments(self.tp, self.fp, self.doubled_wins)

    @property
    def tie_term(self) -> float:
        """The sum of t^3 - t over ties, for the Mann-Whitney test."""
        return self._moments[1]

    @cached_property
    def variance(self) -> float:
        if self.is_plain:
            return self._moments[0]
        return float(self.sample.variance(self.influence)) if min(self.group_units) > 1 else np.nan

    @cached_property
    def effective_sizes(self) -> tuple[Any, ...]:
        """The independent cases and controls that would give an AUC as precise as this one."""
        if not self.design_based:
            return self.totals
        return tuple(map(float, _effective_sizes(self.sample, self.influence, self.variance)))

    @cached_property
    def df(self) -> float:
        """The degrees of freedom of the AUC's variance: fewer if few clusters hold the weight."""
        return float(_auc_df(self.sample)) if self.design_based else np.inf

    @property
    def effective_df(self) -> float:
        """Welch and Satterthwaite's degrees of freedom, were the two groups alike in spread."""
        if not self.is_plain:
            return self.sample.effective_df
        n1, n0 = self.group_units
        if min(n1, n0) < 2:
            return 1.0
        return (1 / n1 + 1 / n0) ** 2 / (1 / n1**2 / (n1 - 1) + 1 / n0**2 / (n0 - 1))

    @property
    def mann_whitney_p(self) -> float:
        n1, n0 = self.n_cases, self.n_controls
        return float(intervals.mann_whitney_p(self.doubled_wins, n1, n0, self.tie_term))

    def p_value(self, method: str) -> float:
        """Return the two-sided p for an AUC of 0.5 that agrees with a closed-form interval."""
        (n1, n0), df = self.effective_sizes, self.df if self.design_based else None
        inverted = intervals.auc_p(self.auc, self.variance**0.5, n1, n0, method, df)
        return float(inverted if df else intervals.agreeing(self.mann_whitney_p, inverted))

    def auc_limits(self, level: float, method: str) -> tuple[Any, Any]:
        """Return the AUC's limits by a closed-form method."""
        (n1, n0), df = self.effective_sizes, self.df if self.design_based else None
        return intervals.auc_limits(self.auc, self.variance**0.5, n1, n0, level, method, df)

    @property
    def sensitivity(self) -> np.ndarray:
        """The curve's height at each vertex."""
        return self.tp / self.tp[-1]

    @property
    def false_positive_rate(self) -> np.ndarray:
        """1 - specificity at each vertex."""
        return self.fp / self.fp[-1]

    def rates(self, vertex: Any) -> tuple[Any, Any]:
        """Return sensitivity and specificity at one vertex or several."""
        return self.tp[vertex] / self.tp[-1], (self.fp[-1] - self.fp[vertex]) / self.fp[-1]

    def cells(self, vertex: Any) -> dict[str, Any]:
        """Return the 2x2 table at one vertex or several."""
        tp, fp = self.vertices[:, vertex].astype(np.int64)
        if tp.ndim == 0:
            tp, fp = int(tp), int(fp)
        return {"tp": tp, "fp": fp, "fn": self.n_cases - tp, "tn": self.n_controls - fp}

    def groups(self, values: np.ndarray) -> list[Group]:
        """Return the cases and the controls, given a value for each row and NaN for unused rows."""
        used = values[~np.isnan(values)]
        return [Group(used[rows], self.sample.per_subject(rows)) for rows in self.sample.groups]

    def vertex_at(self, threshold: Any) -> Any:
        """Return the vertex reached by calling positive what is at or beyond ``threshold``."""
        if self.higher:
            return self.values.size - np.searchsorted(self.values[::-1], threshold, "left")
        return np.searchsorted(self.values, threshold, "right")

    def threshold(self, vertex: Any) -> Any:
        """Return the least extreme value called positive; infinity where nobody is."""
        return np.where(vertex, self.values[vertex - 1], np.inf if self.higher else -np.inf)


def _effective_sizes(sample: Sample, influence: np.ndarray, variance: Any) -> list[Any]:
    # Each group's weighted variance of placements, as if its subjects were a plain sample.
    weight, sizes = sample.final_weight, sample.group_sizes
    with np.errstate(divide="ignore", invalid="ignore"):
        factors = sum(
            rows * (weight * rows).sum(axis=-1, keepdims=True) / np.float64(size - 1)
            for rows, size in zip(sample.groups, sizes, strict=True)
        )
        factors /= np.where(sample.role, weight, 1)
        gain = np.einsum("...i,...i,...i", influence, influence, factors) / variance
    return [
        np.where(variance > 0, np.minimum(size * gain, sample.even_size(rows)), clusters)
        for rows, size, clusters in zip(sample.groups, sizes, sample.even_clusters, strict=True)
    ]


def _auc_df(sample: Sample) -> Any:
    return np.clip(sum(sample.even_clusters) - 2, 1, sample.df)


def design_aucs(levels: np.ndarray, sample: Sample) -> list[Any]:
    """Return the AUC, variance, df and effective sizes that `count_sample` would give each marker.

    They are as from `levels_of`, without gaps. The sample is unadjusted and does not act as plain.
    """
    is_case, weight = sample.is_case, sample.final_weight
    of_cases, of_controls = ((weight * rows).sum(axis=-1, keepdims=True) for rows in sample.groups)
    share = weight / np.where(is_case, of_cases, of_controls)
    influence = share_above(levels, weight, is_case)
    lost = np.einsum("...i,...i", influence, share * is_case)
    auc = np.where(lost > 1 - 1e-14, 0, 1 - lost)  # which rounding would spoil for a perfect marker
    influence -= 1.0 * is_case  # in place, these give each placement less the AUC, times its share
    influence *= 1 - 2.0 * is_case
    influence -= auc[:, None]
    influence *= share
    variance = sample.variance(influence) if min(sample.group_units) > 1 else auc * np.nan
    return [auc, variance, _auc_df(sample), *_effective_sizes(sample, influence, variance)]


def check_direction(direction: str | None) -> None:
    """Refuse an unknown direction."""
    if direction is not None:
        require_choice("direction", direction, DIRECTIONS)


def count(marker: np.ndarray, is_case: np.ndarray, direction: str | None = "higher") -> Counts:
    """Rank doubles, leaving out NaN."""
    values, vertices, wins = rank(marker, is_case)
    pairs = int(vertices[0, -1]) * int(vertices[1, -1])
    higher = wins >= pairs if direction == "auto" else direction != "lower"
    if not higher:
        values, vertices = values[::-1], np.ascontiguousarray(vertices[:, -1:] - vertices[:, ::-1])
        wins = 2 * pairs - wins
    auc, auto = wins / (2 * pairs) if pairs else np.nan, direction == "auto"
    return Counts(values, vertices, vertices, auc, wins, higher, auto, (marker, Sample(is_case)))


def count_sample(
    values: np.ndarray, sample: Sample, direction: str | None = "higher", name: str = "marker"
) -> Counts:
    """Rank a marker that has a value in every row of a sample."""
    cases, controls = sample.group_sizes
    require_both_groups(cases, controls, "", name)
    if sample.markers is None and sample.design.follow_up:
        covariates = sample.design.covariates
        sample = sample.given(values, *(linear_terms(covariates)[1] if covariates else ()))
    adjustment = adjustment_of(values, sample, name)
    scores = adjustment.scores(sample.final_weight) if adjustment else values
    ranking = Ranking.of(scores, sample.is_case, sample.role > 0)
    whole, count = sample.acts_as_plain and cases + controls < _MOST_WHOLE, sample.design.count

    def curves(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
        vertices = ranking.ends if count is None else ranking.curve(count)
        if whole:
            vertices = np.ascontiguousarray(vertices, np.uint32)
        return vertices, vertices if whole else ranking.curve(sample.final_weight)

    vertices, weights = curves(ranking)
    if isinstance(adjustment, StratifiedAdjustment):
        auc = adjustment.auc_and_influence()[0]
    else:
        auc = float(area_under(*weights.astype(np.int64 if whole else float, copy=False)))
    higher = auc >= 0.5 - 1e-14 if direction == "auto" else direction != "lower"
    if not higher:
        ranking, auc = ranking.facing(higher), 1 - auc
        vertices, weights = curves(ranking)
    wins = 2 * auc * float(weights[0, -1]) * float(weights[1, -1])
    if whole:
        tp, fp = vertices.astype(np.int64)
        wins = int(np.diff(fp) @ (tp[1:] + tp[:-1]))
        auc = wins / (2 * cases * controls)
    curve = ranking.values, vertices, weights, auc, wins, higher, direction == "auto"
    return Counts(*curve, (scores, sample), not whole, ranking, adjustment)


def count_outcome(outcome: Outcome, marker: Marker, direction: str | None) -> Counts:
    """Rank a marker by the path that its outcome's design calls for."""
    if outcome.design is None:
        counts = count(marker.values, outcome.is_case, direction)
        require_both_groups(counts.n_cases, counts.n_controls, outcome.name, marker.name)
        return counts
    values = marker.numbers(marker.values) if outcome.covariates else marker.values
    present = ~np.isnan(values)
    rows = slice(None) if present.all() else present
    return count_sample(values[rows], Sample.of(outcome, rows), direction, marker.name)


def _plain_influence(counts: Counts, factors: Any = 1) -> np.ndarray:
    """Return DeLong's placements as influences, times a factor for controls and one for cases."""
    scores, (n1, n0) = counts.scores if counts.higher else -counts.scores, counts.totals
    means = 2 * n1 * counts.auc, 2 * n0 * (1 - counts.auc)
    scales = np.multiply(factors, (1, -1)) / (2 * n1 * n0)
    line, space = np.array([means, scales]).T.copy(), loaded_space(scores.size)
    is_case = read_only(counts.sample.is_case)
    write_placements(read_only(scores), is_case, counts.vertices, line, space)
    return space[2][: scores.size].view(float)


def difference_variances(markers: Sequence[Counts]) -> np.ndarray:
    """Return the variance of each pair's difference in AUC, for markers of the same rows."""
    if min(markers[0].group_units) < 2:
        return np.full((len(markers), len(markers)), np.nan)
    if all(counts.is_plain for counts in markers):
        bessel = np.sqrt([size / (size - 1) for size in markers[0].totals[::-1]])
        deviations = in_threads(lambda counts: _plain_influence(counts, bessel), markers)
        return variances_of_differences(deviations)
    sample, influences = markers[0].sample, np.array([counts.influence for counts in markers])
    return variances_of_differences(sample.deviations(sample.with_censoring_term(influences)))


def variances_of_differences(deviations: Any) -> np.ndarray:
    """Return the variance of each pair's difference, from a row of deviations per estimate."""
    variances = np.zeros((len(deviations), len(deviations)))
    for a, b in combinations(range(len(deviations)), 2):
        variances[a, b] = sum_of_squares(deviations[a] - deviations[b])
    return variances + variances.T

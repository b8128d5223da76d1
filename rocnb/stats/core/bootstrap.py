"""Resample a ranked marker: seeds in, one row per resample out.

Plain rows are drawn inside a kernel, as whole numbers. Any other design takes its weights from a
`Resampler`. Either way a batch of draws becomes a batch of curves, which the same kernels read.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import numpy as np

from rocnb.criteria import FIVE
from rocnb.errors import InputError
from rocnb.handover import in_report, once_per_report
from rocnb.kernels import resampling as kernels
from rocnb.kernels.ranking import loaded_space, rank_drawn
from rocnb.kernels.runtime import in_batches, in_slices
from rocnb.stats.core.adjustment import StratifiedAdjustment, adjustment_of
from rocnb.stats.core.counts import Counts
from rocnb.stats.core.resampler import BATCH, Batch, Resampler, require_two_of_each, running_totals
from rocnb.stats.cutpoints.criteria import Criterion

# Where resamples often choose a much worse rule, the out-of-bag loss overstates the optimism.
# It is capped at this multiple of Harrell's estimate, a value chosen by simulation.
MOST_OVER_HARRELL = 1.5
_LEAST_EXCESS = 1e-9
# What a report's sections usually read off each resample: its band, cut-points and grey zone.
BAND_SPECIFICITIES = np.linspace(1, 0, 101)
_USUAL_CRITERIA = [
    *map(Criterion, FIVE),
    *(Criterion(one, minimum=0.9) for one in ("max_sp_given_se", "max_se_given_sp")),
]
_WORTH_SHARING = 10_000_000  # rows times resamples


def _mean_rates(rates: np.ndarray) -> tuple[float, ...]:
    """Average each rate over the resamples that have such a rate."""
    seen = [rate[~np.isnan(rate)] for rate in rates.T]
    return tuple(float(rate.sum()) / rate.size if rate.size else np.nan for rate in seen)


@dataclass(frozen=True)
class Optimism:
    """The bootstrap optimism of a chosen rule, for each rate: usually Se and then Sp.

    ``excess`` is Harrell's optimism: the rate of a resample's rule in that resample, less its
    rate in the whole sample. ``out_of_bag`` is its rate in the rows that were left out.

    Out-of-bag rates average over resamples that chose other rules, so they do not describe the rule
    that is printed. Their sum does estimate the optimism. The printed rule therefore
    keeps its own rates, and each gives up its share of that amount.

    Examples
    --------
    >>> optimism = Optimism(excess=(0.06, 0.02), out_of_bag=(0.7, 0.8))
    >>> [round(rate, 3) for rate in optimism.corrected(0.9, 0.7)]
    [0.825, 0.675]
    """

    excess: tuple[float, ...]
    out_of_bag: tuple[float, ...]

    @classmethod
    def of(cls, in_bag: np.ndarray, whole: np.ndarray, out_of_bag: np.ndarray) -> "Optimism":
        """Average arrays that have a row (Se, Sp) per resample, with NaN where there is none."""
        return cls(excess=_mean_rates(in_bag - whole), out_of_bag=_mean_rates(out_of_bag))

    @classmethod
    def of_folds(cls, training: Sequence[float], held_out: Sequence[float]) -> "Optimism":
        """Folds train on fewer rows, so their fall from training to held-out rates is the cap."""
        return cls(tuple(np.subtract(training, held_out) / MOST_OVER_HARRELL), tuple(held_out))

    def corrected(self, *rates: float) -> tuple[float, ...]:
        """Return a rule's apparent rates, each less its share of the optimism."""
        apparent = np.array(rates, float)
        excess = np.fmax(self.excess, _LEAST_EXCESS)
        loss = np.maximum(apparent.sum() - sum(self.out_of_bag), 0)
        total = np.fmin(loss, MOST_OVER_HARRELL * excess.sum())
        # Rounded, so that the floor under the excess leaves no trace in a perfect rate.
        shares = np.round(total * excess / excess.sum(), 8)
        return tuple(np.maximum(apparent - shares, 0).tolist())


class _Batch(NamedTuple):
    """Draws that share a ranking. Rows stand as in the whole sample's ranking: cases first."""

    part: slice  # of the seeds
    curves: np.ndarray  # running totals by group, draw and vertex
    values: np.ndarray  # those that lead to the vertices, unless only corners were asked for
    scores: np.ndarray  # of each row
    left_out: np.ndarray  # each row's weight in the sample if the draw left it out, and else 0


_Work = Callable[[_Batch], None]


def corners_of(vertices: np.ndarray) -> np.ndarray:
    """Return the vertices without those inside a vertical or horizontal run."""
    flat = vertices[:, :-2] == vertices[:, 2:]
    return vertices.compress(np.r_[True, ~(flat[0] | flat[1]), True], axis=1)


def _draw_singly(
    counts: Counts, seeds: np.ndarray, work: _Work, corners: bool, effort: int
) -> None:
    require_two_of_each(counts.n_cases, counts.n_controls)
    ends = corners_of(counts.vertices) if corners else counts.vertices
    scores = np.concatenate([counts.values.repeat(sizes) for sizes in np.diff(counts.vertices)])

    def work_on(share: slice) -> None:
        running = np.empty(scores.size + 1, np.uint32)
        for part in in_batches(share, max(1, 2 * BATCH // scores.size)):  # these take less room
            times = np.empty((part.stop - part.start, scores.size), np.uint8)
            curves = np.empty((2, len(times), ends.shape[1]), np.uint32)
            kernels.resample_curves(seeds[part], ends, running, (times, curves))
            work(_Batch(part, curves, counts.values, scores, times == 0))

    in_slices(work_on, len(seeds), scores.size + 200 + effort, "Resampling")


def _draw_weights(
    counts: Counts, seeds: np.ndarray, work: _Work, corners: bool, effort: int
) -> None:
    """Under an adjustment, each draw is fitted anew and has a ranking of the rows that it drew."""
    sample, rows, adjustment = counts.sample, counts.ranking.rows, counts.adjustment
    resampler, observed = Resampler(sample, rows), counts.scores[rows]
    ends = corners_of(counts.ranking.ends) if corners else counts.ranking.ends
    if adjustment:  # few rows move far in a draw's ranking, so this order suits the cache
        adjustment = adjustment_of(adjustment.values[rows], sample.take(rows), "")
        effort += 30 * sample.size + 30_000

    def work_on(batches: Iterator[Batch]) -> None:
        for part, draws in batches:
            curves = running_totals(draws.weight, ends)
            work(_Batch(part, curves, counts.values, observed, draws.left_out))

    def refit(batches: Iterator[Batch]) -> None:
        assert adjustment is not None
        space, curve = loaded_space(rows.size), np.zeros((2, rows.size + 1))
        n_cases, sign = int(ends[0, -1]), 1.0 if counts.higher else -1.0
        for part, draws in batches:
            for number, (weight, left_out) in enumerate(zip(*draws, strict=True), part.start):
                scores = adjustment.drawn_scores(weight, counts.higher)
                size = rank_drawn(scores, weight, n_cases, sign, space, curve)
                curves, own = curve[:, None, : size + 1].copy(), slice(number, number + 1)
                work(_Batch(own, curves, space[0][:size], scores, left_out[None]))

    resampler.run(seeds, refit if adjustment else work_on, resampler.cost + effort)


def _draw(
    counts: Counts, seeds: np.ndarray, work: _Work, *, corners: bool = False, effort: int = 0
) -> None:
    (_draw_singly if counts.drawn_singly else _draw_weights)(counts, seeds, work, corners, effort)


def _ends(counts: Counts) -> np.ndarray:
    """Return how many of a batch's cases and controls are positive at each observed vertex."""
    return counts.vertices if counts.drawn_singly else counts.ranking.ends


def each_resampled_curve(
    counts: Counts,
    seeds: np.ndarray,
    work: Callable[[slice, np.ndarray, np.ndarray], None],
    effort: int = 0,
) -> None:
    """Call ``work`` on batches: a part of the seeds, their curves, and those of the rows left out.

    Curves are running totals by group, draw and vertex. ``effort`` is the work's cost per draw.
    """

    def hand_over(batch: _Batch) -> None:
        left_out = running_totals(batch.left_out.astype(float), _ends(counts))
        work(batch.part, batch.curves.astype(float, copy=False), left_out)

    _draw(counts, seeds, hand_over, effort=effort)


def resample_auc(counts: Counts, seeds: np.ndarray) -> np.ndarray:
    """Return each resample's AUC."""
    auc = np.empty(len(seeds))

    def read(batch: _Batch) -> None:
        if isinstance(counts.adjustment, StratifiedAdjustment):
            tp = batch.curves[0]
            percentile = np.diff(tp) @ batch.values / tp[:, -1]  # of the mean case
            auc[batch.part] = percentile if counts.higher else 1 - percentile
        else:
            kernels.curve_areas(batch.curves, auc[batch.part])

    _draw(counts, seeds, read, corners=True)
    return np.maximum(auc, 1 - auc) if counts.auto else auc


def best_vertices(curves: np.ndarray, totals: tuple, request: tuple) -> tuple[np.ndarray, ...]:
    """Return the results of `kernels.choose_vertices`, which may change the curves.

    Fixed ``totals`` keep a required rate, a cost or a chi-square on one scale in every draw.
    """
    if curves.dtype == float:
        curves *= np.reshape(totals, (2, 1, 1)) / curves[..., -1:]
    shape = curves.shape[1], request[1].size
    results = np.empty(shape, bool), np.empty(shape, np.int64), np.empty((*shape, 2))
    kernels.choose_vertices(curves, request, np.empty(curves.shape[-1], np.int64), results)
    return results


class ResampledCutpoints(NamedTuple):
    """Arrays with a row per resample and a column per criterion. Rates end in (Se, Sp)."""

    thresholds: np.ndarray
    flipped: np.ndarray  # it chose the other direction
    in_bag: np.ndarray
    whole: np.ndarray
    out_of_bag: np.ndarray

    def optimism(self, column: int) -> Optimism:
        """Return the optimism of one criterion."""
        return Optimism.of(
            self.in_bag[:, column], self.whole[:, column], self.out_of_bag[:, column]
        )


def resample_cutpoints(
    counts: Counts, criteria: Sequence[Criterion], seeds: np.ndarray
) -> ResampledCutpoints:
    """Choose each criterion's cut-point anew in every resample."""
    wanted, usual = (
        [(one.code, one.weights(*counts.totals)) for one in some]
        for some in (criteria, _USUAL_CRITERIA)
    )
    if set(wanted) <= set(usual) and (shared := _shared_figures(counts, seeds)):
        columns = list(map(usual.index, wanted))
        return ResampledCutpoints(*(figures.take(columns, axis=1) for figures in shared[0]))
    return _choose_anew(counts, criteria, seeds)


def _shared_figures(counts: Counts, seeds: np.ndarray) -> tuple | None:
    """Return the usual cut-points and band from one set of draws, in a report that is large."""
    if not in_report() or counts.n_rows * len(seeds) < _WORTH_SHARING:
        return None

    def resample() -> tuple:
        heights = np.empty((len(seeds), BAND_SPECIFICITIES.size))
        return _choose_anew(counts, _USUAL_CRITERIA, seeds, heights), heights

    values = counts.adjustment.values if counts.adjustment else counts.scores
    inputs = values, astuple(counts.sample), counts.direction, counts.auto, seeds
    return once_per_report(resample, inputs)


def _choose_anew(
    counts: Counts, criteria: Sequence[Criterion], seeds: np.ndarray, heights: Any = None
) -> ResampledCutpoints:
    """Also fill any ``heights`` with each curve's sensitivities at BAND_SPECIFICITIES."""
    codes = np.array([criterion.code for criterion in criteria], np.int64)
    weights = np.array([criterion.weights(*counts.totals) for criterion in criteria], float)
    request, sizes = (counts.auto, codes, weights), tuple(_ends(counts)[:, -1].tolist())
    chosen = np.empty(shape := (len(seeds), len(criteria)), np.int64)
    found = ResampledCutpoints(np.empty(shape), np.empty(shape, bool), *np.empty((3, *shape, 2)))
    whole = counts.adjustment and counts.sample.final_weight[None].take(counts.ranking.rows, axis=1)

    def choose(batch: _Batch) -> None:
        flipped, vertex, in_bag = best_vertices(batch.curves, counts.totals, request)
        part, sides = batch.part, np.where(flipped == counts.higher, -1.0, 1.0)
        if heights is not None:  # the curves now face the way that was chosen
            band = 1 - BAND_SPECIFICITIES, False, False
            kernels.read_curves(batch.curves, False, band, heights[part])
        values = batch.values[np.where(flipped, -vertex, vertex - 1)]
        found.flipped[part], found.in_bag[part] = flipped, in_bag
        found.thresholds[part] = np.where(vertex, values, sides * np.inf)
        out_of_bag, rules = found.out_of_bag[part], (np.where(vertex, values, np.nan), sides)
        if counts.adjustment:
            kernels.rates_of_rules(batch.scores, sizes, batch.left_out, rules, out_of_bag)
            kernels.rates_of_rules(batch.scores, sizes, whole, rules, found.whole[part])
        else:  # every rule is a vertex of the observed curve
            chosen[part] = np.where(flipped, -1 - vertex, vertex)
            splits = _ends(counts).take(chosen[part], axis=1)
            kernels.rates_at_splits(batch.left_out, sizes, splits, out_of_bag)

    _draw(counts, seeds, choose)
    if not counts.adjustment:
        found.whole[:] = np.stack(counts.rates(chosen), -1)
        for rates in (found.whole, found.out_of_bag):
            rates[found.flipped] = 1 - rates[found.flipped]
    return found


@dataclass(frozen=True)
class Reading:
    """What to read off a curve: the area over a range of one rate, or the other rate at points."""

    axis: str  # the rate that is given
    at: np.ndarray
    area: bool

    def _request(self) -> tuple[np.ndarray, bool, bool]:
        by_cases = self.axis == "sensitivity"
        at = self.at if by_cases else 1 - self.at
        return np.sort(at) if self.area else np.array(at), self.area, by_cases

    def _finish(self, raw: np.ndarray) -> np.ndarray:
        """Along sensitivity the kernel reads the false-positive rate, which is 1 - specificity."""
        if self.axis == "specificity":
            return raw
        return (np.ptp(self.at) if self.area else 1) - raw

    def of(self, counts: Counts) -> np.ndarray:
        """Read the observed curve."""
        at, area, by_cases = self._request()
        out = np.empty(1 if area else at.size)
        x, y = (counts.tp, counts.fp) if by_cases else (counts.fp, counts.tp)
        if by_cases and not area:
            # From the far end, so that a flat stretch gives its best specificity.
            kernels.read_curve(x[-1] - x[::-1], y[-1] - y[::-1], 1 - at, area, out)
            return out
        kernels.read_curve(x, y, at, area, out)
        return self._finish(out)

    def resampled(self, counts: Counts, seeds: np.ndarray, *, paired: bool = False) -> np.ndarray:
        """Read each resample's curve. If ``paired``, all markers of a sample draw the same rows."""
        is_band = self.axis == "specificity" and np.array_equal(self.at, BAND_SPECIFICITIES)
        if is_band and not paired and (shared := _shared_figures(counts, seeds)):
            return shared[1]
        out, request = np.empty((len(seeds), 1 if self.area else self.at.size)), self._request()

        def read(batch: _Batch) -> None:
            kernels.read_curves(batch.curves, counts.auto, request, out[batch.part])

        (_draw_weights if paired else _draw)(counts, seeds, read, corners=True, effort=0)
        return self._finish(out)


def partial_range(specificity: Any, sensitivity: Any) -> Reading:
    """Return the reading for a partial AUC, given a range on one axis."""
    if (specificity is None) == (sensitivity is None):
        raise InputError("Give one range: specificity=(0.8, 1) or sensitivity=(0.8, 1).")
    axis, ends = (
        ("specificity", specificity) if sensitivity is None else ("sensitivity", sensitivity)
    )
    at = np.sort(np.asarray(ends, float).ravel())
    if at.size != 2 or not 0 <= at[0] < at[1] <= 1:
        raise InputError(f"{axis} is {ends!r}; give two different fractions, such as (0.8, 1).")
    return Reading(axis, at, area=True)


def mcclish(area: Any, reading: Reading) -> Any:
    """Rescale a partial area so that chance is 0.5 and perfection 1."""
    width = np.ptp(reading.at)
    chance = width * (1 - reading.at.mean())
    return (1 + (area - chance) / (width - chance)) / 2

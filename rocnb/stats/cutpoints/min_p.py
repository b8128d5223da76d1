"""A p-value for the best split that allows for having tried every split."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from rocnb.errors import InputError, refusal
from rocnb.kernels.ranking import descending_order
from rocnb.kernels.resampling import shuffled_splits
from rocnb.kernels.runtime import in_batches, in_slices
from rocnb.kernels.weights import draw_signs, flipped_splits
from rocnb.notes import Note
from rocnb.stats.core.counts import Counts
from rocnb.stats.core.intervals import chi2_p
from rocnb.stats.core.resampler import start_streams
from rocnb.stats.core.results import Result, Seed
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.accuracy import Accuracy, table_between
from rocnb.stats.cutpoints.criteria import Criterion, optimum

# Below this chance that any permutation does as well, running them would only confirm it.
_NEVER = 1e-9
_SIGNS_AT_ONCE = 200_000


def allowed_splits(below: np.ndarray, total: int, trim: float, name: str = "The marker") -> slice:
    """Return the splits that leave about ``trim`` on each side, given the subjects below each."""
    if not 0 <= trim < 0.5:
        raise InputError(f"trim is {trim!r}; give the share to leave at each end, such as 0.1.")
    least, most = max(1, math.floor(trim * total)), min(total - 1, math.floor((1 - trim) * total))
    allowed = np.flatnonzero((below >= least) & (below <= most))
    if not allowed.size:
        raise refusal("no_split", name=name)
    return slice(int(allowed[0]), int(allowed[-1]) + 1)


def shuffles_as_extreme(scores: np.ndarray, sizes: np.ndarray, chi2: float, seeds: Any) -> int:
    """Count the shuffles of centred scores in which a split at one of ``sizes`` reaches chi2."""
    n, spread, farthest = scores.size, float(scores.var()), np.abs(scores).max()
    # Bernstein's inequality over all splits.
    smaller = np.minimum(sizes, n - sizes)
    excess = np.sqrt(chi2 * spread * smaller * (1 - smaller / n))
    exponent = excess**2 / (2 * (smaller * spread + farthest * excess / 3))
    reachable = excess <= smaller * farthest * (1 + 1e-9)
    matters = exponent < 100  # the other terms add nothing, and are slow to underflow
    if 2 * np.exp(-exponent[reachable & matters]).sum() * len(seeds) < _NEVER:
        return 0
    scores = np.sort(scores)  # so that the order of the rows plays no part
    scale, largest = np.zeros(sizes[-1]), np.empty(len(seeds))
    scale[sizes - 1] = n / (spread * sizes * (n - sizes))

    def work(part: slice) -> None:
        shuffled_splits(seeds[part], scores, scale, np.empty(n), largest[part])

    in_slices(work, len(seeds), 2 * n + 100, "Permuting")
    return int((largest >= chi2 * (1 - 1e-9)).sum())


def _signs(seeds: np.ndarray, copies: np.ndarray, counted: bool) -> np.ndarray:
    """Return a random sign per cluster; for a counted row, the mean of its subjects' signs."""
    if counted:
        heads = np.array([np.random.default_rng(seed).binomial(copies, 0.5) for seed in seeds])
        return (2 * heads - copies) / np.maximum(copies, 1)
    signs = np.empty((len(seeds), copies.size), np.int8)
    draw_signs(seeds, signs)
    return signs


def flips_as_extreme(
    sample: Sample,
    order: np.ndarray,
    share: np.ndarray,
    ends: np.ndarray,
    called: np.ndarray,
    observed: float,
    seeds: np.ndarray,
) -> int:
    """Count the sign flips of whole clusters whose best split does as well as the observed one.

    The rows in ``order`` have a ``share`` each, and these add up to zero. A split takes the rows
    before one of ``ends``, which hold the fraction ``called`` of the weight. Its statistic is the
    square of their total share, over called (1 - called).
    """
    cluster, scale = sample.cluster[order].astype(np.uint32), 1 / (called * (1 - called))
    # Hoeffding's inequality over all splits, with a bound on each one's variance.
    per_copy = np.bincount(cluster, np.abs(share), sample.n_clusters) / np.maximum(sample.copies, 1)
    squares = np.r_[0, np.cumsum(np.abs(share) * per_copy[cluster])]
    variance = squares[ends] * (1 - called) ** 2 + (squares[-1] - squares[ends]) * called**2
    if 2 * np.exp(-observed / (2 * scale * variance)).sum() * len(seeds) < _NEVER:
        return 0
    largest, counted = np.empty(len(seeds)), bool((sample.copies != 1).any())
    batch = max(1, _SIGNS_AT_ONCE // sample.n_clusters)

    def work(seeds_of_thread: slice) -> None:
        space = np.empty(order.size), np.empty(order.size + 1), np.empty(ends.size)
        for part in in_batches(seeds_of_thread, batch):
            signs = _signs(seeds[part], sample.copies, counted)
            flipped_splits(signs, (cluster, share), (ends, called, scale), space, largest[part])

    in_slices(work, len(seeds), 2 * order.size + 100, "Permuting")
    return int((largest >= observed * (1 - 1e-9)).sum())


def lausen_p_values(b: float, trim: float, sizes: np.ndarray, total: int) -> tuple[float, float]:
    """Return two approximate p-values of a largest statistic ``b``.

    They are Lausen and Schumacher's of 1992, and the improved Bonferroni bound of 1994.
    """
    density, first = math.exp(-b * b / 2) / math.sqrt(2 * math.pi), math.nan
    if trim and b:
        first = max(4 * density / b + density * (b - 1 / b) * 2 * -special.logit(trim), 0.0)
    t = np.sqrt(1 - sizes[:-1] * (total - sizes[1:]) / ((total - sizes[:-1]) * sizes[1:]))
    crossings = math.exp(-b * b / 2) / math.pi * (t - (b * b / 4 - 1) * t**3 / 6).sum()
    return first, chi2_p(b * b, 1) + float(crossings)


@dataclass(frozen=True, repr=False, kw_only=True)
class BestSplit(Result):
    """The best of ``n_candidates`` splits, and its permutation ``p_value`` over the same splits.

    ``statistic``, ``p_lau92`` and ``p_lau94`` are what maxstat prints; the first approximation
    needs a trimmed scan, and both need independent rows of equal weight.
    """

    threshold: Any
    p_value: float
    n_candidates: int
    n_permutations: int
    statistic: float
    p_lau92: float
    p_lau94: float
    notes: tuple[Note, ...]


def permutation_fields(as_extreme: int, size: int, notes: list[Note], lausen: Any) -> Any:
    """Return the p-values and notes of a `BestSplit`, given how many permutations did as well."""
    smallest = () if as_extreme else (Note("smallest_p", denominator=size + 1),)
    figures = dict(zip(("p_lau92", "p_lau94"), lausen or (math.nan, math.nan), strict=True))
    p_value = (as_extreme + 1) / (size + 1)
    return figures | {"p_value": p_value, "n_permutations": size, "notes": (*notes, *smallest)}


@dataclass(frozen=True, repr=False, kw_only=True)
class MinPTest(BestSplit):
    """The `BestSplit` of cases from controls, with its ``chi2``."""

    chi2: float

    _heading, _shown = "Best of {self.n_candidates} splits, at {self.threshold}", "chi2 p_value"


def scan_splits(counts: Counts, trim: float, n_permutations: int, rng: Seed) -> MinPTest:
    """Scan the splits that leave about ``trim`` of the rows on each side; the threshold is raw."""
    total = counts.n_cases + counts.n_controls
    positives = counts.vertices[0] + counts.vertices[1]
    below = (total - positives if counts.higher else positives).astype(float)
    inside = allowed_splits(below, total, trim)
    vertex, _ = optimum(counts, Criterion("min_p"), inside)
    chi2 = Accuracy(**table_between(counts, 0, vertex, 0.95)).chi2
    seeds = start_streams(n_permutations, rng, "n_permutations")
    statistic, notes, lausen = math.sqrt(chi2 * (total - 1) / total), [], None
    if counts.drawn_singly:
        scores = (np.arange(total) < counts.n_cases) - counts.n_cases / total
        as_extreme = shuffles_as_extreme(scores, positives[inside].astype(int), chi2, seeds)
    else:
        as_extreme = _flips_as_extreme(counts, inside, vertex, seeds)
        notes.append(Note("sign_flips"))
    if not counts.design_based:
        lausen = lausen_p_values(statistic, trim, np.sort(below[inside]), total)
    return MinPTest(
        threshold=float(counts.threshold(vertex)),
        chi2=chi2,
        n_candidates=inside.stop - inside.start,
        statistic=statistic,
        **permutation_fields(as_extreme, len(seeds), notes, lausen),
    )


def _flips_as_extreme(counts: Counts, inside: slice, vertex: int, seeds: np.ndarray) -> int:
    """Count the sign flips of whole clusters whose best split does as well as the observed one."""
    sample, ranking, (cases, controls) = counts.sample, counts.ranking, counts.totals
    places = np.arange(counts.values.size, dtype=float)
    order = descending_order(np.where(sample.role, -ranking.spread(places, places), np.nan))[1]
    share = (sample.final_weight / np.where(sample.is_case, cases, -controls))[order]
    ends = (ranking.ends[0] + ranking.ends[1])[inside]
    called = (counts.tp[inside] + counts.fp[inside]) / (cases + controls)
    best = called[vertex - inside.start]
    observed = (sum(counts.rates(vertex)) - 1) ** 2 / (best * (1 - best))
    return flips_as_extreme(sample, order, share, ends, called, observed, seeds)

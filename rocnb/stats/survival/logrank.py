"""The split that separates survival best, with a p-value that allows for the search."""

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from rocnb.columns.arguments import EventKeywords, takes_data
from rocnb.errors import InputError
from rocnb.kernels.ranking import descending_order
from rocnb.notes import Note
from rocnb.stats.core.cox import RiskSets
from rocnb.stats.core.models import risk_sets
from rocnb.stats.core.resampler import start_streams
from rocnb.stats.core.results import Seed
from rocnb.stats.curves.thresholds import rule_text
from rocnb.stats.cutpoints import min_p
from rocnb.stats.survival.followed import Followed, followed_from

_MOST_SHUFFLED = 1_000_000  # subjects that counts may stand for; beyond that, signs are flipped


@dataclass(frozen=True, repr=False, kw_only=True)
class LogrankCutpoint(min_p.BestSplit):
    """The maximally selected log-rank statistic, made by `rocnb.logrank_cutpoint`.

    Attributes
    ----------
    rule, threshold
        The side with more events than expected, and its first value.
    p_value : float
        The share of permutations whose best split does as well. This is the one to quote.
    statistic, cut, n_at_or_below, p_lau92, p_lau94
        What maxstat prints; ``cut`` is the lower group's last value.
    uncorrected_chi2 : float
        The ordinary log-rank statistic at that split. Its usual p-value would be far too small.
        Like Lausen's approximations, it is NaN under clusters, weights or strata.
    """

    name: str
    rule: str
    direction: str
    cut: Any
    n: int
    n_at_or_below: int
    trim: float
    uncorrected_chi2: float

    _heading = "Best of {self.n_candidates:,} log-rank splits: {self.rule}"
    _shown = "statistic corrected_p=p_value"
    _recorded = "rule threshold statistic p_value n_candidates n_permutations"


def _scores(sets: RiskSets) -> np.ndarray:
    """Return each row's event less the Nelson-Aalen hazard that it lived through."""
    hazard = np.divide(*sets.by_time(sets.weight))[::-1].cumsum()
    lived = np.unique(sets.time[sets.events]).searchsorted(sets.time, "right")
    scores = np.empty(sets.order.size)
    scores[sets.order] = sets.event - np.r_[0, hazard][lived]
    return scores


def _ordinary_chi2(sets: RiskSets, group: np.ndarray) -> float:
    events, at_risk = sets.by_time(sets.weight)
    observed, exposed = sets.by_time(sets.weight * group[sets.order])
    share = exposed / at_risk
    variance = (events * share * (1 - share)) @ ((at_risk - events) / np.maximum(at_risk - 1, 1))
    return float((observed.sum() - events @ share) ** 2 / variance) if variance else math.nan


def best_split(followed: Followed, trim: float, n_permutations: int, rng: Seed) -> LogrankCutpoint:
    """Scan the marker's splits by their standardised sums of log-rank scores."""
    sample, marker = followed.sample, followed.marker
    weight, n = sample.weight, sample.tally()
    copies = np.ones(sample.size, np.int64) if sample.design.count is None else sample.design.count
    values, order = (each[::-1] for each in descending_order(followed.values))
    last = np.flatnonzero(values[1:] != values[:-1])
    below = copies[order].cumsum()[last]
    inside = min_p.allowed_splits(below, n, trim, repr(marker.name))
    last, below = last[inside], below[inside]

    scores = _scores(sets := risk_sets(sample))
    if np.abs(scores).max() < 1e-12:
        raise InputError("All events are at one time that nobody outlasts, so no split differs.")
    share = (weight * scores)[order] * math.sqrt((n - 1) / (weight @ scores**2 * weight.sum()))
    called, excess = weight[order].cumsum()[last] / weight.sum(), share.cumsum()[last]
    squared = excess**2 / (called * (1 - called))
    best = int(np.argmax(squared >= squared.max() * (1 - 1e-12)))
    observed, cut = float(squared[best]), values[last[best]]

    seeds, notes = start_streams(n_permutations, rng, "n_permutations"), list(followed.notes)
    exchangeable = not sample.is_complex
    if exchangeable and n <= max(_MOST_SHUFFLED, sample.size):
        least = observed * n / (n - 1)
        as_extreme = min_p.shuffles_as_extreme(scores.repeat(copies), below, least, seeds)
    else:
        ends = (last + 1).astype(np.uint32)
        as_extreme = min_p.flips_as_extreme(sample, order, share, ends, called, observed, seeds)
        notes.append(Note("sign_flips"))
    if followed.follow_up.competing.any():
        notes.append(Note("cause_specific-logrank"))
    statistic, lausen, chi2 = math.sqrt(observed), None, math.nan
    if exchangeable:
        lausen = min_p.lausen_p_values(statistic, trim, below.astype(float), n)
        chi2 = _ordinary_chi2(sets, followed.values <= cut)
    higher = bool(excess[best] <= 0)
    threshold = marker.observed(values[last[best] + 1] if higher else cut)
    return LogrankCutpoint(
        name=marker.name,
        rule=rule_text(marker, higher, threshold),
        threshold=threshold,
        direction="higher" if higher else "lower",
        statistic=statistic,
        cut=marker.observed(cut),
        n=n,
        n_at_or_below=int(below[best]),
        n_candidates=last.size,
        trim=trim,
        uncorrected_chi2=chi2,
        **min_p.permutation_fields(as_extreme, len(seeds), notes, lausen),
    )


@takes_data(EventKeywords)
def logrank_cutpoint(
    outcome: Any,
    marker: Any = None,
    *,
    trim: float = 0.1,
    n_permutations: int = 2000,
    rng: Seed = None,
    **keywords: Unpack[EventKeywords],
) -> LogrankCutpoint:
    """Find the split with the largest log-rank statistic, and a p-value that allows for the search.

    Parameters
    ----------
    outcome, marker, time, data, positive, negative
        As for `roc`. A curve with follow-up may stand for all of them.
    trim : float
        The share of subjects that each side must keep.
    n_permutations : int
    rng : int or numpy.random.Generator, optional
    competing, cluster, weight, strata, count
        The study's design, as for `roc`. A competing event ends the follow-up.

    Returns
    -------
    LogrankCutpoint

    Raises
    ------
    InputError
        If there is no follow-up time, or no split to try.

    References
    ----------
    Lausen B, Schumacher M. Biometrics 1992;48:73-85.

    Examples
    --------
    >>> import rocnb
    >>> wpbc = rocnb.load_dataset("wpbc")
    >>> split = rocnb.logrank_cutpoint("recurrence", "nodes", time="months", data=wpbc, rng=1)
    >>> split.rule, split.p_value < 0.05
    ('nodes >= 4', True)
    """
    return best_split(followed_from(outcome, marker, None, keywords), trim, n_permutations, rng)

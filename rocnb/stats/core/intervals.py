"""Confidence intervals and p-values. Those for the AUC also take arrays, for screening."""

import math
from typing import Any

import numpy as np
from scipy import special

from rocnb.errors import require_choice, require_fraction, spelled
from rocnb.stats.core.results import Estimate, Interval

AUC_METHODS = ("envelope", "delong", "wald", "logit", "score", "bootstrap")
SMALLEST_P = float(np.finfo(float).tiny)
_ROUNDING = 1e-26  # a variance of shares below this is what rounding leaves of zero


def check_ci(method: str) -> str:
    """Return the name of an interval for the AUC, or refuse it."""
    return require_choice(spelled("ci"), method, AUC_METHODS)


def closed_form(method: str) -> str:
    """Return the interval to use where an AUC cannot be resampled."""
    return "envelope" if method == "bootstrap" else method


def sum_of_squares(deviations: np.ndarray) -> Any:
    """Return the variances that deviations along the last axis make up."""
    variance = np.einsum("...i,...i", deviations, deviations)
    return variance * (variance > _ROUNDING)


def z_for(level: float) -> float:
    """Return the normal quantile of a two-sided interval."""
    return float(special.ndtri(0.5 + require_fraction("level", level) / 2))


def widened(level: float, df: float) -> float:
    """Return the level at which a normal interval is as wide as Student's on ``df``."""
    if df == math.inf:
        return level
    t = special.stdtrit(df, 0.5 + require_fraction("level", level) / 2)
    return min(float(1 - 2 * special.ndtr(-t)), 1 - 1e-15)


def two_sided_p(z: Any) -> Any:
    """Return the normal p-value, which is never rounded to zero."""
    return np.maximum(2 * special.ndtr(-np.abs(z)), SMALLEST_P)


def student_p(t: float, df: float) -> float:
    """Return the two-sided p-value of Student's t, which is never rounded to zero."""
    return max(2 * float(special.stdtr(df, -abs(t))), SMALLEST_P)


def chi2_p(statistic: float, df: int) -> float:
    """Return the chi-square p-value, which is never rounded to zero."""
    return max(float(special.chdtrc(df, statistic)), SMALLEST_P)


def hotelling_p(chi2: float, df: int, variance_df: float) -> float:
    """Refer Wald's statistic to chi-square, or to F if its variance has few degrees of freedom."""
    if not df or (left := variance_df - df + 1) < 1:
        return math.nan
    if variance_df == math.inf:
        return chi2_p(chi2, df)
    return max(float(special.fdtrc(df, left, chi2 * left / (df * variance_df))), SMALLEST_P)


def wald(value: float, se: float, level: float, bound: float = math.inf) -> Estimate:
    """Return a value with its normal interval, kept within plus and minus ``bound``."""
    half = z_for(level) * se
    return Estimate(value, np.clip([value - half, value + half], -bound, bound), se)


def percentile(samples: np.ndarray, level: float, method: Any = "linear") -> np.ndarray:
    """Return the lower and upper percentile limits over the first axis."""
    tail = round((1 - require_fraction("level", level)) / 2, 12)
    return np.quantile(samples, [tail, 1 - tail], axis=0, method=method)


def _wilson_limit(share: Any, z2_over_n: Any, side: int) -> Any:
    half = np.sqrt(z2_over_n * (share * (1 - share) + z2_over_n / 4))
    limit = (share + z2_over_n / 2 + side * half) / (1 + z2_over_n)
    return limit + (share - limit) * (share == (side + 1) / 2)  # exactly 0 or 1 at that end


def proportion(hits: float, total: float, level: float, method: str = "wilson") -> Estimate:
    """Return a share with its Wilson or exact (Clopper-Pearson) interval."""
    require_choice("method", method, ("wilson", "exact"))
    if not total:
        return Estimate(math.nan)
    share = hits / total
    se = math.sqrt(share * (1 - share) / total)
    if method == "wilson":
        spread = z_for(level) ** 2 / total
        return Estimate(share, [_wilson_limit(share, spread, side) for side in (-1, 1)], se)
    tail = (1 - require_fraction("level", level)) / 2
    low = special.betaincinv(hits, total - hits + 1, tail) if hits else 0
    high = special.betaincinv(hits + 1, total - hits, 1 - tail) if hits < total else 1
    return Estimate(share, (low, high), se)


def _quotient(top: float, bottom: float) -> float:
    return top / bottom if bottom else (math.inf if top else math.nan)


def _log_interval(value: float, variance: float, level: float) -> Estimate:
    half = z_for(level) * math.sqrt(variance)
    return Estimate(value, (value * math.exp(-half), value * math.exp(half)))


def root_between(function: Any, low: float, high: float) -> float:
    """Return where a function is zero between two places, or else the one at which it is nearer."""
    from scipy.optimize import brentq

    at_low, at_high = function(low), function(high)
    if not at_low * at_high < 0:
        return low if abs(at_low) <= abs(at_high) else high
    return brentq(function, low, high, xtol=1e-13)


def risk_ratio(x1: float, n1: float, x0: float, n0: float, level: float, method: str) -> Estimate:
    """Return (x1/n1) / (x0/n0) with Koopman's score interval, or the log interval."""
    ratio = _quotient(x1 * n0, x0 * n1)
    if method == "log":
        if not (x1 and x0):
            return Estimate(ratio)
        return _log_interval(ratio, 1 / x1 - 1 / n1 + 1 / x0 - 1 / n0, level)

    def score(log_ratio: float) -> float:
        theta = math.exp(log_ratio)
        b = (n1 + x0) * theta + x1 + n0
        p0 = 2 * (x1 + x0) / (b + math.sqrt(max(b * b - 4 * (n1 + n0) * theta * (x1 + x0), 0)))
        variance = theta * p0 * (1 - theta * p0) / n1 + theta**2 * p0 * (1 - p0) / n0
        return (x1 / n1 - theta * x0 / n0) / math.sqrt(variance) if variance > 0 else 0.0

    # A weighted count can be a tiny fraction of one, and the limits lie further out accordingly.
    z, reach = z_for(level), math.log((n1 + n0) / max(min(x1 or 1, x0 or 1, 1), 1e-100)) + 15
    middle = math.log(ratio) if 0 < ratio < math.inf else None
    low, high = 0.0, math.inf
    if x1:
        stop = reach if middle is None else middle
        low = math.exp(root_between(lambda t: score(t) - z, -reach, stop))
    if x0:
        start = -reach if middle is None else middle
        high = math.exp(root_between(lambda t: score(t) + z, start, reach))
    return Estimate(ratio, (low, high))


def odds_ratio(tp: float, fp: float, fn: float, tn: float, level: float, method: str) -> Estimate:
    """Return the odds ratio with Cornfield's score interval, or the log interval."""
    ratio = _quotient(tp * tn, fp * fn)
    if method == "log":
        if not (tp and fp and fn and tn):
            return Estimate(ratio)
        return _log_interval(ratio, 1 / tp + 1 / fp + 1 / fn + 1 / tn, level)

    def limit(a: float, b: float, c: float, d: float) -> float:
        """The lower limit: move subjects off the diagonal until the table differs just enough."""
        if not (a and d):
            return 0.0

        def excess(moved: float) -> float:
            cells = (a - moved, b + moved, c + moved, d - moved)
            return moved**2 * sum(1 / cell for cell in cells) - z_for(level) ** 2

        moved = root_between(excess, 1e-12 * min(a, d, 1), min(a, d) * (1 - 1e-12))
        return (a - moved) * (d - moved) / ((b + moved) * (c + moved))

    return Estimate(ratio, (limit(tp, fp, fn, tn), _quotient(1, limit(fp, tp, tn, fn))))


def _score_limits(auc: Any, n1: Any, n0: Any, z: float) -> tuple[Any, Any]:
    """Newcombe's interval: Wilson's, with a sample size that depends weakly on the limit."""
    limits = []
    for side in (-1, 1):
        limit = auc
        for _ in range(14):
            shape = (1 - limit) / (2 - limit) + limit / (1 + limit)
            limit = _wilson_limit(auc, z**2 * (1 + ((n1 + n0) / 2 - 1) * shape) / n1 / n0, side)
        limits.append(limit)
    return limits[0], limits[1]


def auc_limits(
    auc: Any, se: Any, n1: Any, n0: Any, level: float, method: str, df: Any = None
) -> tuple[Any, Any]:
    """Return an AUC's lower and upper limits by one of the closed-form methods.

    Under a design, the sizes are effective ones, and the logit interval is Student's on ``df``.
    """
    z = z_for(level)
    if method in ("delong", "wald"):
        return np.maximum(auc - z * se, 0), np.minimum(auc + z * se, 1)
    score = _score_limits(auc, n1, n0, z)
    if method == "score":
        return score
    with np.errstate(divide="ignore", invalid="ignore"):
        quantile = z
        if df is not None:  # slow, and most of a screen's markers have the same
            distinct, which = np.unique(df, return_inverse=True)
            quantile = special.stdtrit(distinct, 0.5 + level / 2)[which]
        half = np.divide(quantile * se, auc * (1 - auc))
        logit = [special.expit(special.logit(auc) + side * half) for side in (-1, 1)]
    has_logit = (se > 0) & (auc > 0) & (auc < 1)
    low, high = (np.where(has_logit, *limits) for limits in zip(logit, score, strict=True))
    if method == "logit":
        return low, high
    return np.minimum(low, score[0]), np.maximum(high, score[1])


def mann_whitney_p(doubled_wins: Any, n1: Any, n0: Any, tie_term: Any) -> Any:
    """Return the two-sided p for AUC = 0.5: normal, corrected for ties and continuity."""
    total = n1 + n0
    variance = n1 * n0 / 12 * (total + 1 - tie_term / (total * (total - 1.0)))
    distance = np.maximum(np.abs(doubled_wins - n1 * n0) - 1, 0) / 2
    return two_sided_p(distance / np.sqrt(np.where(distance > 0, variance, 1)))


def auc_p(auc: Any, se: Any, n1: Any, n0: Any, method: str, df: Any = None) -> Any:
    """Return the two-sided p for AUC = 0.5: one less the level at which `auc_limits` reach it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if method in ("delong", "wald"):
            return two_sided_p(np.where(auc == 0.5, 0, np.divide(auc - 0.5, se)))
        t = np.abs(np.divide(special.logit(auc) * auc * (1 - auc), se))
        score = two_sided_p((auc - 0.5) * np.sqrt(12 * n1 * n0 / (n1 + n0 + 1)))
    logit = two_sided_p(t) if df is None else np.maximum(2 * special.stdtr(df, -t), SMALLEST_P)
    logit = np.where((se > 0) & np.isfinite(t), logit, score)
    return {"score": score, "logit": logit}.get(method, np.maximum(logit, score))


def agreeing(usual: Any, inverted: Any) -> Any:
    """Return the usual p-value, or the ``inverted`` interval's where the two differ at 5%."""
    return np.where(np.isnan(inverted) | ((usual < 0.05) == (inverted < 0.05)), usual, inverted)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Return Holm-adjusted p-values. NaN stays NaN and is not counted."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(order.size, 0, -1))
    return np.minimum(adjusted, 1)


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """Return q-values. NaN stays NaN and is not counted."""
    # SciPy has this in scipy.stats, whose import takes longer than screening 20,000 markers.
    falling = np.argsort(p_values)[: np.isfinite(p_values).sum()][::-1]
    scaled = p_values[falling] * (falling.size / np.arange(falling.size, 0, -1))
    adjusted = np.full(len(p_values), np.nan)
    adjusted[falling] = np.minimum.accumulate(scaled)
    return adjusted


def as_interval(limits: Any) -> Interval:
    """Return a pair of limits as plain floats."""
    return Interval(float(limits[0]), float(limits[1]))

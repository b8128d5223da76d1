"""Other views of a curve: the binormal model, precision against recall, and a confidence band."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from rocnb.errors import InputError, refusal
from rocnb.notes import Note
from rocnb.stats.core.bootstrap import Reading
from rocnb.stats.core.counts import Counts, Group
from rocnb.stats.core.intervals import widened, z_for
from rocnb.stats.core.results import Plottable, Result

_LARGEST_POWER = 2.0
_BLOCK = 60_000  # values transformed at a time, to stay in the cache
_POINTS = 200
# Added to both counts of an observed rate, since on this scale 0 and 1 would seem too sure.
# Anscombe's 3 / 8 made the band cover in about 99% of simulated samples.
_ADDED = 1 / 8


def _moments(
    values: np.ndarray, ddof: int, weight: Any = None
) -> tuple[np.ndarray, np.ndarray, Any]:
    """Return each row's mean, variance and number of values, leaving out NaN.

    With ``weight``, which adds up to the number of subjects, there is no NaN.
    """
    if weight is not None:
        mean = np.einsum("ij,j->i", values, weight) / weight.sum()  # BLAS would start threads
        squares = np.einsum("ij,j->i", (values - mean[:, None]) ** 2, weight)
        return mean, squares / (weight.sum() - ddof), weight.sum()
    mean = values.mean(axis=1)
    if not np.isnan(mean).any():
        centred = values - mean[:, None]
        size: Any = values.shape[1]
    else:
        size = (~np.isnan(values)).sum(axis=1)
        mean = np.nansum(values, axis=1) / size
        centred = np.where(np.isnan(values), 0, values - mean[:, None])
    return mean, np.einsum("ij,ij->i", centred, centred) / (size - ddof), size


def _transformed(logs: np.ndarray, power: np.ndarray) -> np.ndarray:
    power = np.where(np.abs(power) < 1e-9, 1e-9, power)[:, None]
    return np.expm1(power * logs) / power


def box_cox(
    cases: np.ndarray, controls: np.ndarray, weights: tuple = (None, None)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Transform positive values, a marker per row; return both groups and each row's power.

    The power in [-2, 2] maximises the likelihood of two normal groups with their own variances.
    """
    from scipy.optimize.elementwise import find_minimum

    logs = np.log(np.hstack([cases, controls]))
    # A geometric mean of 1 removes the Jacobian's term.
    logs -= _moments(logs, 0, None if weights[0] is None else np.hstack(weights))[0][:, None]
    groups = logs[:, : cases.shape[1]].copy(), logs[:, cases.shape[1] :].copy()

    subjects = logs.shape[1] if weights[0] is None else np.hstack(weights).sum()

    def deviance(power: np.ndarray, row: np.ndarray) -> np.ndarray:
        allowed = np.clip(power, -_LARGEST_POWER, _LARGEST_POWER)
        total = 1e6 * subjects * np.abs(power - allowed)  # walls, so that (-3, 0, 3) brackets
        step = max(1, _BLOCK // logs.shape[1])
        for start in range(0, len(row), step):
            part = slice(start, start + step)
            for group, weight in zip(groups, weights, strict=True):
                values = _transformed(group[row[part].astype(int)], allowed[part])
                _, variance, size = _moments(values, 0, weight)
                total[part] += size * np.log(variance)
        return total

    found = find_minimum(
        deviance, (-3.0, 0.0, 3.0), args=(np.arange(len(logs)),), tolerances={"xatol": 1e-4}
    )
    power = np.where(np.isfinite(found.f_x), found.x, np.nan).clip(-_LARGEST_POWER, _LARGEST_POWER)
    return _transformed(groups[0], power), _transformed(groups[1], power), power


def binormal_fit(
    cases: np.ndarray, controls: np.ndarray, transform: bool = False, weights: tuple = (None, None)
) -> dict[str, Any]:
    """Fit by moments, a marker per row. A figure that does not exist is NaN.

    ``z`` is the probit of the AUC for higher values, and ``se_z`` its delta-method error.
    """
    with np.errstate(all="ignore"):
        power = None
        if transform:
            cases, controls, power = box_cox(cases, controls, weights)
        mean1, var1, n1 = _moments(cases, 1, weights[0])
        mean0, var0, n0 = _moments(controls, 1, weights[1])
        total = var1 + var0
        z = (mean1 - mean0) / np.sqrt(total)
        of_spread = ((var1 / total) ** 2 / (n1 - 1) + (var0 / total) ** 2 / (n0 - 1)) / 2
        return {
            "z": np.where(np.isfinite(z) & np.isfinite(total), z, np.nan),
            "se_z": np.sqrt((var1 / n1 + var0 / n0) / total + z**2 * of_spread),
            "a": (mean1 - mean0) / np.sqrt(var1),
            "b": np.sqrt(var0 / var1),
            "power": power,
        }


@dataclass(frozen=True, repr=False)
class Binormal(Result):
    """The curve probit(Se) = a + b probit(1 - Sp); ``power`` is Box-Cox's, if one was fitted."""

    a: float
    b: float
    power: float | None = None

    _heading, _shown = "Binormal curve", "auc a b power"

    @property
    def auc(self) -> float:
        """The area under the smooth curve."""
        return float(special.ndtr(self.a / np.hypot(1, self.b)))

    def sensitivity_at(self, specificity: Any) -> Any:
        """Return the smooth curve's sensitivity."""
        return special.ndtr(self.a - self.b * special.ndtri(specificity))


def fit_moments(groups: Sequence[Group], higher: bool, box_cox: bool | str, name: str) -> Binormal:
    """Fit one marker by its means and variances."""
    cases, controls = groups
    least = min(cases.values.min(), controls.values.min())
    transform = bool(least > 0 if box_cox == "auto" else box_cox)
    if transform and least <= 0:
        raise InputError(f"Box-Cox needs positive values, but {name!r} has {least:g}.")
    weights = cases.weight, controls.weight
    fit = binormal_fit(cases.values[None], controls.values[None], transform, weights)
    a, b = float(fit["a"][0]), float(fit["b"][0])
    if not (np.isfinite(a) and 0 < b < np.inf):
        raise refusal("no_binormal_curve", name=name)
    return Binormal(a if higher else -a, b, float(fit["power"][0]) if transform else None)


def fit_probit(counts: Counts, name: str) -> Binormal:
    """Fit pROC's least-squares line of probit(Sp) on probit(Se)."""
    probits = special.ndtri([counts.sensitivity, 1 - counts.false_positive_rate])
    se, sp = probits[:, np.isfinite(probits).all(axis=0)]
    if not se.size or not np.ptp(se) or not np.ptp(sp):
        raise InputError(f"The curve of {name!r} has too few inner points for a probit line.")
    slope, intercept = np.polyfit(se, sp, 1)
    return Binormal(float(-intercept / slope), float(-1 / slope))


def average_precision(tp: np.ndarray, fp: np.ndarray, n_relevant: float) -> float:
    """Return the step sum of precision over distinct scores; a case never ranked adds nothing."""
    return float((np.diff(tp) * (tp[1:] / (tp[1:] + fp[1:]))).sum() / n_relevant)


def average_precision_influence(counts: Counts) -> np.ndarray:
    """Return each row's influence on the average precision, in a cohort."""
    sample, tp, fp = counts.sample, counts.tp[1:], counts.fp[1:]
    found, called = np.diff(counts.tp) / tp[-1], (tp + fp).astype(float)
    precision, place = tp / called, np.maximum(counts.vertex_at(counts.scores), 1) - 1
    # A row moves the precision at its own value, and at every less suspicious one.
    as_case, as_control = (np.cumsum((found * n / called**2)[::-1])[::-1] for n in (fp, tp))
    as_case += (precision - found @ precision) / tp[-1]
    return sample.final_weight * np.where(sample.is_case, as_case[place], -as_control[place])


@dataclass(frozen=True, repr=False, eq=False)
class PrecisionRecall(Result, Plottable):
    """The curve's points, its average precision, and its ``area`` by Davis and Goadrich's rule."""

    recall: np.ndarray
    precision: np.ndarray
    average_precision: float
    area: float
    notes: tuple[Note, ...]

    _heading, _shown = "Precision-recall curve", "average_precision area"


def precision_recall(tp: np.ndarray, fp: np.ndarray) -> PrecisionRecall:
    """Build the curve from ROC vertices."""
    found, called = tp.astype(float), tp.astype(float) + fp
    # Within a tie, true positives rise linearly with those called: integrate found / called.
    slope = np.diff(found) / np.diff(called)
    growth = np.log1p(np.diff(called) / np.where(called[:-1], called[:-1], 1))
    area = slope * (np.diff(found) + (found[:-1] - slope * called[:-1]) * growth)
    return PrecisionRecall(
        recall=found[1:] / found[-1],
        precision=found[1:] / called[1:],
        average_precision=average_precision(tp, fp, found[-1]),
        area=float(area.sum() / found[-1]),
        notes=(Note("share_of_cases", share=found[-1] / called[-1]),),
    )


def _stabilised(rate: np.ndarray, size: float) -> np.ndarray:
    """Return a rate on the variance-stabilising (arcsine) scale, where its error is 1."""
    return 2 * np.sqrt(size) * np.arcsin(np.sqrt(np.clip(rate, 0, 1)))


def _moved(rate: np.ndarray, size: float, errors: float) -> np.ndarray:
    """Return the rate at a point of that scale."""
    angle = (_stabilised(rate, size) + errors) / (2 * np.sqrt(size))
    return np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


def _max_deviation(counts: Counts, n1: float, n0: float, seeds: np.ndarray) -> np.ndarray:
    """Return the largest distance of each bootstrap curve from the observed one."""
    false_positive_rate = np.sin(np.linspace(0, np.pi / 2, _POINTS)) ** 2
    reading = Reading("specificity", 1 - false_positive_rate, area=False)
    x = _stabilised(false_positive_rate, n0)
    heights = _stabilised(np.vstack([reading.of(counts), reading.resampled(counts, seeds)]), n1)
    # Moving one rate up and the other down keeps their sum, so compare x where the sums are equal.
    sums = np.linspace(0, x[-1] + heights[0, -1], _POINTS)
    across = np.array([np.interp(sums, x + y, x) for y in heights])
    return np.abs(across[1:] - across[0]).max(axis=1)


def simultaneous_limits(
    counts: Counts, specificity: np.ndarray, level: float, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper sensitivity of a band that holds for the whole curve at once.

    On the arcsine scale a rate's standard error is the same everywhere. The band is the curve,
    shifted on that scale towards the top left corner and away from it, as far as resamples deviate.
    """
    n1, n0 = map(float, counts.totals)
    if counts.design_based:
        n1, n0 = (counts.sample.even_size(rows) for rows in counts.sample.groups)
    level = widened(level, counts.df)
    # Resamples of a nearly perfect curve hardly vary, although the truth may differ.
    for_one_point = z_for(level**0.5)  # what two rates need at once
    errors = max(float(np.quantile(_max_deviation(counts, n1, n0, seeds), level)), for_one_point)
    limits = []
    for side in (-1, 1):
        beside = _moved(1 - specificity, n0, side * errors)
        beside = np.clip((beside * (n0 + 2 * _ADDED) - _ADDED) / n0, 0, 1)
        height = Reading("specificity", 1 - beside, area=False).of(counts)
        limit = _moved((height * n1 + _ADDED) / (n1 + 2 * _ADDED), n1, side * errors)
        if side < 0:
            limit[beside == 0] = 0  # nothing is known beyond the most extreme control
        limits.append(limit)
    return np.where(specificity == 0, 1, limits[0]), limits[1]

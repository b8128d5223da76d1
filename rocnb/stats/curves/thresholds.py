"""Thresholds as the user knows them: observed values, midpoints and printed rules."""

import bisect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rocnb.columns.marker import Marker
from rocnb.errors import InputError, check_count, refusal
from rocnb.names import find_name, number_text
from rocnb.notes import comparison
from rocnb.reading.sheet import limit_text
from rocnb.stats.core.counts import Counts

NOBODY = "nobody is positive"
FEWEST_SHOWN = 5  # figures about fewer subjects would give away single patients' values
_LONG = 7  # significant digits; a longer threshold is a computed value, and is shortened


def threshold_at(counts: Counts, marker: Marker, vertex: int) -> Any:
    """Return a vertex's threshold. No number excludes an observed infinity, so that is NaN."""
    value = float(counts.threshold(vertex))
    return math.nan if not vertex and value == counts.values[0] else marker.observed(value)


def midpoints(counts: Counts, marker: Marker, vertices: Any) -> Any:
    """Return pROC's thresholds: halfway to the next value, and infinite at both ends."""
    inside = marker.numbers(counts.threshold(vertices))
    outside = marker.numbers(counts.values[np.minimum(vertices, counts.values.size - 1)])
    with np.errstate(invalid="ignore"):
        middle = inside / 2 + outside / 2
    middle = np.where((middle == outside) | np.isnan(middle), inside, middle)  # no double between
    far = np.inf if counts.higher else -np.inf
    return np.select([vertices == 0, vertices == counts.values.size], [far, -far], middle)


def rule_text(marker: Marker, higher: bool, threshold: Any) -> str:
    """Write the rule for a threshold; one at an assay's limit is written with that limit."""
    if threshold in (marker.floor, marker.ceiling) and float(limit_text(threshold)) != threshold:
        if higher == (threshold == marker.floor):
            return "everybody is positive"
        return comparison(marker.name, ">" if higher else "<", limit_text(threshold))
    return comparison(marker.name, ">=" if higher else "<=", number_text(threshold))


def short_threshold(counts: Counts, marker: Marker, vertex: int, fewest_digits: int) -> Any:
    """Return a threshold with few digits that gives the same 2x2 table as the observed one."""
    threshold = threshold_at(counts, marker, vertex)
    measured = marker.levels is None and threshold not in (marker.floor, marker.ceiling)
    if measured and 0 < abs(threshold) < math.inf:
        for digits in range(fewest_digits, 17):
            step = 10.0 ** (math.floor(math.log10(abs(threshold))) - digits + 1)
            for moved in (threshold, threshold - step if counts.higher else threshold + step):
                if counts.vertex_at(shorter := float(f"{moved:.{digits}g}")) == vertex:
                    return shorter
    return threshold


def rounded(counts: Counts, threshold: float) -> float:
    """Round a computed threshold, but by little of the values' spread, and past none of them."""
    vertex, quarter = counts.vertex_at(threshold), counts.values.size // 4
    slack = abs(counts.values[quarter] - counts.values[-1 - quarter]) / 100
    for digits in range(3, 17):
        shorter = float(f"{threshold:.{digits}g}")
        if abs(shorter - threshold) <= slack and counts.vertex_at(shorter) == vertex:
            return shorter
    return threshold


def printed_at(counts: Counts, marker: Marker, vertex: int) -> Any:
    """Return a vertex's threshold as it is printed: a long one is shortened, to the same table."""
    threshold = threshold_at(counts, marker, vertex)
    if isinstance(threshold, float) and float(f"{threshold:.{_LONG}g}") != threshold:
        return short_threshold(counts, marker, vertex, 5)
    return threshold


def rule_at(counts: Counts, marker: Marker, vertex: int) -> str:
    """Write a vertex's rule, with enough digits to reproduce its 2x2 table."""
    if not vertex:
        return NOBODY
    return rule_text(marker, counts.higher, printed_at(counts, marker, vertex))


def coarse_table(
    counts: Counts, marker: Marker, steps: int, keep: Mapping[int, str]
) -> pd.DataFrame:
    """Tabulate about ``steps`` round thresholds, and the vertices in ``keep`` with their rules.

    Neighbouring thresholds are several subjects apart, so that no row gives away a patient.
    """
    called = counts.vertices.sum(axis=0, dtype=np.int64)  # subjects, whatever their weights
    total = called[-1]
    kept = [vertex for vertex in keep if vertex]
    for vertex in np.unique(np.searchsorted(called, np.linspace(0, total, steps + 2)[1:-1])):
        if np.abs(np.r_[0, total, called[kept]] - called[vertex]).min() >= FEWEST_SHOWN:
            kept.append(int(vertex))
    kept.sort(reverse=counts.higher)
    rules = [
        keep.get(vertex)
        or rule_text(marker, counts.higher, short_threshold(counts, marker, vertex, 2))
        for vertex in kept
    ]
    return pd.DataFrame(
        {"rule": pd.Series(rules, dtype=object), **_cells_and_rates(counts, np.array(kept, int))}
    )


def _cells_and_rates(counts: Counts, vertices: np.ndarray) -> dict[str, np.ndarray]:
    sensitivity, specificity = counts.rates(vertices)
    return counts.cells(vertices) | {"sensitivity": sensitivity, "specificity": specificity}


def position_of(marker: Marker, threshold: Any, higher: bool) -> float:
    """Return where a user's threshold lies among ``marker.values``, or refuse it."""
    if grades := marker.grades:
        return grades.index(find_name(str(threshold), grades, "grade"))
    try:
        number = float(threshold)
    except (TypeError, ValueError):
        number = math.nan
    if math.isnan(number):
        raise InputError(f"The threshold for {marker.name!r} is {threshold!r}; give a number.")
    if marker.levels is not None:
        levels = marker.levels.tolist()
        exact = number if isinstance(threshold, str) else threshold
        before = bisect.bisect_left(levels, exact) if higher else bisect.bisect_right(levels, exact)
        return before if higher else before - 1
    for limit, side, word in ((marker.floor, -1, "below"), (marker.ceiling, 1, "above")):
        if limit is not None and math.isfinite(number) and side * number > side * limit:
            beyond = f"{word} {limit_text(limit)}"
            raise refusal("threshold_unmeasured", threshold=threshold, marker=marker, beyond=beyond)
    with np.errstate(over="ignore"):
        return float(marker.precision(number))


def threshold_table(counts: Counts, marker: Marker, grid: int | None) -> pd.DataFrame:
    """Tabulate every observed value, or ``grid`` even steps over the finite range."""
    finite = counts.values[np.isfinite(counts.values)]
    if grid is None:
        vertices = np.arange(counts.values.size + 1)
        thresholds = counts.threshold(vertices)
        extra = {"midpoint": midpoints(counts, marker, vertices)}
    else:
        shares = np.arange(1, check_count("grid", grid, 1) + 1) / grid
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
        steps = low * (1 - shares) + high * shares
        if marker.levels is not None:
            steps = np.round(steps)
        # Twelve digits, so that 0.4 + 0.23 is 0.63 and equals an observed 0.63.
        thresholds = np.unique([float(f"{step:.12g}") for step in steps[:-1]] + [high])
        vertices, extra = counts.vertex_at(thresholds), {}
    if marker.levels is not None:
        thresholds = np.array([marker.observed(value) for value in thresholds], object)
    return pd.DataFrame({"threshold": thresholds, **extra, **_cells_and_rates(counts, vertices)})

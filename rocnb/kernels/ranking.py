"""Rank a marker into the vertices of its ROC curve.

Vertex ``j`` holds the numbers of cases (``tp``) and controls (``fp``) among the ``j`` highest
distinct values. Vertex 0 calls nobody positive, and the last one everybody.
"""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rocnb.kernels.arithmetic import summing
from rocnb.kernels.runtime import as_rows, in_threads, inner, kernel, read_only, thread_count
from rocnb.kernels.sorting import key_of, sort, workspace

_ROWS_PER_THREAD = 50_000
_MOST_THREADS = 8  # each thread scans every row, so more would gain little
_SHORT = 2**13  # rows
_LOADED_PARTS = 4  # fixed, so that sums of fractions round alike on any number of threads


def ranking_space(size: int) -> tuple:
    """Return the arrays that `rank_into` fills and works in, for up to ``size`` rows."""
    return np.empty(size + 2), np.empty((2, size + 1), np.uint32), workspace(size + 1)


@summing
def doubled_area(tp: np.ndarray, fp: np.ndarray) -> Any:
    """Return twice the case-control pairs that the case wins, with a tie as half a win."""
    one, next_tp, next_fp = np.int64(1), tp[1:], fp[1:]  # times one, counts have 64 bits
    total = one * tp[0]
    for j in range(next_tp.size):
        total += (one * next_fp[j] - one * fp[j]) * (one * next_tp[j] + one * tp[j])
    return total


@inner
def _split_groups(
    marker: np.ndarray, is_case: np.ndarray, above: float, up_to: float, groups: np.ndarray
) -> tuple[int, int]:
    """Copy a range's values, negated; return where the controls end and the cases begin."""
    # Controls fill the buffer from the front and cases from the back, without a branch.
    front, back = np.uint64(0), np.uint64(marker.size + 1)
    for i in range(marker.size):
        value = 0.0 - marker[i]  # sorts descending, and turns -0.0 into 0.0
        wanted = (marker[i] <= up_to) & (not marker[i] <= above)
        groups[front] = groups[back] = value
        front += np.uint64(wanted & (not is_case[i]))
        back -= np.uint64(wanted & is_case[i])
    return np.int64(front), np.int64(back) + 1


@kernel
def rank_into(
    marker: np.ndarray, is_case: np.ndarray, above: float, up_to: float, space: tuple
) -> tuple[int, int, int, int]:
    """Rank the rows with ``above < marker <= up_to``; NaN for ``above`` means no lower end.

    Returns the numbers of distinct values, cases, controls and doubled wins. The vertices are
    left in ``space[1]`` and the distinct values, descending, in ``space[2][0]`` from index 1.
    """
    groups, vertices, scratch = space
    front, back = _split_groups(marker, is_case, above, up_to, groups)
    controls, cases = groups[:front], groups[back : marker.size + 2]
    sort(controls, scratch, None)
    sort(cases, scratch, None)

    values, tp, fp = scratch[0], vertices[0], vertices[1]
    tp[0] = fp[0] = 0
    n1, n0 = np.uint64(cases.size), np.uint64(controls.size)
    a, b, level, previous = np.uint64(0), np.uint64(0), np.uint64(0), np.nan
    while a < n1 or b < n0:
        if a < n1 and b < n0:
            value = min(cases[a], controls[b])
            step_a, step_b = cases[a] <= controls[b], controls[b] <= cases[a]
        else:
            step_a, step_b = a < n1, b < n0
            value = cases[a] if step_a else controls[b]
        a += np.uint64(step_a)
        b += np.uint64(step_b)
        level += np.uint64(value != previous)
        values[level], tp[level], fp[level] = 0.0 - value, a, b
        previous = value
    size = np.int64(level)
    return size, cases.size, controls.size, doubled_area(tp[: size + 1], fp[: size + 1])


def _ranges(marker: np.ndarray, most: int) -> list[tuple[float, float]]:
    """Cut the values into at most so many ranges, highest first, as `rank_into` takes them."""
    if marker.size < 2 * _ROWS_PER_THREAD:
        return [(np.nan, np.inf)]
    parts = min(most, marker.size // _ROWS_PER_THREAD)
    sample = np.sort(marker[:: marker.size // 2000 | 1])
    sample = sample[~np.isnan(sample)]
    pivots = np.unique(
        sample[np.arange(1, parts) * sample.size // parts] if sample.size else sample
    )
    edges = [np.nan, *map(float, pivots), np.inf]
    return list(itertools.pairwise(edges))[::-1]


def loaded_space(size: int) -> tuple:
    """Return scratch arrays for sorting values with a load: keys, loads, spare loads, more."""
    return np.empty(size + 1), *np.empty((2, size + 1), np.int64), workspace(size + 1)


@kernel
def _sort_range(marker: np.ndarray, load: np.ndarray, ends: tuple, space: tuple) -> int:
    """Sort one range's values, negated, into ``space`` with their loads; return their number."""
    keys, carried, spare, scratch = space
    size = np.uint64(0)
    for i in range(marker.size):
        keys[size], carried[size] = 0.0 - marker[i], load[i]
        size += np.uint64((marker[i] <= ends[1]) & (not marker[i] <= ends[0]))
    sort(keys[: np.int64(size)], scratch, (carried, spare))
    return np.int64(size)


def sort_in_parts(marker: np.ndarray, load: np.ndarray, read: Callable[..., Any]) -> list[Any]:
    """Return ``read(keys, loads)`` for each sorted range of a marker, highest first, without NaN.

    The keys are the values negated, and ``load`` holds eight bytes per row to sort along.
    """
    marker, bits = read_only(marker), read_only(load).view(np.int64)

    def sort_range(ends: tuple[float, float]) -> Any:
        keys, carried, _, _ = space = loaded_space(marker.size)
        size = _sort_range(marker, bits, ends, space)
        return read(keys[:size], carried[:size].view(load.dtype))

    return in_threads(sort_range, _ranges(marker, _LOADED_PARTS))


def descending_order(marker: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the values from the highest down, without NaN, and the row of each."""
    parts = sort_in_parts(marker, np.arange(marker.size), lambda *part: part)
    keys, order = map(np.concatenate, zip(*parts, strict=True))
    return np.subtract(0.0, keys, out=keys), order


@kernel
def rank_drawn(
    scores: np.ndarray, weight: np.ndarray, n1: int, sign: float, space: tuple, curve: np.ndarray
) -> int:
    """Write the curve of ``sign * scores`` among the rows with weight. The first ``n1`` are cases.

    Returns the number of distinct scores, which are left in ``space[0]`` in that curve's order.
    """
    keys, signed, size = space[0], space[1].view(np.float64), np.uint64(0)
    for i in range(scores.size):
        keys[size], signed[size] = 0.0 - sign * scores[i], weight[i] if i < n1 else -weight[i]
        size += np.uint64(weight[i] > 0)
    sort(keys[: np.int64(size)], space[3], (space[1], space[2]))
    cases, controls, level, previous = 0.0, 0.0, np.uint64(0), np.nan
    for i in range(size):
        cases, controls = cases + max(signed[i], 0.0), controls + max(-signed[i], 0.0)
        level, previous = level + np.uint64(keys[i] != previous), keys[i]
        keys[level - np.uint64(1)] = 0.0 - sign * previous
        curve[0, level], curve[1, level] = cases, controls
    return np.int64(level)


@kernel
def _write_rough_keys(markers: np.ndarray, keys: np.ndarray) -> None:
    """Write integers that fall as the values rise, but for the lowest bits, which hold the row."""
    for m in range(keys.shape[0]):
        for i in range(keys.shape[1]):
            keys[m, i] = key_of(0.0 - markers[m, i]) & -_SHORT | i


@kernel
def _write_levels(
    markers: np.ndarray, rough: np.ndarray, rows: np.ndarray, space: tuple, levels: np.ndarray
) -> None:
    keys, order = space[0], space[1]
    for m in range(markers.shape[0]):
        is_sorted, previous, own = rough.size > 0, -np.inf, levels[m]
        for i in range(rough.shape[1]):
            order[i] = rough[m, i] & (_SHORT - 1)
            keys[i] = 0.0 - markers[m, np.uint64(order[i])]
            is_sorted, previous = is_sorted & (keys[i] >= previous), keys[i]
        size = rows.size if is_sorted else _sort_range(markers[m], rows, (np.nan, np.inf), space)
        level, previous = -1, np.nan
        for i in range(size):
            level, previous = level + (keys[i] != previous), keys[i]
            own[np.uint64(order[i])] = level


def levels_of(markers: np.ndarray) -> np.ndarray:
    """Count the distinct values above each in its row. NaN gets the length of a row."""
    size = markers.shape[-1]
    levels, values = np.full(markers.shape, size, np.uint32), read_only(markers.reshape(-1, size))
    rough = np.empty((len(values), size * (size <= _SHORT)), np.int64)
    _write_rough_keys(values, rough)
    rough.sort()  # which settles nearly every short row, and sooner than `sort` would
    rows = read_only(np.arange(size))
    _write_levels(values, rough, rows, loaded_space(size), levels.reshape(-1, size))
    return levels


@kernel
def _write_shares(
    levels: np.ndarray, weight: np.ndarray, groups: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    own, counted, size = groups[0], groups[1], levels.shape[1]
    for m in range(levels.shape[0]):
        level, weights, shares = levels[m], weight[m % weight.shape[0]], out[m]
        for j in range(sums.size):
            sums[j] = 0.0
        for i in range(size):
            sums[np.uint64(2 * level[i] + own[i])] += weights[i]
        first = second = 0.0
        for j in range(size):
            in_first, in_second = sums[2 * j], sums[2 * j + 1]
            sums[2 * j], sums[2 * j + 1] = first + in_first / 2, second + in_second / 2
            first, second = first + in_first, second + in_second
        sums[-2], sums[-1] = first / 2, second / 2
        first, second = max(first, 1e-300), max(second, 1e-300)
        for j in range(size + 1):
            sums[2 * j], sums[2 * j + 1] = sums[2 * j] / first, sums[2 * j + 1] / second
        for i in range(size):
            shares[i] = sums[np.uint64(2 * level[i] + counted[i])]


def share_above(levels: np.ndarray, weight: np.ndarray, is_case: Any = None) -> np.ndarray:
    """Return the share of the weight above each of `levels_of`. Ties, and NaN, count half.

    Given ``is_case``, only the other group counts, as in DeLong's placements. The weight may have a
    row per marker.
    """
    size, shares = levels.shape[-1], np.empty(levels.shape)
    groups = np.zeros((2, size), bool) if is_case is None else np.array([is_case, ~is_case])
    by_marker, sums = levels.reshape(-1, size), np.empty(2 * size + 2)
    _write_shares(by_marker, as_rows(weight), groups.view(np.uint8), sums, as_rows(shares))
    return shares


@kernel
def write_placements(
    marker: np.ndarray, is_case: np.ndarray, vertices: np.ndarray, line: np.ndarray, space: tuple
) -> None:
    """Write to ``space[2]`` each row's doubled placement among the other group, on its ``line``."""
    keys, order, out = space[0], space[1], space[2].view(np.float64)
    for i in range(marker.size):
        keys[i], order[i] = 0.0 - marker[i], 2 * i + is_case[i]
    sort(keys[: marker.size], space[3], (order, space[2]))
    level, previous = np.uint64(0), np.nan
    for i in range(marker.size):
        level, previous, group = level + np.uint64(keys[i] != previous), keys[i], order[i] & 1
        above = vertices[group, level - np.uint64(1)] + np.float64(vertices[group, level])
        out[np.uint64(order[i] >> 1)] = (above - line[group, 0]) * line[group, 1]


@kernel
def _wins_in_range(
    marker: np.ndarray, is_case: np.ndarray, ends: tuple, groups: np.ndarray, scratch: tuple
) -> tuple[int, int, int]:
    """Count as `rank_into` does, but write no vertices, which would double the memory."""
    front, back = _split_groups(marker, is_case, ends[0], ends[1], groups)
    controls, cases = groups[:front], groups[back:]
    sort(controls, scratch, None)
    sort(cases, scratch, None)
    higher, not_lower, losses = np.uint64(0), np.uint64(0), 0
    n0, one = np.uint64(controls.size), np.uint64(1)
    for value in cases:
        while higher < n0 and controls[higher] < value:
            higher += one
        not_lower = max(not_lower, higher)
        while not_lower < n0 and controls[not_lower] == value:
            not_lower += one
        losses += np.int64(higher + not_lower)
    return cases.size, controls.size, 2 * cases.size * controls.size - losses


@kernel
def _wins_if_sorted(marker: np.ndarray, is_case: np.ndarray, sign: float) -> tuple[int, int, int]:
    """Count the wins of ``sign * marker`` in one pass. They are -1 if it ever rises."""
    cases = controls = wins = cases_before = controls_before = 0
    previous = np.inf
    for i in range(marker.size):
        value = sign * marker[i]
        if value > previous:
            return 0, 0, -1
        if value < previous:
            wins += (controls - controls_before) * (cases + cases_before)
            cases_before, controls_before, previous = cases, controls, value
        if not np.isnan(value):
            cases += is_case[i]
            controls += not is_case[i]
    return cases, controls, wins + (controls - controls_before) * (cases + cases_before)


def count_wins(marker: np.ndarray, is_case: np.ndarray) -> tuple[int, int, int]:
    """Return the numbers of cases, controls and doubled wins, leaving out rows with NaN."""
    marker, is_case = read_only(marker), read_only(is_case)
    if marker.size < 2 * _ROWS_PER_THREAD:  # too few to repay compiling other kernels
        return rank_into(marker, is_case, np.nan, np.inf, ranking_space(marker.size))[1:]
    for sign in (1.0, -1.0):
        n1, n0, wins = _wins_if_sorted(marker, is_case, sign)
        if wins >= 0:
            return n1, n0, wins if sign > 0 else 2 * n1 * n0 - wins

    def count_range(ends: tuple[float, float]) -> tuple[int, int, int]:
        groups = np.empty(marker.size + 2)
        return _wins_in_range(marker, is_case, ends, groups, workspace(marker.size))

    return add_ranges(in_threads(count_range, _ranges(marker, min(thread_count(), _MOST_THREADS))))


def add_ranges(ranges: Iterable[tuple[Any, Any, Any]]) -> tuple[Any, Any, Any]:
    """Add up the cases, controls and doubled wins of ranges of values, the highest first."""
    cases = controls = wins = 0
    for part_cases, part_controls, part_wins in ranges:
        wins += part_wins + 2 * cases * part_controls
        cases, controls = cases + part_cases, controls + part_controls
    return cases, controls, wins


def rank(marker: np.ndarray, is_case: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the distinct values, descending, the vertices as rows tp and fp, and doubled wins."""
    marker, is_case = read_only(marker), read_only(is_case)

    def rank_range(ends: tuple[float, float]) -> tuple[tuple, tuple]:
        space = ranking_space(marker.size)
        return rank_into(marker, is_case, ends[0], ends[1], space), space

    parts = in_threads(rank_range, _ranges(marker, min(thread_count(), _MOST_THREADS)))
    if len(parts) == 1:
        (size, _, _, wins), (_, vertices, scratch) = parts[0]
        return scratch[0][1 : size + 1].copy(), vertices[:, : size + 1].copy(), wins
    starts = np.cumsum([(0, 0, 0), *(found[:3] for found, _ in parts)], axis=0).tolist()
    values, vertices = np.empty(starts[-1][0]), np.zeros((2, starts[-1][0] + 1), np.uint32)

    def join(number: int) -> None:
        (size, *_), (_, part_vertices, scratch) = parts[number]
        start, *before = starts[number]
        values[start : start + size] = scratch[0][1 : size + 1]
        for of_part, earlier, joined in zip(part_vertices, before, vertices, strict=True):
            np.add(of_part[1 : size + 1], earlier, out=joined[start + 1 : start + size + 1])

    in_threads(join, range(len(parts)))
    return values, vertices, add_ranges(found[1:] for found, _ in parts)[2]


@summing
@kernel
def curve_moments(tp: np.ndarray, fp: np.ndarray, wins: int) -> tuple[float, float]:
    """Return DeLong's variance of the AUC, and the sum of t^3 - t over ties."""
    n1, n0, next_tp, next_fp = float(tp[-1]), float(fp[-1]), tp[1:], fp[1:]
    case_mean, control_mean = wins / n1, wins / n0
    of_cases = of_controls = ties = 0.0  # the first two: sums of squared, doubled placements
    for j in range(next_tp.size):
        cases, controls = float(next_tp[j]) - tp[j], float(next_fp[j]) - fp[j]
        of_cases += cases * (2 * (n0 - fp[j]) - controls - case_mean) ** 2
        of_controls += controls * (2.0 * tp[j] + cases - control_mean) ** 2
        ties += (cases + controls) ** 3 - (cases + controls)
    return (of_cases / (n0 * (n1 - 1)) + of_controls / (n1 * (n0 - 1))) / (4 * n1 * n0), ties

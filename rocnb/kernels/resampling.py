"""Bootstrap and permutation loops over the vertices of a ranked marker, or of two.

Each group's rows are taken in rank order. A resample is the number of times each row was drawn,
and its curve is the running total of those numbers, read at the original vertices.
``curves[group, r]`` holds those totals for resample ``r``: whole numbers, or weights.
"""

import numpy as np

from rocnb.kernels.arithmetic import summing
from rocnb.kernels.criteria import choose, find_optima
from rocnb.kernels.draws import draw_among, high_product, next_word
from rocnb.kernels.ranking import doubled_area
from rocnb.kernels.runtime import inner, kernel
from rocnb.kernels.weights import totals_at


@inner
def resample_curve(
    stream: np.ndarray, vertices: np.ndarray, times: np.ndarray, running: np.ndarray, curve: tuple
) -> None:
    """Draw a stratified resample. Write how often each row was drawn, and the curve (tp, fp)."""
    state, n1 = (stream[0], stream[1], stream[2], stream[3]), np.int64(vertices[0, -1])
    for group, of_group in enumerate((times[:n1], times[n1:])):
        state = draw_among(state, of_group, of_group.size)
        totals_at(of_group, vertices[group], running, curve[group])


@kernel
def resample_curves(
    streams: np.ndarray, vertices: np.ndarray, running: np.ndarray, results: tuple
) -> None:
    """Write (times drawn, curves) for each stream."""
    times, curves = results
    for r in range(streams.shape[0]):
        resample_curve(streams[r], vertices, times[r], running, (curves[0, r], curves[1, r]))


@inner
def _reverse_totals(counts: np.ndarray) -> None:
    """Make running totals count from the other end."""
    last = counts.size - 1
    total = counts[last]
    for j in range(last // 2 + 1):
        counts[j], counts[last - j] = total - counts[last - j], total - counts[j]


@kernel
def curve_areas(curves: np.ndarray, areas: np.ndarray) -> None:
    """Write each curve's AUC."""
    for r in range(areas.size):
        tp, fp = curves[0, r], curves[1, r]
        areas[r] = min(doubled_area(tp, fp) / (2.0 * tp[-1] * fp[-1]), 1.0)


@inner
def _flip_if_below_chance(tp: np.ndarray, fp: np.ndarray, auto: bool) -> tuple[bool, float]:
    """Reverse a curve that lies below chance, if ``auto``; return whether it was, and its wins."""
    wins, pairs = doubled_area(tp, fp), np.int64(1) * tp[-1] * fp[-1]
    if not (auto and wins < pairs):
        return False, wins
    _reverse_totals(tp)
    _reverse_totals(fp)
    return True, 2 * pairs - wins


@kernel
def choose_vertices(curves: np.ndarray, request: tuple, optima: np.ndarray, results: tuple) -> None:
    """Choose every criterion's vertex on each curve; ``request`` is (auto, criteria, weights).

    ``results`` are whether ``auto`` reversed the curve, each vertex as counted from the end that is
    then positive, and its (Se, Sp).
    """
    (auto, criteria, weights), (flipped, chosen, rates) = request, results
    for r in range(curves.shape[1]):
        tp, fp = curves[0, r], curves[1, r]
        turned, wins = _flip_if_below_chance(tp, fp, auto)
        n1, n0 = float(tp[-1]), float(fp[-1])
        for c in range(criteria.size):
            setting = (n1, n0, float(wins), weights[c, 0], weights[c, 1])
            count = find_optima(criteria[c], tp, fp, setting, optima)
            vertex = choose(criteria[c], tp, fp, setting, optima[:count])
            flipped[r, c], chosen[r, c] = turned, vertex
            rates[r, c, 0], rates[r, c, 1] = tp[vertex] / n1, 1 - fp[vertex] / n0


@summing
def _share_called(scores: np.ndarray, weight: np.ndarray, threshold: float, side: float) -> float:
    called = total = 0.0
    for i in range(scores.size):
        called += weight[i] * np.float64(side * scores[i] >= side * threshold)
        total += weight[i]
    return called / total


@kernel
def rates_of_rules(
    scores: np.ndarray, sizes: tuple, weight: np.ndarray, rules: tuple, rates: np.ndarray
) -> None:
    """Write (Se, Sp) of each draw's rules under its weights. Cases stand first, then controls.

    ``rules`` are thresholds, NaN if nobody is positive, and 1 or -1 for the side that is positive.
    """
    n1, n0 = sizes
    for r, c in np.ndindex(rules[0].shape):
        threshold, side = rules[0][r, c], rules[1][r, c]
        rates[r, c, 0] = _share_called(scores[:n1], weight[r], threshold, side)
        rates[r, c, 1] = 1 - _share_called(scores[n1 : n1 + n0], weight[r, n1:], threshold, side)


@summing
def _total(weight: np.ndarray) -> float:
    total = 0  # which stays a whole number for plain rows, and so adds up fastest
    for i in range(weight.size):
        total += weight[i]
    return total


@kernel
def rates_at_splits(weight: np.ndarray, sizes: tuple, splits: np.ndarray, out: np.ndarray) -> None:
    """Do as `rates_of_rules` does, for rows in rank order that are positive before a split."""
    n1, n0 = sizes
    for r in range(len(weight)):
        cases, controls = weight[r, :n1], weight[r, n1 : n1 + n0]
        totals = float(_total(cases)), float(_total(controls))
        for c in range(splits.shape[2]):
            out[r, c, 0] = _total(cases[: splits[0, r, c]]) / totals[0]
            out[r, c, 1] = _total(controls[splits[1, r, c] :]) / totals[1]


@kernel
def shuffled_splits(
    streams: np.ndarray, scores: np.ndarray, scale: np.ndarray, urn: np.ndarray, largest: np.ndarray
) -> None:
    """Write each shuffle's largest ``scale[i]`` times the squared sum of its first i + 1 scores."""
    for r in range(largest.size):
        state = (streams[r, 0], streams[r, 1], streams[r, 2], streams[r, 3])
        for i in range(scores.size):
            urn[i] = scores[i]
        left, total, best = np.uint64(scores.size), 0.0, 0.0
        for i in range(scale.size):
            word, state = next_word(state)
            drawn = high_product(word, left)  # uniform to within left / 2**64
            left -= np.uint64(1)
            total += urn[drawn]
            urn[drawn] = urn[left]
            best = max(best, total * total * scale[i])
        largest[r] = best


@inner
def _height(x: np.ndarray, y: np.ndarray, at: float) -> float:
    """Return the top of the polyline through (x, y) at ``at``."""
    low, high = 0, x.size - 1
    if at >= x[high]:
        return float(y[high])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if x[middle] <= at else (low, middle)
    return y[low] + (float(y[high]) - y[low]) * (at - x[low]) / (float(x[high]) - x[low])


@kernel
def read_curve(x: np.ndarray, y: np.ndarray, at: np.ndarray, area: bool, out: np.ndarray) -> None:
    """Write the curve's heights at shares ``at`` of x, or its area between two such shares."""
    width, top = float(x[x.size - 1]), float(y[y.size - 1])
    if not area:
        for i in range(at.size):
            # The nudge keeps a share such as 1 - 0.9 on the vertex that it is meant to hit.
            out[i] = _height(x, y, at[i] * width * (1 + 1e-14)) / top
        return
    start, stop, total = at[0] * width, at[1] * width, 0.0
    for j in range(1, x.size):
        left, right = max(float(x[j - 1]), start), min(float(x[j]), stop)
        if right > left:
            slope = (float(y[j]) - y[j - 1]) / (float(x[j]) - x[j - 1])
            total += (right - left) * (y[j - 1] + slope * ((left + right) / 2 - x[j - 1]))
    out[0] = total / (width * top)


@kernel
def read_curves(curves: np.ndarray, auto: bool, request: tuple, out: np.ndarray) -> None:
    """Apply `read_curve` to each curve; ``request`` is (at, area, cases on the x axis)."""
    at, area, by_cases = request
    for r in range(curves.shape[1]):
        tp, fp = curves[0, r], curves[1, r]
        if auto:
            _flip_if_below_chance(tp, fp, auto)
        read_curve(tp if by_cases else fp, fp if by_cases else tp, at, area, out[r])


def swap_space(size: int) -> tuple[np.ndarray, ...]:
    """Return scratch arrays: rows and cases that leave each tie, and two running totals."""
    return np.empty((2, size, 2), np.int32), np.empty((2, size + 2))


@inner
def _extend(totals: np.ndarray, reached: tuple, rows: float, cases: float) -> tuple:
    """Add rows to a ranking; write the cases so far at each whole rank that this passes."""
    rank, found, following = reached
    while rows > 0 and following <= rank + rows + 1e-9:
        totals[following] = found + cases * (following - rank) / rows
        following += 1
    return rank + rows, found + cases, following


@kernel
def swapped_distances(
    streams: np.ndarray, rows: tuple, ties: tuple, space: tuple, distances: np.ndarray
) -> None:
    """Write Venkatraman and Begg's statistic, with each row's two ranks swapped at random.

    The n ranks are n slots. A row has an equal part in each slot of its tie, so that no order of
    the rows is ever needed. Without ties, each row fills one slot.

    ``rows`` are (tie of each row by marker, is_case). ``ties`` are (tie of each slot by marker,
    rows and cases in each tie by marker).
    """
    tie_of_row, is_case = rows
    tie_of_slot, whole = ties
    moved, totals = space
    size = is_case.size
    for r in range(distances.size):
        state = (streams[r, 0], streams[r, 1], streams[r, 2], streams[r, 3])
        moved[:] = 0
        word = np.uint64(0)
        for i in range(size):
            if i % 64 == 0:
                word, state = next_word(state)
            swapped = np.int32((word >> np.uint64(i % 64)) & np.uint64(1))
            for marker in range(2):
                moved[marker, tie_of_row[marker, i], 0] += swapped
                moved[marker, tie_of_row[marker, i], 1] += swapped * is_case[i]
        first = second = (0.0, 0.0, 1)
        for slot in range(size):
            if slot % 64 == 0:
                word, state = next_word(state)
            leading = np.int64((word >> np.uint64(slot % 64)) & np.uint64(1))
            for marker in (leading, 1 - leading):  # two rows with one rank come in random order
                tie = tie_of_slot[marker, slot]
                part = 1 / whole[marker, tie, 0]
                left, left_cases = moved[marker, tie, 0] * part, moved[marker, tie, 1] * part
                kept, kept_cases = 1 - left, whole[marker, tie, 1] * part - left_cases
                if marker == 1:
                    left, left_cases, kept, kept_cases = kept, kept_cases, left, left_cases
                first = _extend(totals[0], first, kept, kept_cases)
                second = _extend(totals[1], second, left, left_cases)
        distance = 0.0
        for rank in range(1, size):
            distance += abs(totals[0, rank] - totals[1, rank])
        distances[r] = 2 * distance

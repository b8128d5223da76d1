"""Sums, exponentials and moments, written so that the compiler can vectorise them."""

import math
from typing import Any

import numpy as np

from rocnb.kernels.runtime import as_rows, inner, kernel

BLOCK = 512  # subjects at a time, so that every pass over them stays in the nearest cache
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2**52  # adding it leaves a double's nearest integer in the low bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


def summing(function: Any) -> Any:
    """Let a kernel, or else a new inner function, take its sums in any fixed order."""
    compiled = function if hasattr(function, "py_func") else inner(function)
    compiled.targetoptions["fastmath"] = {"reassoc", "contract"}
    return compiled


@summing
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Return the sum of products, over the length of ``first``."""
    total = 0.0
    for i in range(first.size):
        total += first[i] * second[i]
    return total


@inner
def add_terms(matrix: np.ndarray, coefficients: np.ndarray, start: int, out: np.ndarray) -> None:
    """Add each row times its coefficient to ``out``, for the subjects from ``start`` on."""
    for term in range(coefficients.size):
        values, coefficient = matrix[term, start:], coefficients[term]
        for i in range(out.size):
            out[i] += coefficient * values[i]


@summing
def _four_dots(four: np.ndarray, values: np.ndarray) -> tuple[float, float, float, float]:
    """Return `dot` with each of four rows, for one reading of the values."""
    a = b = c = d = 0.0
    for i in range(values.size):
        a, b = a + four[0, i] * values[i], b + four[1, i] * values[i]
        c, d = c + four[2, i] * values[i], d + four[3, i] * values[i]
    return a, b, c, d


@inner
def add_products(
    matrix: np.ndarray, start: int, weight: np.ndarray, spare: np.ndarray, sums: np.ndarray
) -> None:
    """Add the weighted products of each two rows, from column ``start`` on, to a lower triangle."""
    for first in range(0, sums.shape[0], 4):
        rows = min(4, sums.shape[0] - first)
        for row in range(rows):
            values, weighted = matrix[first + row, start:], spare[row]
            for i in range(weight.size):
                weighted[i] = weight[i] * values[i]
        for other in range(first + rows):
            products = _four_dots(spare, matrix[other, start : start + weight.size])
            for row in range(max(other - first, 0), rows):
                sums[first + row, other] += products[row]


@kernel
def _sum_products(
    matrices: np.ndarray, weight: np.ndarray, spare: np.ndarray, sums: np.ndarray
) -> None:
    for m in range(matrices.shape[0]):
        for start in range(0, weight.shape[1], BLOCK):
            block = weight[m % weight.shape[0], start : start + BLOCK]
            add_products(matrices[m], start, block, spare, sums[m])
        for row in range(sums.shape[1]):
            for other in range(row):
                sums[m, other, row] = sums[m, row, other]


def cross_products(matrix: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return X W X' for a matrix X with a row per term, or for each of a stack of them."""
    sums = np.zeros((math.prod(matrix.shape[:-2]), *matrix.shape[-2:-1] * 2))
    matrices = as_rows(matrix).reshape(len(sums), *matrix.shape[-2:])
    _sum_products(matrices, as_rows(weight), np.zeros((4, BLOCK)), sums)
    return sums.reshape(*matrix.shape[:-1], sums.shape[-1])


@inner
def gather(values: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    """Write values in another order. In a loop of their own, the waits for memory overlap."""
    for i in range(order.size):
        out[i] = values[order[i]]


@inner
def exponentiate(values: np.ndarray) -> None:
    """Replace each value by its exponential, taking those beyond 600 either way as 600.

    The library's ``exp`` is a call per value, which would be most of a logistic fit's time.
    """
    for i in range(values.size):
        value = min(max(values[i], -600.0), 600.0)
        rounded = value * (1 / math.log(2)) + _ROUNDER
        halvings = rounded - _ROUNDER
        rest = value - halvings * _LN2_HIGH - halvings * _LN2_LOW
        series = 0.0
        for coefficient in _TAYLOR:
            series = series * rest + coefficient
        bits = np.float64(series).view(np.int64) + (np.float64(rounded).view(np.int64) << 52)
        values[i] = np.int64(bits).view(np.float64)


@kernel
def write_residuals(
    values: np.ndarray, terms: np.ndarray, line: tuple, rounding: tuple, out: np.ndarray
) -> None:
    """Write what (intercept, slopes) leave, rounded to (a scale, its parts). Like rows tie."""
    (intercept, slopes), (scale, parts) = line, rounding
    for i in range(out.size):
        out[i] = intercept - values[i]
    add_terms(terms, slopes, 0, out)
    for i in range(out.size):
        out[i] = np.rint(-out[i] / scale * parts) / parts * scale


@kernel
def write_splines(values: np.ndarray, knots: np.ndarray, terms: np.ndarray) -> None:
    """Write the non-linear terms of a restricted cubic spline of each row. NaN stays NaN."""
    last, before = knots[-1], knots[-2]
    span = last - knots[0]
    for row, term in np.ndindex(terms.shape[:2]):
        knot, out, x = knots[term], terms[row, term], values[row]
        share, unit = (last - knot) / (last - before), 1 / span
        for i in range(x.size):
            cube = (max(x[i] - knot, 0.0) * unit) ** 3
            cube -= share * (max(x[i] - before, 0.0) * unit) ** 3
            out[i] = span * (cube + (share - 1) * (max(x[i] - last, 0.0) * unit) ** 3)


@kernel
def look_up(table: np.ndarray, shares: np.ndarray, order: np.ndarray, terms: np.ndarray) -> None:
    """Write as columns, in ``order``, the rows that lie such shares of the way down a table."""
    last, width = table.shape[0] - 1, table.shape[1]
    for m in range(shares.shape[0]):
        own, out = shares[m], terms[m * width : (m + 1) * width]
        for i in range(order.size):
            place = np.uint32(np.rint(own[np.uint64(order[i])] * last))
            for row in range(width):
                out[row, i] = table[place, row]


@summing
def _central_sums(values: np.ndarray, weight: np.ndarray) -> tuple[float, float, float]:
    """Return the weight, and the sums of squared and of cubed deviations, leaving out NaN."""
    total = first = 0.0
    for i in range(values.size):
        present = values[i] == values[i]
        total += weight[i] if present else 0.0
        first += weight[i] * values[i] if present else 0.0
    mean, second, third = first / total if total else 0.0, 0.0, 0.0
    for i in range(values.size):
        deviation = values[i] - mean if values[i] == values[i] else 0.0
        second += weight[i] * deviation**2
        third += weight[i] * deviation**3
    return total, second, third


@kernel
def pooled_skewness(
    markers: np.ndarray, wanted: np.ndarray, weight: np.ndarray, split: int, out: np.ndarray
) -> None:
    """Write each wanted marker's skewness about two means: before ``split``, and from it on."""
    for place, marker in enumerate(wanted):
        before = _central_sums(markers[marker, :split], weight)
        after = _central_sums(markers[marker, split:], weight[split:])
        total, second, third = before[0] + after[0], before[1] + after[1], before[2] + after[2]
        out[place] = third / total / (second / total) ** 1.5

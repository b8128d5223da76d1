"""Transformations of a marker: logarithms, restricted cubic splines and normal scores."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rocnb.kernels.arithmetic import pooled_skewness, write_splines
from rocnb.kernels.ranking import levels_of, share_above
from rocnb.kernels.runtime import as_rows, read_only

CLEARLY_SKEWED = 1.0
_MOST_LEFT = 0.75  # the share of the skewness that a helpful logarithm may leave, either way
# By the number of knots, the share of the values outside each outer knot (Harrell's choice).
_TAILS = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


@dataclass(frozen=True)
class Logarithms:
    """The logarithms of the markers at ``positions``, with ``zero`` in place of their zeros."""

    positions: np.ndarray
    values: np.ndarray
    zero: np.ndarray

    def helpful(self, raw: np.ndarray, weight: np.ndarray, split: int = 0) -> np.ndarray:
        """Return those of these markers that are clearly skewed, and less so as logarithms.

        The subjects before ``split`` and those after it each have their own mean. One without
        weight plays no part, which is how a training fold decides.
        """
        before = _skewness(raw, self.positions, weight, split)
        skewed = np.flatnonzero(before > CLEARLY_SKEWED)
        after = _skewness(self.values, skewed, weight, split)
        return skewed[np.abs(after) < _MOST_LEFT * before[skewed]]


def _skewness(values: np.ndarray, wanted: np.ndarray, weight: np.ndarray, split: int) -> np.ndarray:
    skewness = np.empty(wanted.size)
    if wanted.size:
        pooled_skewness(read_only(values), read_only(wanted), read_only(weight), split, skewness)
    return skewness


def take_logarithms(values: np.ndarray, allowed: np.ndarray) -> Logarithms:
    """Take logarithms of the allowed markers (rows) that vary and are never negative.

    A zero counts as about half of the marker's smallest positive value.
    """
    positions = np.flatnonzero(allowed)
    if positions.size:
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        positions = np.flatnonzero(allowed & (low >= 0) & (high > low))
    chosen = values[positions]
    smallest = chosen.min(axis=1, initial=np.inf, where=chosen > 0)
    zero = np.array([float(f"{value / 2:.2g}") or value for value in smallest.tolist()])
    np.copyto(chosen, zero[:, None], where=chosen == 0)
    return Logarithms(positions, np.log(chosen, out=chosen), zero)


def knot_shares(number: int) -> np.ndarray:
    """Return the share of the values that lies below each of 3 to 7 knots."""
    return np.linspace(_TAILS[number], 1 - _TAILS[number], number)


def place_knots(values: np.ndarray, number: int) -> tuple[float, ...]:
    """Return up to ``number`` different knots, or none if the values allow no curve."""
    knots = np.unique(values)
    if knots.size > number:
        usual = np.unique(np.quantile(values, knot_shares(number)))
        # Where many values are tied, the distinct ones are spread over instead.
        knots = usual if usual.size == number else np.quantile(knots, knot_shares(number))
    return tuple(knots.tolist()) if knots.size > 2 else ()


def spline_terms(values: np.ndarray, knots: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """Return the non-linear terms of a restricted cubic spline: a row for each knot but two.

    They are scaled as in Harrell's ``rcs``.

    Examples
    --------
    >>> spline_terms(np.array([0.0, 1.0, 2.0, 3.0]), (0, 1, 2)).tolist()
    [[0.0, 0.25, 1.5, 3.0]]
    """
    rows = as_rows(values)
    terms = np.empty((len(rows), len(knots) - 2, rows.shape[1]))
    write_splines(rows, np.array(knots, float), terms)
    return terms.reshape(*values.shape[:-1], *terms.shape[1:])


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Replace each value by the normal quantile of its mid-rank in its row, and NaN by 0."""
    return -special.ndtri(share_above(levels_of(values), np.ones(values.shape[-1])))

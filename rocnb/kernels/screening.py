"""Rank many markers of the same subjects, one after another."""

import numpy as np

from rocnb.kernels.ranking import curve_moments, rank_into
from rocnb.kernels.runtime import kernel


@kernel
def screen_markers(markers: np.ndarray, is_case: np.ndarray, space: tuple, out: np.ndarray) -> None:
    """For each row of ``markers`` write: cases, controls, doubled wins, variance, tie term."""
    for m in range(markers.shape[0]):
        size, n1, n0, wins = rank_into(markers[m], is_case, np.nan, np.inf, space)
        variance, ties = curve_moments(space[1][0][: size + 1], space[1][1][: size + 1], wins)
        out[m, 0], out[m, 1], out[m, 2], out[m, 3], out[m, 4] = n1, n0, wins, variance, ties

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rocnb
from rocnb.kernels.ranking import descending_order, levels_of, rank, share_above

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "two_peaks": lambda rng, n: rng.normal(size=n) + 100 * rng.integers(0, 3, n),
    "ties": lambda rng, n: rng.integers(0, 7, n).astype(float),
    "constant": lambda rng, n: np.full(n, 3.0),
    "ascending": lambda rng, n: np.sort(rng.normal(size=n).round(3)),
    "descending": lambda rng, n: -np.arange(n, dtype=float),
    "sorted_with_gaps": lambda rng, n: np.sort(
        rng.choice([-np.inf, -0.0, 0, 1, np.inf, np.nan], n)
    ),
    "nearly_sorted": lambda rng, n: np.r_[np.arange(n - 1.0), n // 2],
    "outliers": lambda rng, n: np.r_[
        np.inf, -np.inf, 1e308, -1e308, np.nan, rng.normal(size=n - 5)
    ],
    "evalues": lambda rng, n: 10 ** (-330 * rng.random(n)),
    "neighbours": lambda rng, n: 1 + rng.integers(0, 900, n) * 2.0**-52,
    "any_bits": lambda rng, n: rng.integers(0, 2**64, n, np.uint64).view(float),
    "zeros": lambda rng, n: rng.choice([0.0, -0.0, 5e-324, np.nan], n),
}


@pytest.mark.parametrize("n", [30, 700, 40_000, 210_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_ranking_agrees_with_numpy_and_scipy(shape, n):
    rng = np.random.default_rng(n)
    x, y = SHAPES[shape](rng, n), rng.random(n) < 0.4
    values, (tp, fp), _ = rank(x, y)
    present = ~np.isnan(x)
    cases, controls = np.sort(x[y & present]), np.sort(x[~y & present])
    assert np.array_equal(values, np.unique(x[present])[::-1])
    assert np.array_equal(tp[1:], cases.size - cases.searchsorted(values))
    assert np.array_equal(fp[1:], controls.size - controls.searchsorted(values))
    wins = stats.rankdata(x[present])[y[present]].sum() - cases.size * (cases.size + 1) / 2
    assert rocnb.auc(y, x) == wins / (cases.size * controls.size)


@pytest.mark.parametrize("n", [30, 700, 8192, 8193, 120_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_stay_with_their_values_in_a_sort(shape, n):
    x = SHAPES[shape](np.random.default_rng(n), n)
    present = np.flatnonzero(~np.isnan(x))
    values, order = descending_order(x)
    assert np.array_equal(values, np.sort(x[present])[::-1]) and np.array_equal(values, x[order])
    assert np.array_equal(np.sort(order), present)
    expected = np.full(n, n)
    expected[present] = stats.rankdata(-x[present], "dense") - 1
    assert np.array_equal(levels_of(np.array([x, x[::-1]])), [expected, expected[::-1]])


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(1, 4), st.booleans()), max_size=12))
def test_shares_above_count_pairs(rows):
    x, weight, is_case = np.array([*rows, (0, 1, True), (1, 2, False)], float).T
    is_case, levels = is_case > 0, levels_of(x)
    pairs = weight * ((x > x[:, None]) + (x == x[:, None]) / 2)
    other = is_case != is_case[:, None]
    assert share_above(levels, weight) == pytest.approx(pairs.sum(axis=1) / weight.sum())
    assert share_above(levels, weight, is_case) == pytest.approx(
        (pairs * other).sum(axis=1) / (other @ weight)
    )


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("shape", SHAPES)
def test_paired_variance_agrees_with_midranks(shape, direction):
    rng = np.random.default_rng(1)
    x, y, other = SHAPES[shape](rng, 50_000), rng.random(50_000) < 0.2, rng.normal(size=50_000)
    result = rocnb.compare(rocnb.roc(y, x, direction=direction), rocnb.roc(y, other))
    keep = ~np.isnan(x)
    both, y = np.array([x if direction == "higher" else -x, other])[:, keep], y[keep]
    variance = 0
    for group in (y, ~y):
        beaten = stats.rankdata(both, axis=1)[:, group] - stats.rankdata(both[:, group], axis=1)
        variance += np.var((beaten[0] - beaten[1]) / (~group).sum(), ddof=1) / group.sum()
    assert result.se**2 == pytest.approx(variance, rel=1e-9, abs=0)

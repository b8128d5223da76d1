import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import rocnb
from rocnb.criteria import CRITERIA
from rocnb.kernels.draws import draw_among, next_word
from rocnb.kernels.resampling import shuffled_splits
from rocnb.stats.core import bootstrap
from rocnb.stats.core.resampler import start_streams
from rocnb.stats.cutpoints.criteria import Criterion
from tests.support import exact_auc, exact_optima, sample


@numba.njit
def first_words(seed):
    state, words = (seed[0], seed[1], seed[2], seed[3]), np.empty(4, np.uint64)
    for i in range(4):
        words[i], state = next_word(state)
    return words


@numba.njit
def draws(seed, cases, controls):
    state = draw_among((seed[0], seed[1], seed[2], seed[3]), cases, cases.size)
    draw_among(state, controls, controls.size)


def drawn(seed, n1, n0):
    times = np.empty(n1, np.uint8), np.empty(n0, np.uint8)
    draws(seed, *times)
    return times


def test_generator_gives_the_published_xoshiro256plusplus_sequence():
    words = first_words(np.array([1, 2, 3, 4], np.uint64)).tolist()
    assert words == [41943041, 58720359, 3588806011781223, 3591011842654386]


@pytest.mark.parametrize("n", [3, 50, 40_001])
def test_draws_are_multinomial(n):
    times = np.array(
        [drawn(seed, n, 2)[0] for seed in start_streams(600_000 // n + 5 if n > 9 else 9000, 1)]
    )
    assert (times.sum(axis=1) == n).all()
    assert stats.chisquare(times.sum(axis=0)).pvalue > 0.001
    for k in range(3):
        assert (times == k).mean() == pytest.approx(stats.binom.pmf(k, n, 1 / n), abs=0.01)


@pytest.mark.parametrize("wanted", [2, 4])
def test_shuffles_are_uniform(wanted):
    subsets, scale = np.empty(6000), np.eye(wanted)[-1]  # a sum of powers of two names its terms
    shuffled_splits(start_streams(6000, 2), 2.0 ** np.arange(6), scale, np.empty(6), subsets)
    patterns, counts = np.unique(subsets, return_counts=True)
    assert [int(pattern**0.5).bit_count() for pattern in patterns] == [wanted] * 15
    assert stats.chisquare(counts).pvalue > 0.001


scores = st.lists(st.integers(0, 25), min_size=2, max_size=25)


@settings(max_examples=40)
@given(scores, scores, st.sampled_from(["higher", "lower", "auto"]))
def test_each_resample_equals_brute_force_on_the_rows_it_drew(cases, controls, direction):
    curve = rocnb.roc(*sample(cases, controls), direction=direction)
    criteria = [Criterion(one, minimum=0.8, cost_fn=2, prevalence="sample") for one in CRITERIA]
    seeds = start_streams(3, 0)
    got = bootstrap.resample_cutpoints(curve.counts, criteria, seeds)
    aucs = bootstrap.resample_auc(curve.counts, seeds)
    reading = bootstrap.partial_range((0.6, 0.9), None)
    partial = reading.resampled(curve.counts, seeds)
    sign = 1 if curve.direction == "higher" else -1
    groups = [np.sort(sign * np.array(group))[::-1] for group in (cases, controls)]
    for r, seed in enumerate(seeds):
        times = drawn(seed, len(cases), len(controls))
        inside = [np.repeat(group, t) for group, t in zip(groups, times, strict=True)]
        turn = -1 if direction == "auto" and exact_auc(*inside) < 0.5 else 1
        inside = [turn * group for group in inside]
        left = [turn * group[t == 0] for group, t in zip(groups, times, strict=True)]
        assert aucs[r] == pytest.approx(float(exact_auc(*inside)))
        assert partial[r, 0] == pytest.approx(
            rocnb.roc(*sample(*inside)).partial_auc(specificity=(0.6, 0.9))
        )
        for c, method in enumerate(CRITERIA):
            _, table = exact_optima(*inside, method, minimum=0.8, cost_fn=2)
            threshold = np.r_[np.inf, np.sort(np.concatenate(inside))[::-1]][sum(table)]
            assert got.thresholds[r, c] == sign * turn * threshold
            hits = left[0] >= threshold, left[1] < threshold
            expected = [group.mean() if group.size else np.nan for group in hits]
            np.testing.assert_allclose(got.out_of_bag[r, c], expected, atol=1e-12)


def test_a_seed_gives_the_same_result_on_any_number_of_threads():
    script = """
import rocnb
d = rocnb.load_dataset("nhanes_diabetes")
curve = rocnb.roc("diabetes", "waist", data=d, direction="auto")
print(curve.cutpoints(rng=3).to_csv(), curve.auc_ci(method="bootstrap", rng=3))
print(curve.min_p_test(rng=3), rocnb.combine("diabetes", ["age", "bmi"], data=d, rng=3).cv_auc)
added = rocnb.added_value("diabetes", base="age", added="bmi", data=d, n_boot=40, rng=3)
print(added.figures.to_csv())
"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_NUM_THREADS": threads}
        )
        for threads in ("1", "5")
    }
    assert len(outputs) == 1

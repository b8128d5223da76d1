import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import special

from rocnb.stats.core.models import fit_logistic
from rocnb.stats.risks.measures import Cutoffs, FixedRisks, RefittedRisks
from rocnb.stats.risks.reclassification import Categories
from tests.support import pair_scores

CUTS, THRESHOLDS = (0.2, 0.5), np.array([0.5, 0.1, 0.95, 0.2])
CUTOFFS = Cutoffs(Categories(CUTS), THRESHOLDS)


def check(source, times, is_case, risks):
    """Compare the kernel's figures with those of the rows, each repeated ``times``."""
    sums = CUTOFFS.empty_sums(1)
    source.summing(CUTOFFS)(times[None].astype(float), sums)
    found = {name: values[0] for name, values in CUTOFFS.figures(sums, None).items()}
    ill, risks = is_case.repeat(times), risks.repeat(times, axis=1)
    for name, risk in zip(("old", "new"), risks, strict=True):
        assert found[f"auc_{name}"] == pytest.approx(pair_scores(risk[ill], risk[~ill]).mean())
        assert found[f"brier_{name}"] == pytest.approx(np.mean((risk - ill) ** 2), abs=1e-5)
        benefit = [np.mean((risk >= t) * np.where(ill, 1, -t / (1 - t))) for t in THRESHOLDS]
        assert found[f"benefit_{name}"] == pytest.approx(benefit)
    moves = np.sign(np.digitize(risks[1], CUTS) - np.digitize(risks[0], CUTS))
    assert found["nri"] == pytest.approx(moves[ill].mean() - moves[~ill].mean())


@given(st.integers(0, 10**6), st.integers(1, 20), st.integers(1, 20))
def test_fixed_risks_equal_repeating_the_rows(seed, n1, n0):
    rng = np.random.default_rng(seed)
    risks, times = rng.choice([0, 0.1, 0.2, 0.3, 0.5, 1], (2, n1 + n0)), rng.poisson(1, n1 + n0)
    times[[0, -1]] += 1
    check(FixedRisks(risks, n1), times, np.arange(n1 + n0) < n1, risks)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(200, 1500))
@example(seed=1, size=17_000)  # where the second step reuses the information
def test_a_refit_equals_statsmodels_on_the_repeated_rows(seed, size):
    rng = np.random.default_rng(seed)
    is_case, times = np.arange(size) < size // 3, rng.poisson(1, size)
    matrix = np.array([np.ones(size), *(rng.normal(size=(2, size)) + is_case / 2)])
    matrix[1] = matrix[1].round()  # so that the old risks tie
    starts = tuple(fit_logistic(matrix[:k], size // 3).coefficients for k in (2, 3))
    fits = (
        sm.Logit(is_case.repeat(times), matrix[:k].repeat(times, axis=1).T).fit(disp=0)
        for k in (2, 3)
    )
    risks = np.array([special.expit(fit.params @ matrix[: fit.params.size]) for fit in fits])
    check(RefittedRisks(matrix, size // 3, starts, None), times, is_case, risks)


def test_newtons_method_recovers_from_a_wild_start():
    rng = np.random.default_rng(0)
    is_case = np.arange(200) < 80
    matrix = np.array([np.ones(200), rng.normal(size=200) + is_case])
    fit = fit_logistic(matrix, 80, start=np.array([3.0, -8.0]))
    assert fit.converged
    assert fit.coefficients == pytest.approx(sm.Logit(is_case, matrix.T).fit(disp=0).params)

"""A cohort's methods apply every correction, judged against simulated truths."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import rocnb
from tests.support import SHARED, model_records


def noise(seed, markers=12, cases=25, controls=50):
    values = np.random.default_rng(seed).normal(size=(cases + controls, markers))
    return pd.DataFrame(values).add_prefix("m").assign(ill=np.arange(len(values)) < cases)


def test_the_best_of_a_few_noise_markers_is_not_flattered():
    best = pd.DataFrame(
        rocnb.cohort(noise(seed), outcome="ill")
        .cutpoints(others=(), n_boot=100, rng=seed)
        .to_frame()
        .iloc[0]
        for seed in range(30)
    )
    assert best["auc"].mean() > 0.6
    assert best["validated_auc"].mean() == pytest.approx(0.5, abs=0.04)
    corrected = best["corrected_sensitivity"] + best["corrected_specificity"]
    assert corrected.mean() == pytest.approx(1, abs=0.06)
    assert (best["validated_auc_low"] > 0.5).sum() <= 3


def test_the_best_of_a_few_is_validated_for_stages_too():
    best = [
        rocnb.cohort(
            noise(seed, 10, 0, 90).assign(ill=np.arange(90) % 3), outcome="ill", classes=[0, 1, 2]
        ).stages(n_boot=50, rng=seed)[0]
        for seed in range(20)
    ]
    assert np.mean([one.auc for one in best]) > 0.57
    assert np.mean([one.validated_auc for one in best]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([sum(one.cutpoints.corrected) for one in best]) == pytest.approx(1, abs=0.1)


def selectively_measured(n=4000):
    """Return a table in which b is worse than a, but is missing where it would be wrong."""
    rng = np.random.default_rng(1)
    ill, shared = rng.random(n) < 0.4, rng.normal(size=n)
    a, b = shared + 1.19 * ill, 0.6 * shared + 0.8 * rng.normal(size=n) + 0.95 * ill
    lacks = rng.random(n) < special.expit(1.6 * (a - 0.5) * (1 - 2 * ill) - 0.5)
    return pd.DataFrame({"ill": ill, "a": a, "b": b}), lacks


@pytest.mark.parametrize("edges", [None, [0.5], [-0.5, 0.2, 0.8, 1.5]])
def test_imputation_recovers_the_auc_of_a_selectively_measured_marker(edges):
    data, lacks = selectively_measured()
    data["b"] = data["b"] if edges is None else np.digitize(data["b"], edges)
    truth = rocnb.auc("ill", "b", data=data)
    cohort = rocnb.cohort(data.assign(b=data["b"].mask(lacks)), outcome="ill")
    imputed = cohort.imputed(rng=1).to_frame()
    assert cohort.curve("b").auc > truth + 0.05
    assert list(imputed.index) == ["b"]
    assert imputed.loc["b", "auc"] == pytest.approx(truth, abs=0.015)
    assert imputed.loc["b", "auc_low"] < truth < imputed.loc["b", "auc_high"]


def test_a_marker_leads_only_if_it_leads_among_those_with_both():
    data, lacks = selectively_measured()
    cohort = rocnb.cohort(data.assign(b=data["b"].mask(lacks)), outcome="ill")
    assert cohort.curve("b").auc > cohort.curve("a").auc
    assert list(cohort.cutpoints(n_boot=20, rng=1).to_frame().index) == ["a", "b"]


def test_panels_fill_gaps_rather_than_lose_a_tenth_of_a_group():
    data = noise(1, 8, 100, 100)
    holes = np.random.default_rng(2).random((200, 8)) < 0.25
    data.iloc[:, :8] = data.iloc[:, :8].mask(holes)
    panel = rocnb.cohort(data, outcome="ill").panels(rng=1).panels["logistic"]
    assert panel.curve.n_cases + panel.curve.n_controls == 200 > 5 * (~holes.any(axis=1)).sum()


def test_a_marker_that_only_follows_a_curve_in_the_base_adds_nothing():
    found = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        age = rng.uniform(30, 85, 500)
        rise = np.maximum(age - 60, 0) / 8
        ill = rng.random(500) < special.expit(rise - 1.8)
        data = pd.DataFrame({"ill": ill, "age": age, "m": rise + rng.normal(0, 0.7, 500)})
        straight = rocnb.nested_test("ill", base="age", added="m", data=data)
        found.append(
            [straight.p_value, rocnb.cohort(data, outcome="ill", base="age").nested_test().p_value]
        )
    straight, curved = (np.array(found) < 0.05).mean(axis=0)
    assert straight > 0.5 and curved <= 0.125


@pytest.mark.parametrize("record", model_records("spline_nested"), ids=lambda record: record["id"])
def test_splines_and_the_score_test_match_r(record):
    given, data = record["inputs"], pd.read_csv(SHARED / record["data"])
    test = rocnb.nested_test(
        given["outcome"], base="age", added=given["marker"], data=data, splines=True, test="score"
    )
    assert test.knots["age"] == pytest.approx(given["knots"])
    assert {"lr_chi2": test.lr_chi2, "score_chi2": test.chi2} == pytest.approx(
        record["expected"], rel=1e-5
    )


def test_weights_that_are_all_one_change_no_clustered_test():
    data = noise(1, 2, 80, 80).assign(patient=np.arange(160) // 4, w=1.0)
    plain, weighted = (
        rocnb.nested_test("ill", base="m0", added="m1", data=data, cluster="patient", **more).chi2
        for more in ({}, {"weight": "w"})
    )
    assert plain == weighted


@given(
    st.integers(0, 10**6),
    st.integers(2, 12),
    st.sampled_from(["envelope", "delong", "logit", "score", "bootstrap"]),
    st.booleans(),
)
def test_a_p_value_never_contradicts_its_interval(seed, cases, ci, weighted):
    rng = np.random.default_rng(seed)
    ill = np.arange(40) < cases
    weight = rng.uniform(0.5, 2, 40) if weighted else None
    curve = rocnb.roc(ill, rng.normal(0.7 * ill), weight=weight, ci=ci, direction="auto")
    low, high = curve.auc_ci()
    assert (curve.p_value < 0.05) != (low <= 0.5 <= high)


@pytest.mark.parametrize("share", [0.5, 0.8, 0.97])
def test_one_dominant_cluster_proves_no_difference(share):
    cluster = np.r_[np.zeros(int(60 * share / (1 - share)), int), 1 + np.arange(60) // 2]
    ill, rng, significant = np.arange(cluster.size) % 2, np.random.default_rng(1), 0
    for _ in range(100):
        effects = rng.normal(0.7, 0.5, (2, 31))[:, cluster]
        a, b = (rocnb.roc(ill, rng.normal(ill * own), cluster=cluster) for own in effects)
        significant += rocnb.compare(a, b).p_value < 0.05
    assert significant <= 7


def test_five_cases_prove_no_difference_between_equal_markers():
    tests = [rocnb.cohort(noise(seed, 2, 5, 80), outcome="ill").comparison() for seed in range(300)]
    assert np.mean([test.pairs["p_value"].item() < 0.05 for test in tests]) < 0.075


@given(st.floats(0, 12), st.integers(0, 100))
def test_ratios_have_intervals_whatever_the_weights(power, seed):
    data = noise(seed, 1, 20, 20).assign(w=np.r_[np.ones(39), 10**power])
    cut = rocnb.roc("ill", "m0", data=data, weight="w", direction="auto").cutpoint()
    for ratio in (cut.lr_positive, cut.lr_negative, cut.odds_ratio):
        assert np.isnan(ratio) or ratio.low <= ratio <= ratio.high


def test_confident_errors_count_against_calibration():
    rng = np.random.default_rng(1)
    risk = rng.uniform(0.05, 0.95, 2000)
    ill, bold = rng.random(2000) < risk, np.where(np.abs(risk - 0.5) > 0.3, risk.round(), risk)
    slopes = rocnb.compare_risks(ill, risk, bold, n_boot=2, rng=1).calibration
    assert slopes["old"].slope == pytest.approx(1, abs=0.15) and slopes["new"].slope < 0.5


def test_validation_allows_for_chance_in_both_cohorts_and_sees_a_change_of_units():
    def cohort(n, rng):
        ill = np.arange(n) % 3 == 0
        return pd.DataFrame(
            {"ill": ill, "x": np.exp(1.2 * rng.normal(ill)), "age": rng.uniform(30, 80, n)}
        )

    alarms, rng = 0, np.random.default_rng(1)
    for _ in range(40):
        rule = rocnb.roc("ill", "x", data=cohort(150, rng)).cutpoint().freeze(n_boot=100)
        result = rocnb.validate(rule, new := cohort(900, rng))
        alarms += bool(result.outside) or result.shifts["moved"].any()
        assert rocnb.validate(rule, new.assign(x=new["x"] / 1000)).shifts["moved"].all()
    assert alarms <= 5
    adjusted = (
        rocnb.roc("ill", "x", data=cohort(150, rng), adjust="age").cutpoint().freeze(n_boot=20)
    )
    in_months = rocnb.validate(adjusted, new.assign(age=12 * new["age"]))
    assert [note for note in in_months.notes if note.code == "shifted" and "age" in note]


def test_a_panel_is_the_same_whichever_others_are_fitted():
    cohort = rocnb.cohort("wdbc")
    every, some = cohort.panels(rng=1).record(), cohort.panels(also="logistic", rng=1).record()
    assert some == {name: every[name] for name in ("forward selection", "logistic")}
    with pytest.raises(rocnb.InputError, match="su_liu, logistic"):
        cohort.panels(also=["ridge"])


def test_the_cross_validated_nri_is_the_one_to_report():
    result = rocnb.cohort("nhanes_diabetes", base="age").added_value(n_boot=20, rng=1)
    assert result.cv_nri == result.figures.loc["nri", "cross_validated"] != result.nri

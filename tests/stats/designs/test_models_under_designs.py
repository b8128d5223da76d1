import json
from functools import partial

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from statsmodels.duration.survfunc import SurvfuncRight

import rocnb
from rocnb.columns.design import Design
from rocnb.stats.core.resampler import stratified_folds
from rocnb.stats.core.sample import Sample
from tests.support import SHARED, needs_shared, pair_scores

MARKERS = ["a", "b", "c"]
DESIGNS = {
    "cluster": {"cluster": "patient"},
    "survey": {"weight": "w", "strata": "region", "cluster": "patient"},
    "count": {"count": "n"},
    "time": {"time": "days", "horizon": 60, "censoring": "marginal"},
    "all": {
        "time": "days",
        "horizon": 60,
        "censoring": "marginal",
        "weight": "w",
        "cluster": "patient",
        "count": "n",
    },
}


def simulate(seed, size=180):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(size, 3)).round(2), columns=MARKERS)
    event = rng.exponential(90 * np.exp(-data["a"] - data["b"] / 2))
    leaving = rng.exponential(150, size)
    return data.assign(
        ill=(event <= leaving) * 1,
        days=np.ceil(np.minimum(event, leaving)),
        patient=[f"secret{row // 3}" for row in range(size)],
        region=np.arange(size) // 30,
        w=rng.uniform(1, 10, size),
        n=rng.integers(0, 4, size),
        old=1 / (1 + np.exp(-data["a"])),
        new=1 / (1 + np.exp(-data["a"] - data["b"] / 2)),
    )


@pytest.fixture(scope="module")
def data():
    return simulate(1)


def analyse(data, **design):
    common = {"data": data, **design}
    resampling = {"n_boot": 20, "rng": 1, "prevalence": "sample"}
    panels = rocnb.fit_panels("ill", MARKERS, rng=1, **common)
    return {
        "screen": rocnb.screen("ill", MARKERS, **common),
        "panels": panels.to_frame().drop(columns="rule"),
        "weights": panels.panels["logistic"].to_frame(),
        "ranking": rocnb.validate_ranking("ill", MARKERS, rng=1, **common).to_frame(),
        "added": rocnb.added_value("ill", base="a", added="b", **resampling, **common).figures,
        "given": rocnb.compare_risks("ill", "old", "new", **resampling, **common).decision_curve,
        "nri": rocnb.nri("ill", "old", "new", continuous=True, **common).to_frame(),
    }


def assert_same(found, expected):
    for name, frame in expected.items():
        pd.testing.assert_frame_equal(found[name], frame, check_dtype=False, obj=name, rtol=1e-7)


@settings(max_examples=2)
@given(st.integers(0, 1000))
def test_counts_equal_repeating_the_rows(seed):
    data = simulate(seed, 60)
    repeated = data.loc[data.index.repeat(data["n"])].reset_index(drop=True)
    assert_same(analyse(data, count="n"), analyse(repeated))


def test_a_cluster_whose_counts_are_zero_is_no_sampling_unit(data):
    counted = data.assign(n=data["n"] * (data.index >= 30))
    repeated = counted.loc[counted.index.repeat(counted["n"])].reset_index(drop=True)
    a = rocnb.roc("ill", "a", data=counted, count="n", **DESIGNS["survey"])
    b = rocnb.roc("ill", "a", data=repeated, **DESIGNS["survey"])
    assert (a.se, *a.auc_ci(), a.n_clusters) == pytest.approx((b.se, *b.auc_ci(), b.n_clusters))


def test_clusters_of_one_row_are_plain_rows(data):
    assert_same(analyse(data, cluster=np.arange(len(data))), analyse(data))


def test_follow_up_without_censoring_gives_the_binary_estimates(data):
    followed = analyse(data.assign(ill=1), time="days", horizon=60)
    binary = analyse(data.assign(ill=data["days"] <= 60))
    for name, column in (("panels", "cv_auc"), ("added", "cross_validated"), ("nri", "estimate")):
        np.testing.assert_allclose(followed[name][column], binary[name][column])


@pytest.mark.parametrize("design", [*DESIGNS.values(), {"adjust": ["c"]}], ids=[*DESIGNS, "adjust"])
def test_a_screen_has_the_figures_of_each_curve(data, design):
    gappy = data.assign(b=data["b"].mask(data.index % 7 == 0))
    table = rocnb.screen("ill", ["a", "b"], data=gappy, **design)
    for name, row in table.iterrows():
        curve = rocnb.roc("ill", name, data=gappy, direction="auto", **design)
        own = [curve.auc, *curve.auc_ci(), curve.p_value, curve.n_cases, curve.n_controls]
        columns = ["score", "low", "high", "p_value", "n_cases", "n_controls"]
        assert row[columns].tolist() == pytest.approx(own)
        if "adjust" not in design:
            assert row["binormal_score"] == pytest.approx(curve.binormal().auc)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=list(DESIGNS))
def test_a_panel_validates_as_it_was_developed_and_names_no_cluster(data, design):
    panel = rocnb.select_markers("ill", MARKERS, data=data, repeats=2, rng=1, **design)
    again = rocnb.validate(panel.freeze(), data)
    assert again.accuracy.rates == pytest.approx(panel.cutpoint.rates)
    assert panel.cv_auc.low < panel.cv_auc < panel.cv_auc.high
    added = rocnb.added_value("ill", base="a", added="b", data=data, n_boot=20, rng=1, **design)
    assert np.isfinite(added.figures).all(axis=None) and added.p_value < 0.2
    results = panel, again, again.rule, added
    assert not any("secret" in f"{result!r} {result.record()}" for result in results)


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=4), max_size=20), st.integers(0, 99))
def test_folds_take_whole_clusters_and_each_has_both_groups(clusters, seed):
    clusters = [*clusters, [True, False], [True], [True], [False], [False]]
    cluster = np.arange(len(clusters)).repeat(list(map(len, clusters)))
    is_case = np.concatenate(clusters)
    for train, test in stratified_folds(
        Sample(is_case, Design(cluster=cluster)), 5, 2, seed
    ).splits():
        assert not set(cluster[train]) & set(cluster[test]) and len(set(is_case[test])) == 2


def test_replicated_noise_validates_at_chance():
    rng, patient, aucs = np.random.default_rng(3), np.arange(30).repeat(3), []
    for _ in range(40):
        noise = rng.normal(size=(30, 60))[patient] + rng.normal(0, 0.2, (90, 60))
        panels = (
            rocnb.select_markers(patient % 2, noise, cluster=cluster, repeats=1, rng=rng)
            for cluster in (patient, None)
        )
        aucs.append([panel.cv_auc for panel in panels])
    clustered, ignoring = np.mean(aucs, axis=0)
    assert clustered == pytest.approx(0.5, abs=0.06) and ignoring > 0.85


def test_weighted_and_clustered_fits_agree_with_statsmodels(data):
    terms, family = sm.add_constant(data[["a", "b"]]), sm.families.Binomial()
    weighted = sm.GLM(data["ill"], terms, family, var_weights=data["w"]).fit(cov_type="HC0")
    test = rocnb.nested_test("ill", base="a", added="b", data=data, weight="w")
    assert test.test_name == "design-based score test"
    np.testing.assert_allclose(test.models[1]["coefficient"], weighted.params, rtol=1e-6)
    np.testing.assert_allclose(test.models[1]["se"], weighted.bse * np.sqrt(180 / 179), rtol=1e-5)
    panel = rocnb.combine("ill", ["a", "b"], data=data, method="logistic", weight="w", repeats=1)
    np.testing.assert_allclose(panel.weights, weighted.params[1:], rtol=1e-6)
    groups = {"groups": np.arange(180) // 3}
    clustered = sm.GLM(data["ill"], terms, family).fit(cov_type="cluster", cov_kwds=groups)
    test = rocnb.nested_test("ill", base="a", added="b", data=data, cluster="patient")
    np.testing.assert_allclose(test.models[1]["se"], clustered.bse, rtol=0.01)


def test_risks_with_censoring_are_weighted_by_the_censoring_curve(data):
    days, ill = data["days"].to_numpy(), data["ill"].to_numpy() == 1
    curve = SurvfuncRight(days - ill / 2, ~ill)  # events leave first
    followed = np.r_[1, curve.surv_prob][
        np.searchsorted(curve.surv_times, np.minimum(days - 0.5, 60), "right")
    ]
    cases, controls = ill & (days <= 60), days > 60
    mass, risk = (cases | controls) / followed, data["new"].to_numpy()
    result = rocnb.compare_risks(
        "ill",
        "old",
        "new",
        data=data,
        time="days",
        horizon=60,
        censoring="marginal",
        cuts=[0.5],
        thresholds=[0.3],
        n_boot=9,
    )
    figures = result.figures["estimate"]
    pairs = np.outer(mass[cases], mass[controls])
    wins = pair_scores(risk[cases], risk[controls])
    assert figures["auc_new"] == pytest.approx(np.average(wins, weights=pairs))
    assert figures["brier_new"] == pytest.approx(np.average((risk - cases) ** 2, weights=mass))
    benefit = np.average((risk >= 0.3) * np.where(cases, 1, -3 / 7), weights=mass)
    assert result.decision_curve.loc[0.3, "new"] == pytest.approx(benefit)
    moves = 1 * (risk >= 0.5) - (data["old"] >= 0.5).to_numpy()
    up, down = (np.average(moves[rows], weights=mass[rows]) for rows in (cases, controls))
    assert (result.nri, result.reclassification.nri) == pytest.approx((up - down, up - down))
    terms = sm.add_constant(np.log(risk / (1 - risk)))
    line = sm.GLM(
        cases[mass > 0], terms[mass > 0], sm.families.Binomial(), var_weights=mass[mass > 0]
    )
    assert result.calibration["new"].slope == pytest.approx(line.fit().params[1])


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_the_calibration_curves_band_is_the_sandwich_under_weights():
    rng = np.random.default_rng(3)
    log_odds, weight = rng.normal(size=3000), rng.uniform(1, 10, 3000)
    ill = log_odds + rng.logistic(size=3000) > 0
    result = rocnb.compare_risks(ill, special.expit(log_odds), weight=weight, n_boot=2)
    curve = special.logit(result.calibration["new"].curve)
    knots = np.quantile(log_odds, [0.05, 0.35, 0.65, 0.95])
    basis = partial(patsy.cr, knots=knots[1:-1], lower_bound=knots[0], upper_bound=knots[-1])
    model = sm.GLM(ill, basis(log_odds), sm.families.Binomial(), var_weights=weight)
    theirs = model.fit(cov_type="HC0").get_prediction(
        basis(curve["predicted"].to_numpy()), which="linear"
    )
    assert curve["observed"].to_numpy() == pytest.approx(theirs.predicted, abs=1e-5)
    assert (curve["high"] - curve["low"]).to_numpy() == pytest.approx(3.92 * theirs.se, rel=0.005)


@needs_shared
@pytest.mark.parametrize("name", ["gbsg", "heart_failure"])
def test_cox_models_match_the_survival_package(name):
    records = json.loads((SHARED / f"reference/designs/{name}.json").read_text())
    records = [record for record in records if record["kind"] == "cox_nested"]
    assert records
    for record in records:
        given, expected, table = (
            record["inputs"],
            record["expected"],
            pd.read_csv(SHARED / record["data"]),
        )
        test = rocnb.nested_test(
            given["event"],
            base=given["base"],
            added=given["added"],
            data=table,
            time=given["time"],
            horizon=float(table[given["time"]].median()),
        )
        found = test.lr_chi2, test.df, test.p_value, *test.loglik
        logliks = expected["base"]["loglik"], expected["new"]["loglik"]
        assert found == pytest.approx(
            (expected["lr_chi2"], expected["df"], expected["p"], *logliks)
        )
        ratios, added = test.hazard_ratios, slice(len(given["base"]), None)
        logs = np.log(ratios[["hazard_ratio", "high"]]).div(ratios["sd"], axis=0)
        np.testing.assert_allclose(logs["hazard_ratio"], expected["new"]["coef"][added], rtol=1e-6)
        se = (logs["high"] - logs["hazard_ratio"]) / 1.959963984540054
        np.testing.assert_allclose(se, expected["new"]["se"][added], rtol=1e-6)


def test_copies_within_a_cluster_do_not_sharpen_a_hazard_ratio(data):
    def ratio(table, **design):
        curve = rocnb.roc("ill", "a", data=table, time="days", horizon=60, **design)
        return rocnb.hazard_ratios(curve, table["a"].median()).continuous

    once = ratio(data)
    thrice = ratio(data.loc[data.index.repeat(3)].reset_index(), cluster="index")
    assert (thrice, thrice.se) == pytest.approx((once, once.se), rel=0.15)
    assert np.isnan(ratio(data.assign(a=-data["days"])))


def test_covariates_join_the_base_or_are_refused_by_name(data):
    adjusted = rocnb.nested_test("ill", base="a", added="b", data=data, adjust=["c"])
    in_base = rocnb.nested_test("ill", base=["a", "c"], added="b", data=data)
    assert (adjusted.base, adjusted.lr_chi2) == (["a", "c"], pytest.approx(in_base.lr_chi2))
    with pytest.raises(rocnb.InputError, match="adjust"):
        rocnb.nri("ill", "old", "new", data=data, adjust=["c"])


def test_a_rule_with_competing_events_validates_where_there_are_none(data):
    data = data.drop(columns="patient").assign(ill=data["ill"] * (1 + (data["c"] > 1)))
    follow_up = {"time": "days", "horizon": 60, "positive": 1}
    rule = rocnb.roc("ill", "a", data=data, competing=2, **follow_up).cutpoint().freeze(n_boot=20)
    none = data[data["ill"] < 2]
    expected = rocnb.roc("ill", "a", data=none, **follow_up).auc
    assert rocnb.validate(rule, none).curve.auc == expected
    assert rocnb.validate(rule, none, competing=2).curve.auc == expected
    assert rocnb.validate(rule, rocnb.new_cohort(rule, none)).curve.auc == expected
    with pytest.raises(rocnb.InputError, match="positive="):  # here 1 is censoring and 2 the event
        rocnb.validate(rule, none.assign(ill=none["ill"] + 1))


def test_weights_given_as_an_array_do_not_make_body_weight_a_sampling_weight(data):
    curve = rocnb.roc("ill", "a", data=data, weight=data["w"].to_numpy())
    later = rocnb.validate(curve.cutpoint().freeze(n_boot=20), data.assign(weight=70 + data["b"]))
    assert later.curve.auc == rocnb.auc("ill", "a", data=data)


def test_the_score_test_keeps_its_size_when_the_heavy_rows_lie_on_one_side():
    rng, rejected = np.random.default_rng(4), []
    for _ in range(600):
        base, useless = rng.normal(size=(2, 700))
        ill = base + rng.logistic(size=700) > 0
        weight = np.where((useless > 0) == ill, 1, 10)
        table = pd.DataFrame({"ill": ill, "base": base, "useless": useless, "w": weight})
        table = table[rng.random(700) < 0.6 / weight]
        test = rocnb.nested_test("ill", base="base", added="useless", data=table, weight="w")
        rejected.append(test.p_value < 0.05)
    assert 0.02 < np.mean(rejected) < 0.065

"""Cox's model against R and against brute force, and censoring that depends on the marker."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rocnb
from rocnb.stats.core.censoring import _is_rejected
from rocnb.stats.core.cox import CoxModel, RiskSets
from rocnb.stats.survival.hazards import _Term
from tests.support import SHARED, model_records

subjects = st.lists(
    st.tuples(st.integers(1, 4), st.booleans(), st.integers(1, 3), st.integers(-3, 3)),
    min_size=3,
    max_size=15,
).filter(lambda rows: any(event for _, event, _, _ in rows))


def efron_loglik(time, event, weight, terms, coefficients):
    log_risk, total = coefficients @ terms, 0
    for moment in np.unique(time[event]):
        dying, risk = event & (time == moment), weight * np.exp(log_risk)
        total += weight[dying] @ log_risk[dying]
        for taken in np.arange(dying.sum()) / dying.sum():
            left = risk[time >= moment].sum() - taken * risk[dying].sum()
            total -= weight[dying].mean() * np.log(left)
    return total


@given(subjects)
def test_the_score_and_information_are_the_likelihoods_derivatives(rows):
    time, event, weight, x = np.array(rows, float).T
    event, terms, at = event > 0, np.array([x, x**2 / 3]), np.array([0.3, -0.2])
    sets = RiskSets.of(time, event, weight)
    model = CoxModel(sets, terms[:, sets.order], at)

    def loglik(move):
        return efron_loglik(time, event, weight, terms, at + move)

    steps = 1e-4 * np.eye(2)
    score = [(loglik(a) - loglik(-a)) / 2e-4 for a in steps]
    curvature = [
        [(loglik(a - b) + loglik(b - a) - loglik(a + b) - loglik(-a - b)) / 4e-8 for a in steps]
        for b in steps
    ]
    assert model.loglik == pytest.approx(loglik(0))
    np.testing.assert_allclose(model.score, score, atol=1e-5)
    np.testing.assert_allclose(model.information, curvature, atol=1e-4)
    np.testing.assert_allclose(model.score_residuals() @ sets.weight, model.score, atol=1e-9)


@pytest.mark.parametrize("record", model_records("cox"), ids=lambda record: record["id"])
def test_hazard_ratios_and_their_proportionality_match_the_survival_package(record):
    given, expected = dict(record["inputs"]), record["expected"]
    data = pd.read_csv(SHARED / record["data"])
    marker, horizon = data[given["marker"]], data[given["time"]].quantile(0.3)
    curve = rocnb.roc(**given, data=data, horizon=horizon)
    term = _Term(curve, marker.to_numpy(float))
    ratio = term.fit.ratio(term.per_unit, 0.95)
    found = {"coefficient": np.log(ratio), "se": ratio.se, "z": np.log(ratio) / ratio.se}
    if "proportional_p" in expected:
        found["proportional_chi2"], found["proportional_p"] = term.fit.trend_test()
    assert found == pytest.approx(expected, rel=1e-6)


def followed(n, effect, leaving, seed=1):
    """Simulate a marker, the time of its event, and censoring with this log hazard ratio."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    due, left = 3 * rng.exponential(np.exp(-effect * x)), 2.4 * rng.exponential(np.exp(-leaving(x)))
    return pd.DataFrame({"x": x, "due": due, "event": due <= left, "time": np.minimum(due, left)})


@pytest.mark.parametrize(
    "leaving", [lambda x: 0.7 * x, lambda x: -0.7 * x, lambda x: 1.0 * (x > 0.3)]
)
def test_censoring_that_depends_on_the_marker_moves_no_rate(leaving):
    data = followed(30_000, 1, leaving)
    truth = rocnb.roc(data["due"] <= 1, data["x"]).at(0.3).specificity
    auto, marginal, conditional = (
        rocnb.roc("event", "x", data=data, time="time", horizon=1, censoring=name).at(0.3)
        for name in ("auto", "marginal", "conditional")
    )
    assert auto.specificity == conditional.specificity == pytest.approx(truth, abs=0.015)
    assert abs(marginal.specificity - truth) > 0.05


def test_independent_censoring_keeps_kaplan_and_meiers_weights():
    design = {"data": followed(500, 1, lambda x: 0 * x), "time": "time", "horizon": 1}
    aucs = [rocnb.auc("event", "x", censoring=name, **design) for name in ("auto", "marginal")]
    assert aucs[0] == aucs[1] != rocnb.auc("event", "x", censoring="conditional", **design)


@pytest.mark.parametrize("censoring", ["auto", "conditional"])
def test_a_screen_fits_each_markers_censoring_as_its_own_curve_does(censoring):
    data, rng = followed(300, 1, lambda x: 0.8 * x), np.random.default_rng(2)
    shares = np.linspace(0, 1, 12)
    markers = pd.DataFrame(np.outer(data["x"], shares) + rng.normal(size=(300, 12)) * (1 - shares))
    markers[12], markers[13], markers[14] = data["x"] > 0, data["x"].round(), 1.0
    design = {"time": data["time"], "horizon": 1}
    table = rocnb.screen(data["event"], markers, censoring=censoring, **design).sort_index()
    curves = [rocnb.roc(data["event"], markers[k], censoring=censoring, **design) for k in markers]
    assert table["auc"].tolist() == pytest.approx([curve.auc for curve in curves], abs=1e-10)
    assert table["se"].tolist() == pytest.approx([curve.se for curve in curves], abs=1e-10)
    marginal = rocnb.screen(data["event"], markers, censoring="marginal", **design).sort_index()
    moved = (abs(table["auc"] - marginal["auc"]) > 1e-9).sum()
    assert moved == 14 if censoring == "conditional" else 5 < moved < 14


@given(subjects, st.sampled_from([0.05, 0.3, 0.7]))
def test_the_score_test_of_censoring_gives_a_repeated_term_no_degree_of_freedom(rows, level):
    time, event, weight, x = np.array(rows, float).T
    sets = RiskSets.of(time, event > 0, weight)
    null = CoxModel(sets, np.array([x, 2 * x, x**2, x**2 - x])[:, sets.order])
    chi2 = (
        null.score @ np.linalg.pinv(null.information.round(11), 1e-8, hermitian=True) @ null.score
    )
    df = np.linalg.matrix_rank(null.information, 1e-8)
    assert _is_rejected(null, slice(None), level) == (stats.chi2.sf(chi2, max(df, 1)) < level)


def test_panels_calibration_and_net_benefit_allow_for_dependent_censoring():
    data = followed(20_000, 1, lambda x: 0.9 * x)
    data = data.assign(risk=-np.expm1(-np.exp(data["x"]) / 3), noise=data["x"].to_numpy()[::-1])
    design, options = {"time": "time", "horizon": 1}, {"n_boot": 2, "thresholds": [0.3], "rng": 1}
    judged = rocnb.compare_risks("event", "risk", "risk", data=data, **design, **options)
    truth = rocnb.compare_risks(
        data["due"] <= 1, data["risk"], data["risk"], prevalence="sample", **options
    )
    assert judged.calibration["new"].intercept == pytest.approx(0, abs=0.06)
    assert judged.decision_curve["new"].item() == pytest.approx(
        truth.decision_curve["new"].item(), abs=0.01
    )
    panel = rocnb.combine("event", ["x", "noise"], data=data, rng=1, **design)
    positive = panel.predict(data) >= panel.threshold
    assert panel.corrected.specificity == pytest.approx(
        1 - positive[data["due"] > 1].mean(), abs=0.02
    )


def test_a_useless_markers_chosen_cut_point_shows_no_gap_in_hazard_or_risk():
    logs, gaps = [], []
    for seed in range(60):
        data = followed(200, 0, lambda x: 0 * x - 1, seed)
        curve = rocnb.roc("event", "x", data=data, time="time", horizon=1, direction="auto")
        cut = curve.study_cutpoints(others=(), n_boot=100, rng=seed).primary
        ratios, risks = rocnb.hazard_ratios(cut), rocnb.incidence(cut)
        logs.append(np.log([ratios.apparent, ratios.at_cutpoint]))
        gaps.append(risks.risk("positive") - risks.risk("negative"))
    apparent, corrected = np.nanmean(logs, axis=0)
    assert apparent > 0.25 and abs(corrected) < 0.1 and abs(np.mean(gaps)) < 0.04


def test_an_effect_that_fades_is_found_and_described():
    data = followed(2000, 1, lambda x: 0 * x - 3)
    later = 1 + np.random.default_rng(2).exponential(2, len(data))
    data = data.assign(time=data["due"].where(data["due"] < 1, later), event=True)
    curve = rocnb.roc("event", "x", data=data, time="time", horizon=1)
    test = rocnb.hazard_ratios(curve, 0).proportional
    assert test.p_value < 1e-6 and test.early.low > 1.5 and test.late.low < 1 < test.late.high

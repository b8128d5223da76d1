"""The papers' studies, against their printed tables and an independent recomputation."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rocnb
from rocnb.studies import expand, midpoint_cutpoints, published
from tests.studies.definitions import definitions
from tests.support import SHARED, all_tables, exact_optima, needs_shared, sample

NAMES = {
    "minp": "min_p",
    "youden": "youden",
    "cz": "product",
    "er": "closest_topleft",
    "iu": "index_of_union",
}
values = st.lists(st.integers(0, 30), min_size=3, max_size=15, unique=True)


@given(values, values)
def test_tied_midpoints_are_averaged(cases, controls):
    y, x = sample(cases, controls)
    got = midpoint_cutpoints(x[None], y == 1, list(NAMES))[0][0]
    levels, tables = sorted(set(x), reverse=True), all_tables(cases, controls)
    for ours, method in zip(got, NAMES.values(), strict=True):
        tied, _ = exact_optima(cases, controls, method)
        if method == "index_of_union":
            gaps = [
                abs(Fraction(tp, len(cases)) + Fraction(fp, len(controls)) - 1) for tp, fp in tied
            ]
            tied = [table for table, gap in zip(tied, gaps, strict=True) if gap == min(gaps)]
        if inner := [j for j in map(tables.index, tied) if 0 < j < len(levels)]:
            assert ours == pytest.approx(np.mean([(levels[j - 1] + levels[j]) / 2 for j in inner]))


def test_true_cutpoints_match_the_paper_except_gamma_iu():
    paper = published("unal2017_true_cutpoints").set_index(["family", "parameter", "method"])[
        "cutpoint"
    ]
    unal = definitions(11)
    for scenario in expand([model | {"sizes": [[50, 50]]} for model in unal.MODELS]):
        ours = unal.true_cutpoints(scenario)
        for method in NAMES:
            agrees = abs(ours[method] - paper[scenario.family, scenario.parameter, method]) < 0.0051
            assert agrees != (scenario.family == "gamma" and method == "iu")


def test_the_papers_worked_example_of_the_index_of_union():
    from rocnb.kernels.criteria import CODE, loss

    table = published("unal2017_table2")
    setting = (1, 1, 2 * 0.918, 0, 0)
    index = [
        loss.py_func(CODE.index_of_union, row.sensitivity, 1 - row.specificity, setting) / 2
        for row in table.itertuples()
    ]
    assert table["cutpoint"][np.argmin(index)] == 1.985 and min(index) == pytest.approx(0.004)


def test_tang_table_2_matches_the_paper():
    tang = definitions(13, means=[0, 1], sigmas=[[2, 5]], samples=5000)
    ours = tang.simulate([2], [[20, 30]]).astype({"sigma_n": int, "sigma_d": int})
    both = ours.merge(published("tang2013_tables2to5"), on=[*tang.DESIGN, "estimator"])
    assert len(both) == 4
    for name in ("bias", "rmse"):
        assert both[f"{name}_x"].tolist() == pytest.approx(both[f"{name}_y"].tolist(), abs=0.004)


def assert_within_monte_carlo_error(ours, file, keys, figure):
    both = ours.merge(pd.read_csv(SHARED / "papers/recomputed" / file), on=keys)
    z = (both[f"{figure}_x"] - both[f"{figure}_y"]) / np.hypot(
        both[f"{figure}_mcse_x"], both[f"{figure}_mcse_y"]
    )
    assert len(both) == len(ours) and np.sqrt((z**2).mean()) < 1.25 and z.abs().max() < 4.5


@needs_shared
def test_both_studies_agree_with_an_independent_recomputation():
    unal = definitions(11)
    scenarios = expand(unal.MODELS)
    targets = pd.DataFrame(
        scenario.key | {"method": method, "true_cutpoint": cutpoint}
        for scenario in scenarios
        for method, cutpoint in unal.true_cutpoints(scenario).items()
    )
    results = unal.errors(unal.simulate(scenarios, n_boot=0), targets)
    for figure in ("relative_bias", "mse"):
        assert_within_monte_carlo_error(
            results, "unal2017_bias_mse.csv", ["family", "parameter", "n1", "n0", "method"], figure
        )
    tang = definitions(13, samples=1000)
    results = tang.simulate([2, 3, 4, 5], [[10, 10], [50, 100]])
    keys = [*tang.DESIGN, "estimator"]
    assert_within_monte_carlo_error(results, "tang2013_tables2to5.csv", keys, "bias")


def test_an_unknown_distribution_is_named():
    with pytest.raises(rocnb.InputError, match="'normal' is not a distribution"):
        expand([definitions(11).MODELS[0] | {"cases": ["normal"]}])

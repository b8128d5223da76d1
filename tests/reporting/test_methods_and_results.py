"""Each option's method stands in the same Word file as its result, and neither stands alone."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.cells import word_texts

# An analysis, by words of its method and of its result.
ANALYSES = {
    "cut-point": ("chosen by Youden's index", "correction for its choice"),
    "criteria": ("cut-points were also chosen", "Cut-points by criterion"),
    "normality": ("Shapiro-Wilk test", "Normal in cases"),
    "grey zone": ("ruling in required", "Rule out if"),
    "pairs": ("AUCs were compared by", "difference in AUC"),
    "panel": ("chosen by forward selection, maximising", "A panel of"),
    "all markers": ("combined without selection", "The rules of those panels"),
    "imputation": ("20 imputations", "after multiple imputation"),
    "threshold": ("specified beforehand", "pre-specified rule"),
    "partial": ("McClish's method", "standardised partial AUC"),
    "curves": ("Venkatraman", "hole curves differed"),
    "margin": ("Non-inferiority of the AUC", "or more in AUC against"),
    "subgroups": ("AUCs were compared between subgroups", "for equality"),
    "models": ("logistic base model", "the model's fit"),
    "net benefit": ("Net benefit was computed", "At a risk threshold"),
    "NRI": ("reclassification improvement", "NRI was"),
    "hazards": ("Cox model of each marker", "The hazard ratio for"),
    "log-rank": ("maximally selected", "largest log-rank statistic"),
    "concordance": ("Concordance was measured", "Harrell's C of"),
    "validation": ("applied unchanged", "Accuracy of each rule in the validation"),
}
ALWAYS_FURTHER = {"criteria", "grey zone"}


@pytest.fixture(scope="module")
def table():
    rng, ill = np.random.default_rng(4), np.arange(240) % 3 == 0
    columns = {name: rng.normal(size=240) + ill for name in ("a", "b", "age")}
    columns["gappy"] = np.where(rng.random(240) < 0.2, np.nan, rng.normal(size=240) + ill)
    days = rng.exponential(np.where(ill, 80, 400))
    return pd.DataFrame(columns | {"ill": ill, "days": days, "sex": rng.choice(["f", "m"], 240)})


@pytest.mark.parametrize(
    ("options", "main", "further"),
    [
        ({}, [], []),
        ({"markers": ["a", "b"]}, ["pairs", "panel"], ["all markers"]),
        ({"markers": "gappy", "partial": (0.8, 1)}, ["imputation", "partial"], []),
        ({"by": "sex", "validation_where": "days > 200"}, ["subgroups", "validation"], []),
        ({"base": "age", "prevalence": "sample"}, ["models", "net benefit"], ["NRI"]),
        ({"time": "days", "horizon": 100}, ["hazards"], ["log-rank", "concordance"]),
        (
            {"markers": ["a", "b"], "no_panels": True, "whole_curves": True}
            | {"reference": "b", "margin": 0.1},
            ["pairs", "curves", "margin"],
            [],
        ),
    ],
)
def test_a_method_stands_with_its_result(table, options, main, further):
    manuscript, supplement = word_texts(table, **{"markers": "a"} | options)
    methods, results = manuscript.split("Statistical analysis")[1].split("\nResults\n")
    further = {*further, *ALWAYS_FURTHER, *([] if "time" in options else ["normality"])}
    for name, (method, result) in ANALYSES.items():
        assert (method in methods) == (result in results) == (name in ["cut-point", *main]), name
        if name not in ["cut-point", *main]:
            assert (method in supplement) == (result in supplement) == (name in further), name
    assert not re.search(r"--\w|\brows?\b|\bhorizon\b|\bnan\b", manuscript)
    if not options:
        assert len(methods.split()) < 200


def test_a_pre_specified_threshold_leads_the_results(table):
    manuscript, _ = word_texts(table, markers="a", higher="a", threshold="a=0.5")
    assert all(words in manuscript for words in ANALYSES["threshold"])


def grey_zone_rules(table, adjust):
    _, supplement = word_texts(table, markers="a", adjust=adjust)
    cells = supplement.split("Rule out if")[1].splitlines()[1].split(" | ")
    return cells[1], cells[4]


@pytest.mark.parametrize("adjust", [["sex"], ["age", "sex"]])
def test_a_rule_out_turns_its_sign_but_not_the_groups_in_its_threshold(table, adjust):
    rule_out, rule_in = grey_zone_rules(table.assign(a=table["a"] + table["ill"]), adjust)
    assert (rule_out[0], rule_in[0]) == ("<", "≥")
    assert "sex = m" in rule_out and "sex = m" in rule_in


def test_a_stratum_in_which_nobody_is_positive_is_always_ruled_out(table):
    strong = table.assign(a=table["a"] + table["ill"], smoking="current")
    tied_controls = strong.index[~strong["ill"].astype(bool)][:20]
    strong.loc[tied_controls, ["a", "smoking"]] = [0.0, "never smoked"]
    rule_out, rule_in = grey_zone_rules(strong, ["smoking"])
    assert "always (smoking = never smoked)" in rule_out
    assert "never (smoking = never smoked)" in rule_in


def test_a_rule_out_leaves_a_label_that_starts_with_never_as_it_is(table):
    smoking = np.where(np.arange(len(table)) % 2, "current", "never (0 packs)")
    strong = table.assign(a=table["a"] + table["ill"], smoking=smoking)
    rule_out, _ = grey_zone_rules(strong, ["smoking"])
    assert "smoking = never (0 packs)" in rule_out

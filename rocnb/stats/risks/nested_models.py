"""Two nested logistic models on the same rows: their fit, their test and the odds ratios."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from rocnb.errors import require_choice
from rocnb.kernels.arithmetic import cross_products
from rocnb.notes import ColumnName, Note
from rocnb.stats.core.intervals import chi2_p, hotelling_p, student_p, widened, z_for
from rocnb.stats.core.models import CoxFit, covariance_of, fit_or_shrink, log_likelihood, risk_sets
from rocnb.stats.core.results import Result, attributes, record_of
from rocnb.stats.risks.model import RiskModel
from rocnb.stats.risks.terms import ModelTerms, Term

TESTS = ("likelihood", "score")
_LARGEST_RATIO = 10_000  # per SD; beyond it, a smaller step is easier to read


@dataclass(frozen=True, repr=False, eq=False)
class NestedTest(Result):
    """The test of whether markers add to a model, made by `nested_test`.

    Attributes
    ----------
    chi2, df, p_value
        The test of all the added columns together.
    test_name : str
        Which test that is. With clusters, weights or strata it is always a design-based score test.
    lr_chi2 : float
        The likelihood-ratio statistic where the design has one, and otherwise ``chi2``.
    tests : pandas.DataFrame
        Each added column's own test, given the base and all the other added columns.
    odds_ratios : pandas.DataFrame
        Of the added terms, each ``per`` SD, doubling, category or a stated number of units.
    hazard_ratios : pandas.DataFrame or None
        The same from Cox's model, with follow-up.
    models : (pandas.DataFrame, pandas.DataFrame)
        The old and the new model's coefficients and standard errors, in the data's units.
    base, added, log : list of str
        The columns, and those of them that are taken as logarithms.
    knots : dict
        Those of each base column that has a spline, on its logarithm's scale if it has one.
    """

    chi2: float
    lr_chi2: float
    df: int
    p_value: float
    test_name: str
    tests: pd.DataFrame
    odds_ratios: pd.DataFrame
    hazard_ratios: pd.DataFrame | None
    models: tuple[pd.DataFrame, pd.DataFrame]
    standardised: tuple[np.ndarray, np.ndarray]
    loglik: tuple[float, float]  # of the models that the test compares; NaN for a score test
    base: list[str]
    added: list[str]
    log: list[str]
    knots: dict[str, tuple[float, ...]]
    n_cases: int
    n_controls: int
    n_dropped: int
    terms: ModelTerms
    notes: tuple[Note, ...]

    _shown = "odds_ratios"
    _recorded = """n_cases n_controls n_dropped test=test_name chi2 lr_chi2 df p_value tests
        odds_ratios"""

    def record(self) -> dict[str, Any]:
        """Return the part of results.json's ``added_value`` that needs no resampling."""
        hazards = "" if self.hazard_ratios is None else "hazard_ratios"
        record = {"old": self.base, "new": self.added, "fitted": True}
        return record | super().record() | record_of(self, f"{hazards} log knots notes")

    def freeze(self, prevalence: float | None = None) -> dict[str, RiskModel]:
        """Return the ``"base"`` and the ``"full"`` model, with risks for any other prevalence."""
        share = self.terms.sample.share_of_cases()
        prevalence, models = prevalence or share, {}
        for name, table in zip(("base", "full"), self.models, strict=True):
            coefficients = np.array(table["coefficient"])
            coefficients[0] += special.logit(prevalence) - special.logit(share)
            figures = {"prevalence": prevalence, "validated": {"auc": math.nan}}
            models[name] = RiskModel.of(self.terms, coefficients, figures)
        return models

    def _title(self) -> str:
        name = self.test_name[0].upper() + self.test_name[1:]
        return f"{name}: chi-square {self.chi2:.2f} on {self.df} df, p = {self.p_value:.3g}"


class _Test(NamedTuple):
    chi2: float
    df: int
    p_value: float


def fit_nested(terms: ModelTerms, level: float = 0.95, test: str = "likelihood") -> NestedTest:
    """Fit both models, and compare them by one of the TESTS."""
    require_choice("test", test, TESTS)
    sample, notes = terms.sample, list(terms.notes)
    everything, base = tuple(range(len(terms.matrix))), tuple(range(terms.n_base))
    # Each is given the rows of the matrix that a model holds, and fits that model once.
    logistic = cache(partial(_Model, terms))
    sets = risk_sets(sample) if sample.design.follow_up else None
    cox = cache(lambda positions: CoxFit.of(terms.matrix[list(positions[1:])], sample, sets))
    # Under separation a likelihood still has a limit, which the test uses.
    likelihood: Callable[[tuple[int, ...]], Any] | None = None
    name = "score test" if sample.acts_as_plain else "design-based score test"
    if test == "likelihood" and sets and not sample.is_complex:
        name, likelihood = "likelihood-ratio test of Cox models", cox
    elif sample.acts_as_plain:
        name, likelihood = "likelihood-ratio test" if test == "likelihood" else name, logistic
    by_likelihood = test == "likelihood" and likelihood is not None

    def test_of(columns: list[str], *, by_likelihood: bool) -> _Test:
        tested = terms.positions(columns)
        others = tuple(position for position in everything if position not in tested)
        if not (by_likelihood and likelihood):
            return _score_test(logistic(others), terms.matrix[tested])
        chi2 = max(2 * (likelihood(everything).loglik - likelihood(others).loglik), 0.0)
        return _Test(chi2, tested.size, chi2_p(chi2, tested.size))

    joint = test_of(terms.added, by_likelihood=by_likelihood)
    old, new = logistic(base), logistic(everything)
    notes += _method_notes(terms, joint, new, by_likelihood)
    tables, added = (old.in_the_datas_units(), new.in_the_datas_units()), terms.n_base - 1
    df = math.inf if sample.is_independent else sample.df
    hazard_ratios = None
    if sets:
        fit = cox(everything)
        per_unit = np.array([fit.coefficients, fit.se]).T / terms.sd[:, None]
        hazard_ratios = _ratio_table("hazard_ratio", terms, per_unit[added:], level, fit.df)
        notes += fit.notes
    lr_chi2, loglik = joint.chi2, (math.nan, math.nan)
    if likelihood is not None:
        lr_chi2 = test_of(terms.added, by_likelihood=True).chi2
        loglik = likelihood(base).loglik, likelihood(everything).loglik
    term_tests = [joint]
    if len(terms.added) > 1:
        term_tests = [test_of([column], by_likelihood=by_likelihood) for column in terms.added]
    return NestedTest(
        chi2=joint.chi2,
        lr_chi2=lr_chi2,
        df=joint.df,
        p_value=joint.p_value,
        test_name=name,
        tests=pd.DataFrame(term_tests, pd.Index(terms.added, name="marker")),
        odds_ratios=_ratio_table("odds_ratio", terms, tables[1].to_numpy()[1 + added :], level, df),
        hazard_ratios=hazard_ratios,
        models=tables,
        standardised=(old.coefficients, new.coefficients),
        loglik=loglik,
        **attributes(terms, "base added n_dropped"),
        log=[term.name for term in terms.terms if term.kind == "logarithm"],
        knots={term.column: term.knots for term in terms.terms if term.knots},
        n_cases=sample.group_sizes[0],
        n_controls=sample.group_sizes[1],
        terms=terms,
        notes=tuple(notes),
    )


def _method_notes(terms: ModelTerms, joint: _Test, new: "_Model", likelihood: bool) -> list[Note]:
    sample, notes = terms.sample, []
    if not (likelihood or sample.acts_as_plain):
        notes.append(Note("design_based-model"))
    if math.isnan(joint.p_value):
        notes.append(Note("no_test", n_terms=joint.df))
    if follow_up := sample.design.follow_up:
        key = "follow_up-competing" if follow_up.competing.any() else "follow_up"
        notes.append(Note(key, horizon=follow_up.horizon))
    if not new.fit.converged:
        notes.append(
            Note("separation-likelihood" if likelihood and not follow_up else "separation")
        )
    return notes


class _Model:
    """The fit of the terms at ``positions``; under separation, ``coefficients`` are shrunk."""

    def __init__(self, terms: ModelTerms, positions: tuple[int, ...]) -> None:
        self.terms, self.positions, weight = terms, np.array(positions), terms.sample.final_weight
        self.matrix = terms.matrix[self.positions]
        self.coefficients, self.fit = fit_or_shrink(self.matrix, terms.n_cases, weight)

    @cached_property
    def loglik(self) -> float:
        terms, log_odds = self.terms, self.fit.coefficients @ self.matrix
        return log_likelihood(log_odds, terms.n_cases, terms.sample.final_weight)

    def in_the_datas_units(self) -> pd.DataFrame:
        places = self.positions[1:] - 1
        uncentre = np.eye(self.positions.size)
        uncentre[0, 1:] = -self.terms.mean[places] / self.terms.sd[places]
        unit = np.r_[1, self.terms.sd[places]]
        covariance = covariance_of(self.fit, self.matrix, self.terms.sample)
        se = np.sqrt(np.diag(uncentre @ covariance @ uncentre.T))
        names = ["(intercept)", *(self.terms.terms[i].label for i in places)]
        columns = {"coefficient": uncentre @ self.coefficients / unit, "se": se / unit}
        return pd.DataFrame(columns, pd.Index(names, object))


def _score_test(without: _Model, tested: np.ndarray) -> _Test:
    """Test terms by their score at the model without them: Rao's test, or under a design Boos's."""
    sample, matrix, size = without.terms.sample, without.matrix, len(tested)
    risk = special.expit(without.fit.coefficients @ matrix)
    spread, kept = sample.final_weight * risk * (1 - risk), len(matrix)
    sums = cross_products(np.vstack([matrix, tested]), spread)
    unexplained = tested - np.linalg.lstsq(sums[:kept, :kept], sums[:kept, kept:])[0].T @ matrix
    influences = unexplained * (sample.final_weight * (sample.is_case - risk))
    if sample.df < size:
        return _Test(math.nan, size, math.nan)
    score = influences.sum(axis=1)
    if sample.acts_as_plain:
        information = cross_products(unexplained, spread)
        chi2 = float(score @ np.linalg.pinv(information, hermitian=True) @ score)
        return _Test(chi2, size, chi2_p(chi2, size))
    deviations = sample.deviations(sample.with_censoring_term(influences))
    precision = np.linalg.pinv(deviations @ deviations.T, hermitian=True)
    chi2 = float(score @ precision @ score)
    if sample.groups_are_fixed:  # the clusters' scores are not centred, so it is the null variance
        return _Test(chi2, size, chi2_p(chi2, size))
    # Hotelling's test, with fewer degrees of freedom where few clusters dominate the variance.
    shares = np.einsum("tu,tu->u", precision @ deviations, deviations)
    unevenness = max(shares @ shares - size / shares.size, 1e-300)
    df = max(min(sample.df, size * (size + 1) / unevenness), size)
    cautious = min(chi2, _without_skewness(chi2, score @ precision @ deviations))
    return _Test(chi2, size, hotelling_p(cautious, size, df))


def _without_skewness(chi2: float, deviations: np.ndarray) -> float:
    """Return a squared t after Hall's (1992) transformation, given each cluster's term in it.

    Where the heavy clusters all lie on one side, a sample that has few of them shows both a large
    score and a small variance.
    """
    if not chi2 > 0:
        return chi2
    t = math.sqrt(chi2)
    skewness = float((deviations**2 * deviations).sum()) / t**3
    return (t + skewness * t**2 / 3 + skewness**2 * t**3 / 27 + skewness / 6) ** 2


def _step(term: Term, sd: float, coefficient: float) -> tuple[float, str]:
    """Return the change in a term for which its ratio is given, and that change in words."""
    if term.kind == "category":
        return 1.0, "category"
    if term.kind == "logarithm":
        return math.log(2), "doubling"
    if not abs(coefficient) * sd > math.log(_LARGEST_RATIO):
        return sd, "SD"
    # A few huge values have made the SD far larger than the range in which the risk changes.
    step = 10.0 ** math.floor(math.log10(math.log(100) / abs(coefficient)))
    return step, "unit" if step == 1 else f"{step:,g} units"


def _ratio_table(
    name: str, terms: ModelTerms, fitted: np.ndarray, level: float, df: float
) -> pd.DataFrame:
    """Tabulate odds or hazard ratios, given each added term's coefficient and standard error."""
    rows, first, level = [], terms.n_base - 1, widened(level, df)
    added = terms.terms[first:]
    for term, sd, (coefficient, se) in zip(added, terms.sd[first:], fitted, strict=True):
        step, per = _step(term, sd, coefficient)
        with np.errstate(over="ignore"):
            ratios = np.exp(step * (coefficient + z_for(level) * se * np.r_[0, -1, 1]))
        p_value = student_p(coefficient / se, df) if se > 0 else math.nan
        rows.append((*ratios, p_value, sd if per == "SD" else np.nan, per))
    names = pd.Index([ColumnName(term.name) for term in added], object)
    return pd.DataFrame(rows, names, [name, "low", "high", "p_value", "sd", "per"])

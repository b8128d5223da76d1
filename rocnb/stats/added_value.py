"""Does a new marker add anything? The test, and the evidence around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rocnb.errors import InputError
from rocnb.inputs.columns import Column, align, as_column, as_frame, as_list, find_name
from rocnb.inputs.labels import Outcome, as_outcome
from rocnb.kernels.runtime import in_threads
from rocnb.limits import check_count
from rocnb.stats.accuracy import Prevalence
from rocnb.stats.cross_validation import area, stratified_folds
from rocnb.stats.intervals import percentile
from rocnb.stats.nested_models import Design, NestedFit, build_design, fit_nested, refitted_risks
from rocnb.stats.reclassification import (
    Reclassification,
    complete_risks,
    make_categories,
    pretest_probability,
    reclassify,
    risk_columns,
)
from rocnb.stats.results import Estimate, Result, Seed
from rocnb.stats.risk_measures import (
    Calibration,
    calibrate,
    measure_pair,
    net_benefit,
    shift_risk,
    with_changes,
)

_ROWS_PER_BATCH = 40_000


@dataclass(frozen=True, repr=False, eq=False)
class AddedValue(Result):
    """Old against new risks, made by `added_value` or `compare_risks`.

    Attributes
    ----------
    lr_chi2, df, p_value, odds_ratios, models
        The likelihood-ratio test, the added terms' odds ratios per SD (or per category), and both
        models' coefficients. None where the risks were given.
    figures : pandas.DataFrame
        AUC, Brier score and NRI: the in-sample ``estimate``, the ``cross_validated`` one, and
        bootstrap limits ``low`` and ``high``, which belong to the latter where models were fitted.
        ``nri``, ``auc_change`` and their ``cv_`` twins are short cuts.
    calibration : dict
        For ``"old"`` and ``"new"``; of cross-validated risks where models were fitted.
    decision_curve : pandas.DataFrame or None
        Net benefit by threshold, once a prevalence is given.
    reclassification : Reclassification
        In-sample tables, with tests and intervals that treat the risks as fixed.
    """

    figures: pd.DataFrame
    calibration: dict[str, Calibration]
    decision_curve: pd.DataFrame | None
    reclassification: Reclassification
    prevalence: float
    n_cases: int
    n_controls: int
    n_dropped: int
    notes: tuple[str, ...]
    fit: NestedFit | None = None
    names: tuple[Sequence[str], Sequence[str]] = ((), ())  # of the old and the new columns

    @property
    def lr_chi2(self) -> float | None:
        return None if self.fit is None else self.fit.lr_chi2

    @property
    def df(self) -> int | None:
        return None if self.fit is None else self.fit.df

    @property
    def p_value(self) -> float | None:
        return None if self.fit is None else self.fit.p_value

    @property
    def odds_ratios(self) -> pd.DataFrame | None:
        return None if self.fit is None else self.fit.odds_ratios

    @property
    def models(self) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        return None if self.fit is None else self.fit.models

    def figure(self, name: str) -> Estimate:
        """Return the figure to report, with its limits: cross-validated if models were fitted."""
        row = self.figures.loc[name]
        value = row["estimate" if self.fit is None else "cross_validated"]
        return Estimate(value, (row["low"], row["high"]))

    @property
    def nri(self) -> float:
        return float(self.figures.loc["nri", "estimate"])

    @property
    def auc_change(self) -> float:
        return float(self.figures.loc["auc_change", "estimate"])

    @property
    def cv_nri(self) -> Estimate | None:
        return None if self.fit is None else self.figure("nri")

    @property
    def cv_auc_change(self) -> Estimate | None:
        return None if self.fit is None else self.figure("auc_change")

    def plot(self, ax: Any = None) -> Any:
        """Draw the decision curves, or without a prevalence the calibration plot."""
        from rocnb.display.risks import draw_calibration, draw_decision_curve

        return (draw_calibration if self.decision_curve is None else draw_decision_curve)(self, ax)

    def _title(self) -> str:
        if self.fit is None:
            return "New against old risks"
        return (
            f"Likelihood-ratio test: chi-square {self.lr_chi2:.2f} on {self.df} df, p = "
            f"{self.p_value:.3g}"
        )

    def to_frame(self) -> pd.DataFrame:
        """Return ``figures``."""
        return self.figures.copy()


@dataclass(frozen=True)
class Assessment:
    """The options that `added_value` and `compare_risks` share."""

    prevalence: Prevalence = None
    cuts: Any = None
    lr: Any = None
    thresholds: Any = None
    continuous: bool = False
    n_boot: int = 2000
    level: float = 0.95
    rng: Seed = None

    def decision_thresholds(self, pretest: float) -> np.ndarray:
        """Return those asked for, or a range that reaches well past the pre-test probability."""
        if self.prevalence is None:
            return np.empty(0)
        if self.thresholds is None:
            top = next((top for top in (0.02, 0.1, 0.2, 0.4) if top >= 4 * pretest), 0.8)
            return np.round(top * np.arange(1, 41) / 40, 6)
        thresholds = np.asarray(self.thresholds, float).ravel()
        if not 0 < thresholds.size <= 1000 or not ((thresholds > 0) & (thresholds < 1)).all():
            raise InputError("thresholds must be up to 1,000 risks between 0 and 1.")
        return thresholds


def _assess(
    risks_for: Callable[[np.ndarray], Sequence[np.ndarray]],
    sizes: tuple[int, int],
    options: Assessment,
    held_out: tuple[Sequence[np.ndarray], dict[str, np.ndarray]] | None = None,
) -> AddedValue:
    """Measure the risks that ``risks_for(rows)`` gives on all rows and on each resample."""
    n1, n0 = sizes
    total, is_case = n1 + n0, np.arange(n1 + n0) < n1
    pretest = pretest_probability(options.prevalence, n1 / total)
    categories = make_categories(options.cuts, options.lr, pretest)
    thresholds = options.decision_thresholds(pretest)
    old, new = risks_for(np.arange(total)[None])
    observed = measure_pair((old, new), n1, pretest, categories, thresholds)

    def resample(task: tuple[np.random.Generator, int]) -> dict[str, np.ndarray]:
        generator, size = task
        rows = np.hstack(
            [
                generator.integers(n1, size=(size, n1)),
                generator.integers(n1, total, size=(size, n0)),
            ]
        )
        # In a cohort the share of cases is itself estimated, which stratified draws would hide.
        cohort = options.prevalence == "sample"
        shares = generator.binomial(total, pretest, (size, 1)) / total if cohort else pretest
        first, second = risks_for(rows)
        return measure_pair((first, second), n1, shares, categories, thresholds)

    n_boot, step = check_count("n_boot", options.n_boot), max(1, _ROWS_PER_BATCH // total)
    batches = [min(step, n_boot - start) for start in range(0, n_boot, step)]
    seeds = np.random.default_rng(options.rng).integers(2**63, size=len(batches))
    tasks = list(zip(map(np.random.default_rng, seeds), batches, strict=True))
    resampled = in_threads(resample, tasks, "Resampling")
    crossed = None
    if held_out is not None:
        first, second = held_out[0]
        crossed = with_changes(
            measure_pair((first, second), n1, pretest, categories, thresholds) | held_out[1]
        )

    def columns(name: str) -> dict[str, Any]:
        draws = np.concatenate([batch[name] for batch in resampled])
        validated = crossed[name].mean(axis=0) if crossed else np.nan
        if crossed:
            # Refitted figures have the right spread but are optimistic: as they stand, their
            # interval would show a gain from pure noise.
            draws = draws + validated - np.median(draws, axis=0)
        bounded = name in ("auc_old", "auc_new", "brier_old", "brier_new")
        low, high = percentile(draws.clip(0, 1) if bounded else draws, options.level)
        return {
            "estimate": observed[name][0],
            "low": low,
            "high": high,
            "cross_validated": validated,
        }

    names = [f"{kind}_{part}" for kind in ("auc", "brier") for part in ("old", "new", "change")]
    figures = pd.DataFrame.from_dict(
        {name: columns(name) for name in (*names, "nri", "nri_events", "nri_nonevents")},
        orient="index",
    )
    curve = None
    if thresholds.size:
        benefits = {
            part + ("" if column == "estimate" else f"_{column}"): values
            for part in ("old", "new", "change")
            for column, values in columns(f"benefit_{part}").items()
        }
        treat_all = net_benefit(1, 1, pretest, thresholds)
        curve = pd.DataFrame(
            {"treat_all": treat_all, **benefits}, pd.Index(thresholds, name="threshold")
        )
    judged = (old, new) if held_out is None else held_out[0]
    calibration = {
        name: calibrate(is_case, risk, pretest, options.level)
        for name, risk in zip(("old", "new"), judged, strict=True)
    }
    tables = reclassify(
        is_case,
        old[0],
        new[0],
        categories=categories,
        level=options.level,
        continuous=options.continuous,
    )
    notes = [*tables.notes, *(note for one in calibration.values() for note in one.notes)]
    if options.prevalence is None:
        notes.append(
            "No prevalence was given, so risks are judged at the sample's share of cases "
            f"({pretest:.1%}) "
            "and net benefit is withheld."
        )
    return AddedValue(
        figures, calibration, curve, tables, pretest, n1, n0, 0, tuple(dict.fromkeys(notes))
    )


def assess_models(design: Design, options: Assessment) -> AddedValue:
    """Fit, cross-validate and bootstrap two nested models."""
    is_case, generator = design.is_case, np.random.default_rng(options.rng)
    folds = stratified_folds(is_case, 5, None, generator)
    fit = fit_nested(design, options.level)
    pretest = pretest_probability(options.prevalence, is_case.mean())

    def risks_for(train: np.ndarray, test: np.ndarray | None = None) -> list[np.ndarray]:
        share = is_case[train[0]].mean()
        return [
            shift_risk(risk, share, pretest) for risk in refitted_risks(design, fit, train, test)
        ]

    risks = np.empty((2, folds.n_repeats, is_case.size))

    def one_fold(train: np.ndarray, test: np.ndarray, repeat: int) -> list[float]:
        held_out = np.concatenate(risks_for(train[None], test[None]))
        risks[:, repeat, test] = held_out
        return [area(risk, is_case[test]) for risk in held_out]

    # Within folds: pooling would rank subjects by differences between the folds' models.
    aucs = np.array(folds.run(one_fold, 20 * design.matrix.size)).T
    held_out = list(risks), {"auc_old": aucs[0], "auc_new": aucs[1]}
    sizes = design.n_cases, is_case.size - design.n_cases
    result = _assess(risks_for, sizes, replace(options, rng=generator), held_out)
    notes = list(design.notes)
    if fit.separated:
        notes.append(
            "Some terms separate the groups (separation). The test uses the likelihood's limit; "
            "risks and odds ratios come from a ridge fit, and the odds ratios have no interval."
        )
    if options.prevalence not in (None, "sample"):
        notes.append(
            f"Risks were shifted from the sample's share of cases to the given {pretest:.1%}."
        )
    return replace(
        result,
        fit=fit,
        names=design.columns,
        n_dropped=design.n_dropped,
        notes=(*notes, *result.notes),
    )


def assess_risks(columns: list[Column], positive: Any, options: Assessment) -> AddedValue:
    """Bootstrap two columns of given risks."""
    (is_case, old, new), dropped = complete_risks(columns, positive)
    order, n1 = np.argsort(~is_case, kind="stable"), int(is_case.sum())
    old, new = old[order], new[order]
    result = _assess(lambda rows: (old[rows], new[rows]), (n1, is_case.size - n1), options)
    note = (
        "The risks are taken as given. If they were fitted to these rows, the figures are "
        "optimistic."
    )
    return replace(
        result,
        names=([columns[1].name], [columns[2].name]),
        n_dropped=dropped,
        notes=(note, *result.notes),
    )


def added_value(
    outcome: Any,
    *,
    base: Any,
    added: Any,
    data: Any,
    positive: Any = None,
    categorical: Any = (),
    **options: Any,
) -> AddedValue:
    """Compare logistic models without and with new markers, on the rows that have them all.

    Parameters
    ----------
    outcome, data, positive
        As for `rocnb.roc`.
    base, added : column names
        Columns of text are categories, and so are those named in ``categorical``.
    prevalence : float or "sample", optional
        Risks are shifted to it, and net benefit needs it.
    cuts, lr, continuous : optional
        As for `rocnb.nri`.
    thresholds : sequence of float, optional
        Where to compute net benefit.
    n_boot, level, rng : optional
        2,000 resamples, each of which refits both models.

    Returns
    -------
    AddedValue

    Examples
    --------
    >>> import rocnb
    >>> adults = rocnb.load_dataset("nhanes_diabetes")
    >>> result = rocnb.added_value(
    ...     "diabetes", base=["age", "sex"], added=["hba1c"], data=adults, n_boot=50, rng=1
    ... )
    >>> result.p_value < 0.001 and result.cv_auc_change > 0.1
    True
    """
    frame, settings = as_frame(data), Assessment(**options)
    old, new = (
        [as_column(name, "marker", frame) for name in as_list(names)] for names in (base, added)
    )
    column = as_column(outcome, "outcome", frame)
    align([column, *old, *new])
    groups: Outcome = as_outcome(column, positive)
    categories = [str(find_name(name, frame.columns)) for name in as_list(categorical)]
    return assess_models(build_design(groups, old, new, categories), settings)


def compare_risks(
    outcome: Any,
    old_risk: Any,
    new_risk: Any,
    *,
    data: Any = None,
    positive: Any = None,
    **options: Any,
) -> AddedValue:
    """Give the evidence of `added_value` for two existing sets of risks, without a fit.

    Parameters
    ----------
    outcome, old_risk, new_risk, data, positive
        As for `rocnb.nri`.
    **options
        As for `added_value`. A prevalence weights the groups, and leaves the risks as they are.

    Returns
    -------
    AddedValue

    Examples
    --------
    >>> import rocnb
    >>> old, new = [0.2, 0.6, 0.4, 0.7], [0.1, 0.3, 0.6, 0.9]
    >>> rocnb.compare_risks([0, 0, 1, 1], old, new, rng=1).auc_change
    0.25
    """
    return assess_risks(
        risk_columns(outcome, old_risk, new_risk, data), positive, Assessment(**options)
    )

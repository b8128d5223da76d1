"""Refuse options, and a notebook's parameters, before a cell trips over them."""

from collections.abc import Mapping
from typing import Any

import rocnb
from rocnb.cohorts.cohort import Cohort
from rocnb.cohorts.kinds import ReaderCohort, check_reader_options
from rocnb.columns.outcome import refuse_beside_classes
from rocnb.errors import InputError, check_count, refusal, require_fraction, spelled
from rocnb.interfaces import parameter_names, running_shell
from rocnb.options.commands import ReportOptions, given, settle
from rocnb.options.declaration import declared
from rocnb.options.groups import (
    ComparisonOptions,
    CutpointOptions,
    DataOptions,
    ModelOptions,
    PrevalenceOptions,
)
from rocnb.stats.core.bootstrap import partial_range
from rocnb.stats.cutpoints.criteria import Criterion, criteria_from
from rocnb.stats.risks.reclassification import make_categories

FOR_TWO_GROUPS = [
    name
    for group in (PrevalenceOptions, CutpointOptions, ComparisonOptions, ModelOptions)
    for name in declared(group)
]
# The cells that take these have better messages, and allow more than a report does.
_LEFT_TO_THE_CELLS = {*declared(DataOptions), "criterion", "minimum", "cost_fn", "cost_fp"}
_LEFT_TO_THE_CELLS |= {"threshold", "margin", "lr", "cuts"}


def primary_criterion(settings: Mapping[str, Any]) -> Criterion:
    """Return a report's primary criterion, or refuse one that should not lead a report."""
    names = ("minimum", "cost_fn", "cost_fp", "prevalence", "smooth")
    (criterion,) = criteria_from(
        [settings["criterion"]], **{name: settings[name] for name in names}
    )
    if not criterion.declaration.can_lead:
        raise refusal("criterion_cannot_lead", criterion=criterion)
    if "cost_fn" in criterion.declaration.options and criterion.prevalence is None:
        raise refusal("costs_without_prevalence")
    return criterion


def check_options(settings: Mapping[str, Any]) -> None:
    """Check what can be checked without the data."""
    check_reader_options(settings)
    primary_criterion(settings)
    check_count(spelled("n_boot"), settings["n_boot"])
    check_count(spelled("max_markers"), settings["max_markers"], 1, 1000)
    require_fraction(spelled("penalty"), settings["penalty"], ends=True)
    for target in settings["grey_zone"]:
        require_fraction(spelled("grey_zone"), target, ends=True)
    make_categories(settings["cuts"], settings["lr"], 0.5)
    if settings["partial"]:
        partial_range(settings["partial"], None)
    if not (settings["reference"] or settings.get("reader")) and settings["margin"] is not None:
        raise refusal("margin_without_reference")
    if settings["smooth"] and settings["adjust"]:
        raise refusal("smooth_with_adjust")
    if settings.get("classes"):
        others = given(ReportOptions, settings)
        refuse_beside_classes({name: others.get(name) for name in FOR_TWO_GROUPS})
    for name in ("lr", "cuts"):
        if settings[name] and not (settings["base"] or settings["risks"]):
            raise refusal("option_without_models", name=name)


def check_against_data(cohort: Cohort, settings: Mapping[str, Any]) -> None:
    """Check the thresholds, the reference, the base model and the given risks."""
    if isinstance(cohort, ReaderCohort):
        cohort.readers(settings["threshold"], settings["margin"], settings["reference"])
        return
    cohort.prespecified(settings["threshold"], prevalence=settings["prevalence"])
    cohort.non_inferiority(settings["reference"], settings["margin"])
    if settings["reference"] is not None:
        cohort.curve(settings["reference"])
    if cohort.base:
        models = cohort.nested_test().freeze()
        if cohort.validation:
            models["full"].predict(cohort.validation.frame)
    if cohort.risks:
        rocnb.nri(cohort.outcome, cohort.risks[0], cohort.risks[-1], data=cohort.frame)


def _check_value(name: str, value: Any) -> None:
    try:
        check_options(settle(ReportOptions, {name: value}))
    except InputError as error:
        message = str(error)
        if not message.startswith(name):
            message = f"{spelled(name, value)} cannot be used: {message}"
        if (usual := declared(ReportOptions)[name].default) is not None:
            message += f" The default is {spelled(name, usual)}."
        raise InputError(message.replace(spelled(name), name)) from None


def check_parameters() -> None:
    """Check the parameters cell of the notebook that is running.

    Outside a notebook that has the parameters ``data`` and ``options``, there is nothing to check.

    Raises
    ------
    InputError
        If a value cannot be used, or a parameter is repeated inside ``options``.

    Examples
    --------
    >>> import rocnb
    >>> rocnb.check_parameters()
    """
    values = {name: running_shell().user_ns.get(name) for name in sorted(parameter_names())}
    options = values.get("options", {})
    if not isinstance(options, dict):
        raise InputError("options must be a dict, as in options = {} or options = {'sheet': 2}.")
    for name, value in values.items():
        if name in options:
            raise refusal("parameter_among_options", name=name, value=options[name])
        if name in declared(ReportOptions).keys() - _LEFT_TO_THE_CELLS:
            _check_value(name, value)

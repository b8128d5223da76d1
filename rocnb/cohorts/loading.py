"""Turn a table and the data options into a cohort."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from rocnb.cohorts import conditions as splitting
from rocnb.cohorts.cohort import Cohort, can_be_a_subgroup
from rocnb.cohorts.doubts import follow_up_notes, refuse_missing_codes, refuse_open_questions
from rocnb.cohorts.kinds import ReaderCohort, StagedCohort, check_reader_options, for_classes
from rocnb.cohorts.named import NamedColumns, named_columns
from rocnb.cohorts.participants import gap_notes, gap_table
from rocnb.cohorts.roles import Role, default_roles
from rocnb.cohorts.rows import horizons_of, select_rows, table_of
from rocnb.columns.design_columns import COLUMN_KEYWORDS
from rocnb.columns.marker import MarkerSet, as_marker_set
from rocnb.columns.outcome import Outcome, as_groups, require_both_groups
from rocnb.errors import InputError, check_count, first_few, refusal, require_choice, spelled
from rocnb.handover import handed_over
from rocnb.names import as_list, split_entry
from rocnb.options.commands import settle_with_tables
from rocnb.options.declaration import takes
from rocnb.options.groups import DataOptions
from rocnb.reading.header import SERIES
from rocnb.reading.layouts import GROUP, VALUE
from rocnb.reading.sheet import ATTRS_KEY
from rocnb.reading.table import Table
from rocnb.resources import EXAMPLES, is_example
from rocnb.stats.comparisons.readers import arrange
from rocnb.stats.curves.thresholds import FEWEST_SHOWN
from rocnb.stats.rules.validation import carried_competing, coded_as_before, require_rule
from rocnb.stored.rule_file import load_rule

MOST_DETAILED, USUALLY_DETAILED = 12, 6


@handed_over
@takes(DataOptions)
def cohort(data: Any, **options: Unpack[DataOptions]) -> Cohort:
    """Read a table, and give each column a role and each row a group.

    Parameters
    ----------
    data : path, DataFrame or an example's name
        An example given without ``outcome`` brings its own outcome and markers.
    **options
        The data options of ``rocnb report``, with underscores for hyphens: ``outcome``,
        ``positive``, ``markers`` and the others of docs/commands.md. One that is written
        ``COL=VALUE`` there may be a dict here, and ``samples`` may be a DataFrame.

    Returns
    -------
    Cohort
        With ``classes``, a `StagedCohort`, and with ``reader`` a `ReaderCohort`.

    Raises
    ------
    InputError
        If the table leaves something open. The message names the option that settles it.

    See Also
    --------
    read_table : The whole table, as a DataFrame.

    Examples
    --------
    >>> import rocnb
    >>> cohort = rocnb.cohort("wdbc", outcome="diagnosis", positive="M", markers="mean_radius")
    >>> cohort.n_cases, round(cohort.curve("mean_radius").auc, 3)
    (212, 0.938)
    """
    settings = settle_with_tables(DataOptions, options)
    if not (settings["outcome"] or settings["groups"]) and is_example(data):
        settings = _with_usual_options(settings, EXAMPLES[data])
    check_reader_options(settings)
    if settings["classes"] or settings["scores"]:
        settings = for_classes(settings)
    if settings["groups"]:
        settings = _for_groups(settings)
    second: Any = settings["validation"]
    table, conditions = table_of(data, settings), list[str]()
    if second is not None and settings["validation_where"]:
        raise InputError(f"Give either {spelled('validation')} or {spelled('validation_where')}.")
    if (kind := settings["validation_kind"]) is not None:
        require_choice(spelled("validation_kind"), kind, ("external", "temporal", "split"))
        if second is None and not settings["validation_where"]:
            raise InputError(f"{spelled('validation_kind')} needs {spelled('validation')}.")
    if settings["validation_where"]:
        table, second, conditions = splitting.split_table(table, settings)
    development = _cohort_of(table, settings)
    if second is not None:
        settings = splitting.validation_options(development, settings)
        try:
            second = second if conditions else table_of(second, settings)
            validation = _cohort_of(second, settings)
        except InputError as error:
            raise InputError(f"In the validation cohort: {error}") from None
        if not (conditions or settings["count"] or settings["weight"]):  # or a row is a pattern
            splitting.refuse_shared_patients(validation, development)
        validation = replace(splitting.matched(validation, development), conditions=conditions)
        development = replace(development, validation=validation)
    _ = development.curves  # ranked here once, rather than in each of a report's kernels
    return development


def _cohort_of(table: Table, settings: dict[str, Any]) -> Cohort:
    named = named_columns(table, settings)
    table, outcome, flow = select_rows(table, named, settings)
    roles = named.roles()
    if not named.markers:
        roles |= default_roles(table, named.settled(), outcome.design)
    if not named.reader:
        refuse_open_questions(table, outcome, named, roles)
    markers = _markers(table, outcome, named, roles)
    _check_other_columns(table, outcome, named)
    in_use = list(dict.fromkeys([outcome.name, *markers.names, *named.covariates()]))
    unnamed = Role("not named", "other markers were named")
    notes = []
    if not (outcome.classes or named.reader):  # these speak of cases and controls
        notes = [*follow_up_notes(table, outcome, named), *gap_notes(gap_table(markers, outcome))]
    kind = partial(StagedCohort, scores=bool(settings["scores"])) if outcome.classes else Cohort
    if named.reader:  # from here on, a row is a case
        if len(markers) > 1:
            raise InputError(f"Name the one column of ratings with {spelled('markers')}.")
        keys = list(map(table.column, [*named.reader, *named.case, *named.modality]))
        first, ratings = arrange(outcome, markers.marker(0), keys, settings["standalone"])
        table, outcome = table.subset(first), outcome.subset(first)
        flow, kind = flow.with_groups(outcome), cast(Any, partial(ReaderCohort, ratings=ratings))
        refuse_open_questions(table, outcome, named, roles)
    return kind(
        name=table.name,
        outcome=outcome,
        markers=markers,
        frame=_frame(table, in_use),
        directions=named.directions(markers.names),
        top=_how_many_detailed(settings["top"], len(markers)),
        roles={name: roles.get(name, unnamed) for name in table.frame.columns},
        flow=flow,
        reading=table.how,
        by=named.by[0] if named.by else None,
        base=named.base,
        categorical=named.categorical,
        risks=named.risks,
        described=named.describe,
        horizons=horizons_of(outcome, settings),
        labels=_labels(table, in_use, settings["label"]),
        notes=(*notes, *table.notes),
    )


def _for_groups(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the data options for the two columns that a column for each group becomes."""
    for option in ("outcome", "positive", "negative", "classes", "long", "samples"):
        if settings[option] is not None:
            raise InputError(f"Give either {spelled('groups')} or {spelled(option)}.")
    cases, controls = settings["groups"]
    stacked = {"outcome": GROUP, "positive": [cases], "negative": [controls]}
    return settings | stacked | {"markers": settings["markers"] or [VALUE]}


def _with_usual_options(settings: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    """Fill in an example's own outcome, markers and follow-up, around the options given."""
    filled = settings | {"outcome": usual.get("outcome")}
    if not (settings["positive"] or settings["negative"] or settings["classes"]):
        filled["positive"] = usual.get("positive")
    if not (settings["markers"] or settings["risks"]):
        taken = [*as_list(settings["exclude"]), *as_list(settings["base"])]
        filled["markers"] = [name for name in usual.get("markers", []) if name not in taken]
    for name in ("time", "horizon"):
        filled[name] = settings[name] or usual.get(name, settings[name])
    return filled


def _markers(
    table: Table, outcome: Outcome, named: NamedColumns, roles: dict[str, Role]
) -> MarkerSet:
    """Return the markers. Refuse a named one that lacks a group, and mark a default one unused."""
    names = named.markers or [name for name in table.frame if roles[name].role == "marker"]
    if not names:
        reasons = [f"{name} ({why})" for name, (role, why) in roles.items() if role != "outcome"]
        if table.how["format"] == SERIES and "layout" not in table.how:
            raise refusal("series_without_results", table=table)
        raise refusal(
            "no_numeric_column", table=table, why=first_few(reasons, 15) or "none but the outcome"
        )
    if not named.markers:
        table.refuse_duplicates_among(names)
    markers = as_marker_set(_frame(table, names), table.column)
    wells = table.wells or table  # an average would hide a code
    results = as_marker_set(_frame(wells, names), wells.column) if table.wells else markers
    refuse_missing_codes(wells, names, results.values)
    n1, n0 = markers.measured(outcome)
    usable = (n1 > 0) & (n0 > 0)
    for position in np.flatnonzero(~usable):
        if named.markers or not usable.any():
            require_both_groups(n1[position], n0[position], outcome.name, names[position])
        group = "control" if n1[position] else "case"
        roles[names[position]] = Role("unused", f"no {group} has a value")
    for why, useless in () if named.markers else _useless(markers.values, outcome):
        if (usable & ~useless).any():  # otherwise, the analysis says what is wrong
            roles |= {names[at]: Role("unused", why) for at in np.flatnonzero(usable & useless)}
            usable &= ~useless
    return markers.subset(usable)


def _useless(values: np.ndarray, outcome: Outcome) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each further reason to leave out default markers, with those to which it applies."""
    if classes := outcome.classes:
        for code, label in enumerate(classes.labels):
            rows = outcome.has_outcome & (classes.codes == code)
            yield f"no row in {label} has a value", np.isnan(values[:, rows]).all(axis=1)
    yield "one value throughout", np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)


def _frame(table: Table, names: list[str]) -> pd.DataFrame:
    frame = table.frame.take(list(map(table.frame.columns.get_loc, names)), axis=1)
    about = {name: table.about[name] for name in names if name in table.about}
    frame.attrs = {ATTRS_KEY: about} if about else {}
    return frame


def _check_other_columns(table: Table, outcome: Outcome, named: NamedColumns) -> None:
    lengths = [] if named.start else named.time
    for name in [*named.base, *named.describe, *named.where, *named.adjust, *lengths]:
        column = table.column(name)
        if column.problem and name not in named.categorical:
            raise InputError(column.problem)
        if column.values.dtype.kind in "iuf" and name not in named.categorical:
            values = table.frame[name].to_numpy(float, na_value=np.nan)
            refuse_missing_codes(table, [name], values[None], zeros=name not in lengths)
    for name in named.by:
        codes, labels = as_groups(table.column(name))
        if sum(can_be_a_subgroup(outcome, codes == code) for code in range(len(labels))) < 2:
            raise refusal("too_few_subgroups", name=name, least=FEWEST_SHOWN)


def _how_many_detailed(top: int | None, n_markers: int) -> int:
    if top is not None:
        return min(check_count(spelled("top"), top, 1, MOST_DETAILED), n_markers)
    return n_markers if n_markers <= MOST_DETAILED else USUALLY_DETAILED


def _labels(table: Table, in_use: list[str], entries: list[str] | None) -> dict[str, str]:
    """Return the stated labels, and the file's own where they tell the columns apart."""
    in_file = pd.Series({name: table.labels[name] for name in in_use if name in table.labels})
    labels = in_file.drop_duplicates(keep=False).to_dict()
    for entry in as_list(entries):
        name, text = split_entry(entry, table.frame.columns)
        if name is None or not text:
            example = spelled("label", f"{in_use[1]}=Its name in the report")
            raise refusal("label_syntax", entry=entry, example=example)
        labels[name] = text
    return labels


@handed_over
@takes(DataOptions)
def new_cohort(rule: Any, data: Any, **options: Unpack[DataOptions]) -> Cohort:
    """Read a table as the cohort that a frozen rule needs, for `rocnb.validate`.

    Parameters
    ----------
    rule : Rule or RiskModel, or the path of a rule file
    data, **options
        As for `rocnb.cohort`, but the markers are the rule's. The outcome's column is by default
        that of the development cohort, and so is its coding if it has the very same values.
        Its design carries over as in `rocnb.validate`.

    Returns
    -------
    Cohort

    Examples
    --------
    >>> import rocnb
    >>> wdbc = rocnb.load_dataset("wdbc")
    >>> curve = rocnb.roc("diagnosis", "mean_radius", data=wdbc[::2], positive="M")
    >>> rule = curve.cutpoint().freeze()
    >>> rocnb.validate(rule, rocnb.new_cohort(rule, wdbc[1::2])).curve.n_cases
    110
    """
    rule = load_rule(rule) if isinstance(rule, str | os.PathLike) else rule
    require_rule(rule)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if "markers" in given:
        raise InputError(f"A rule brings its own markers. Leave out {spelled('markers')}.")
    given = _with_needs_of(rule, data, given)
    if not given.keys() & {"positive", "negative", "groups"}:
        coding = {"positive": rule.development["positive"]}
        if isinstance(rule.development["negative"], list):
            coding["negative"] = rule.development["negative"]
        with suppress(InputError):  # a fault of the table itself is raised again below
            carried = cohort(data, **given, **coding)
            labels = [*as_list(carried.outcome.case_value), *as_list(carried.outcome.control_value)]
            if coded_as_before(rule, [*labels, *carried.flow.set_aside]):
                return carried
    return cohort(data, **given)


def _with_needs_of(rule: Any, data: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Add the data options that the rule implies to those that were given."""
    options: dict[str, Any] = {"markers": list(map(str, rule.markers))}
    if "groups" not in given:
        options["outcome"] = rule.development["outcome"]
    columns: Any = ()
    if (rule.design.keys() - given.keys()) & ({*COLUMN_KEYWORDS, "competing"} - {"time"}):
        settings = settle_with_tables(DataOptions, options | given)
        table = table_of(data, settings)
        columns = table.frame.columns
        if "competing" in rule.design:
            column = table.column(str(settings["outcome"]))
            options["competing"] = carried_competing(rule, column, given.get("positive"))
    options |= rule.design_for(columns, given) | given
    if rule.covariates:  # so that the cohort keeps these columns
        options["describe"] = [*as_list(given.get("describe")), *rule.covariates]
    if "order" not in given:
        options["order"] = rule.graded
    return options

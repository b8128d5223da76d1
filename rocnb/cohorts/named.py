"""The columns that the options name."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import combinations, product
from typing import Any

from rocnb.cohorts.conditions import condition_column
from rocnb.cohorts.roles import DATE, IDENTIFIER, ROW_NUMBER, Role, doubtful_columns, role_of
from rocnb.columns import headings
from rocnb.errors import MAX_GROUPS, InputError, refusal, spelled
from rocnb.names import as_list, name_key
from rocnb.reading.table import Table

# Option: role. Of a column that several name, the last role is shown.
_ROLES = {
    "where": "condition",
    "describe": "described",
    "adjust": "adjusted for",
    "by": "subgroups",
    "base": "base model",
    "risks": "risk",
    "markers": "marker",
    "strata": "strata",
    "cluster": "cluster",
    "weight": "weight",
    "count": "count",
    "start": "start of follow-up",
    "time": "follow-up",
    **{option: option for option in ("reader", "case", "modality", "outcome")},
}
# Pairs of options that cannot name one column. A cluster's identifier must reach no output.
_EXCLUSIVE = [
    ("higher", "lower"),
    ("time", "start"),
    *product(["markers"], ["exclude", "adjust", "weight", "count", "time", "start"]),
    *product(["outcome"], ["base", "adjust", "weight", "count", "time", "start"]),
    *product(["cluster"], ["outcome", "markers", "by", "base", "describe", "adjust"]),
    *product(["reader", "case", "modality"], ["outcome", "markers", "describe"]),
    *combinations(["reader", "case", "modality"], 2),
]


@dataclass(frozen=True, kw_only=True)
class NamedColumns:
    """For each option of these names, its columns as the table spells them."""

    outcome: list[str]
    markers: list[str]
    exclude: list[str]
    higher: list[str]
    lower: list[str]
    by: list[str]
    base: list[str]
    categorical: list[str]
    risks: list[str]
    describe: list[str]
    where: list[str]
    cluster: list[str]
    weight: list[str]
    strata: list[str]
    count: list[str]
    time: list[str]
    start: list[str]
    adjust: list[str]
    reader: list[str]
    case: list[str]
    modality: list[str]

    def roles(self) -> dict[str, Role]:
        """Return the role of each column that has one by an option."""
        roles = dict.fromkeys(self.exclude, Role("excluded", "set aside by an option"))
        for option, role in _ROLES.items():
            for name in getattr(self, option):
                if option != "where" or name not in roles:
                    roles[name] = Role(role, "named by an option")
        return roles

    def settled(self) -> set[str]:
        """Return the columns whose role is fixed. That of a condition may still be a marker."""
        return {name for name, (role, _) in self.roles().items() if role != "condition"}

    def covariates(self) -> list[str]:
        """Return the columns that an analysis needs beside the outcome and the markers."""
        return [*self.by, *self.base, *self.risks, *self.describe, *self.adjust]

    def directions(self, markers: list[str]) -> dict[str, str]:
        """Return the stated directions. A higher risk means disease without saying so."""
        directions = {name: "higher" for name in self.risks if name in markers}
        directions |= dict.fromkeys(self.higher, "higher") | dict.fromkeys(self.lower, "lower")
        if unknown := [name for name in directions if name not in markers]:
            raise refusal("direction_of_no_marker", name=unknown[0])
        return directions


def named_columns(table: Table, settings: Mapping[str, Any]) -> NamedColumns:
    """Find the columns, and refuse options that contradict each other."""
    if settings["outcome"] is None:
        names = doubtful_columns(table)
        likely = next((name for name in names if table.frame[name].nunique() == 2), names[0])
        raise refusal("outcome_unnamed", likely=likely, table=table)
    given = {option.name: as_list(settings[option.name]) for option in fields(NamedColumns)}
    given["where"] = [
        condition_column(table, condition)
        for condition in [*given["where"], *as_list(settings.get("validation_where"))]
        if condition not in table.excluded
    ]
    sharing = {name_key(heading): names for heading, names in table.repeated.items()}
    given["exclude"] = [
        column for name in given["exclude"] for column in sharing.get(name_key(name), [name])
    ]
    named = NamedColumns(
        **{option: list(dict.fromkeys(map(table.find, names))) for option, names in given.items()}
    )
    _refuse_contradictions(named)
    for name in named.describe:
        if _gives_people_away(table, name):
            raise refusal("identifying_column", name=name)
    for name in () if named.start else named.time:
        if table.frame[name].dtype.kind in "iuf" and role_of(table, name) == DATE:
            raise refusal("dates_without_start", name=name)
    return replace(named, markers=named.markers or named.risks)


def _refuse_contradictions(named: NamedColumns) -> None:
    if named.base and named.risks:
        raise refusal("base_and_risks")
    if len(named.risks) > 2:
        raise InputError(f"{spelled('risks')} takes one column of risks, or an old and a new one.")
    if named.categorical and not (named.base or named.describe):
        raise InputError(f"{spelled('categorical')} has no effect without {spelled('base')}.")
    if named.outcome[0] in named.markers:
        raise InputError(f"The outcome {named.outcome[0]!r} cannot be a marker too.")
    for first, second in _EXCLUSIVE:
        if both := [name for name in getattr(named, first) if name in getattr(named, second)]:
            raise refusal("named_twice", name=both[0], first=first, second=second)


def _gives_people_away(table: Table, name: str) -> bool:
    values = table.frame[name]
    if values.nunique() <= min(MAX_GROUPS, len(values) / 3) or table.column(name).problem:
        return headings.says_only_identifier(name)
    if values.dtype.kind not in "iuf":
        return True
    return role_of(table, name) in (IDENTIFIER, ROW_NUMBER, DATE)

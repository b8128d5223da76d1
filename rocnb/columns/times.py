"""Follow-up times from a table's columns, which hold lengths of time or dates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from rocnb.columns import headings
from rocnb.columns.marker import as_amounts
from rocnb.errors import refusal, require_choice, spelled
from rocnb.options.commands import settle
from rocnb.options.declaration import DAYS_IN
from rocnb.options.groups import DesignOptions
from rocnb.reading.sheet import Column

# With every kind of punctuation as a hyphen.
_CLEAR_FORMS = ("%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%d%b%y", "%b-%d-%Y")
_DAY_FIRST = (*_CLEAR_FORMS, "%d-%m-%Y", "%d-%m-%y", "%d%m%Y")
_MONTH_FIRST = (*_CLEAR_FORMS, "%m-%d-%Y", "%m-%d-%y", "%m%d%Y")
_SERIAL_DAYS = (3000, 80_000)  # as spreadsheets, SAS, Stata and R count dates


def unit_of(names: Sequence[str], stated: str | None, dated: bool) -> str | None:
    """Return the unit of follow-up: as stated, in days between dates, or as the headings say."""
    if stated is not None:
        require_choice(spelled("time_unit"), stated, DAYS_IN)
    if stated or dated:
        return stated or "days"
    units = {unit for name in names if (unit := headings.time_unit(name))}
    if len(units) > 1:
        raise refusal("mixed_time_units", names=names, units=sorted(units))
    return units.pop() if units else None


def in_unit(horizon: Any, unit: str | None) -> Any:
    """Return a horizon such as "5 years" as a number in the unit of follow-up."""
    if isinstance(horizon, str):
        (horizon,) = settle(DesignOptions, {"horizon": horizon})["horizon"]
    if not isinstance(horizon, str):
        return horizon
    if unit is None:
        raise refusal("time_unit_unknown", horizon=horizon, units=list(DAYS_IN))
    length, horizon_unit = horizon.split()
    return converted(float(length), horizon_unit, unit)


def converted(length: float, unit: str, into: str) -> float:
    """Return a length of time in another unit."""
    return length if unit == into else round(length * DAYS_IN[unit] / DAYS_IN[into], 10)


def starts_and_ends(times: Sequence[Column], start: Column | None) -> tuple[Any, np.ndarray]:
    """Return when each row's follow-up starts, and its first value among ``times``.

    With ``start`` both are dates, counted in days. Otherwise it starts at 0.
    """
    if start is not None:
        starts, *ends = _as_days([start, *times])
    else:
        starts, ends = np.zeros(1), list(map(_lengths, times))
    end = reduce(lambda first, later: np.where(np.isnan(first), later, first), ends)
    if start is not None and (backward := end < starts).any():
        place = start.locate(int(backward.argmax()))
        raise refusal("ends_before_start", name=start.name, place=place, n=backward.sum())
    return starts, end


def _lengths(column: Column) -> np.ndarray:
    if column.values.dtype.kind in "OM" and not np.isnan(_read_dates(column, _DAY_FIRST)).all():
        raise refusal("dates_without_start", name=column.name)
    if "below" not in column.limits:  # >60 was followed to 60
        column = replace(column, limits={})
    return as_amounts(column, "a follow-up time")


def _as_days(columns: Sequence[Column]) -> list[np.ndarray]:
    """Count dates in days. All the columns together show whether the day or the month is first."""
    if all(column.values.dtype.kind in "iuf" for column in columns):
        days = [np.floor(as_amounts(column, "a date")) for column in columns]
        if not any(((day < _SERIAL_DAYS[0]) | (day > _SERIAL_DAYS[1])).any() for day in days):
            return days
    readings = [
        np.array([_read_dates(column, forms) for column in columns])
        for forms in (_DAY_FIRST, _MONTH_FIRST)
    ]
    best, other = sorted(readings, key=lambda days: np.isnan(days).sum())
    unread = np.isnan(best) & [pd.notna(column.values) for column in columns]
    unclear = (best != other) & ~np.isnan(best) & (np.isnan(best) == np.isnan(other)).all()
    for cells, problem in (
        (unread, "is no date, or is not written like the other dates"),
        (unclear, "could have the day or the month first, and no other date shows which"),
    ):
        for place, row in np.argwhere(cells)[:1]:
            column, text = columns[place], str(columns[place].values[row])
            raise refusal("bad_date", column=column, row=row, text=text, problem=problem)
    return list(best)


def _read_dates(column: Column, forms: Sequence[str]) -> np.ndarray:
    """Return days since 1970 by the form that fits most cells, and NaN where it does not fit."""
    codes, distinct = pd.factorize(column.values)
    text = pd.Series(distinct).astype(str).str.strip()
    if text.str.match(r"\d\d?\.\d\d?\.").any():  # with points, the day always comes first
        forms = _DAY_FIRST
    for pattern, tidied in (
        (r"[T\s:]\d\d?:\d\d.*$|\.0$", ""),  # the time of day
        (r"([A-Za-z]{3})[A-Za-z]+", r"\1"),
        (r"[\s,./年月-]+", "-"),
        (r"日$", ""),
        (r"^(\d{7})$", r"0\1"),  # a number, which has lost its leading zero
    ):
        text = text.str.replace(pattern, tidied, regex=True)
    readings = (pd.to_datetime(text, format=form, errors="coerce") for form in forms)
    dates = max(
        (day.where(day.dt.year.between(1880, 2100)) for day in readings), key=pd.Series.count
    )
    days = (dates - pd.Timestamp(0)).dt.days.to_numpy(float, na_value=np.nan)
    return np.append(days, np.nan)[codes]


def gaps_of_one_outcome(time: np.ndarray, known: np.ndarray, *ended: np.ndarray) -> np.ndarray:
    """Return the rows without a time, if they belong to one outcome far more than to the others.

    ``ended`` has a mask for each kind of event. Some files give everyone else a time of 0.
    """
    censored = known & ~np.logical_or.reduce(ended)
    gaps, zeros = known & np.isnan(time), censored & (time == 0)
    if zeros.sum() >= max(10, 0.9 * censored.sum()):
        gaps |= zeros
    for group in (censored, *ended) if gaps.any() else ():
        in_group, others = gaps[group], gaps[known & ~group]
        if in_group.size and others.size:
            overall = gaps.sum() / known.sum()
            chance = np.sqrt(overall * (1 - overall) * (1 / in_group.size + 1 / others.size))
            uneven = in_group.mean() > others.mean() + max(others.mean() + 0.1, 3 * chance)
            if uneven or (in_group.all() and in_group.size > 1 and not others.all()):
                return gaps & group
    return np.zeros_like(known)


def completed(names: list[str], gaps: np.ndarray, of_events: bool, table: Any) -> list[str]:
    """Add to the columns of follow-up the one that best fills their gaps. The events' is first."""
    if table is None or len(table) != gaps.size or not gaps.any():
        return names
    filled = (table.notna() & table.ne(0).fillna(False)).drop(columns=names, errors="ignore")
    in_gaps, elsewhere = filled[gaps].mean(), filled[~gaps].mean()
    headed = np.array([headings.says_follow_up(str(name)) for name in filled], bool)
    merit = (headed + in_gaps - elsewhere / 2)[(in_gaps > 0.5) & (headed | (elsewhere < 0.5))]
    if merit.empty:
        return names
    return [merit.idxmax(), *names] if of_events else [*names, merit.idxmax()]


def refuse_gaps(names: list[str], gaps: np.ndarray, event: np.ndarray, table: Any) -> None:
    """Refuse follow-up whose missing times are those of one outcome."""
    if not gaps.any():
        return
    of_events = bool(event[gaps].all())
    both = completed(names, gaps, of_events, table)
    advice = f"Fill in their times or, if another column has them, add it to {spelled('time')}."
    if both != names:
        advice = f"Their times seem to be in another column: give {spelled('time', *both)}."
    raise refusal("times_lacking", n=gaps.sum(), of_events=of_events, names=names, advice=advice)

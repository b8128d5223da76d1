"""Give a role to each column that no option names, by the first rule whose evidence it shows."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rocnb.columns import headings
from rocnb.columns.design import Design
from rocnb.columns.outcome import encode_labels
from rocnb.errors import MAX_GROUPS
from rocnb.reading.labels import evident_ranks
from rocnb.reading.table import Table

_SAMPLE = 2000
_LAST_YEAR = 2050
_LAST_DAY = 55_000  # of that year, as spreadsheets count
_NINES = [10.0**length - 1 for length in range(4, 15)]
_FEWEST = 20  # values, to judge by their spread


@dataclass(frozen=True)
class Evidence:
    """A column of a table, and what can be told from it. Each fact is worked out when asked for.

    ``among_counts`` says that the table has many columns of large whole numbers, as an assay's
    output has, so that being one of them is no sign. ``design`` is the analysis's, if it has one.
    """

    table: Table
    name: str
    among_counts: bool = False
    design: Design | None = None

    @cached_property
    def cells(self) -> pd.Series:
        return self.table.frame[self.name]

    @cached_property
    def values(self) -> np.ndarray:
        """A numeric column without its gaps."""
        values = self.cells.to_numpy(float, na_value=np.nan)
        gaps = np.isnan(values)
        return values[~gaps] if gaps.any() else values

    @cached_property
    def sample(self) -> np.ndarray:
        return self.values[:: max(1, self.values.size // _SAMPLE)]

    @cached_property
    def n_distinct(self) -> int:
        return np.unique(self.sample).size

    @cached_property
    def is_whole(self) -> bool:
        return bool(np.isfinite(self.sample).all() and not (self.sample % 1).any())

    def has_evident_order(self) -> bool:
        """Tell whether labels are yes and no, or grades such as negative, trace and 2+."""
        labels = encode_labels(self.cells.array[:1000], MAX_GROUPS)[1]
        if len(labels) <= MAX_GROUPS:
            labels = encode_labels(self.cells.array, MAX_GROUPS)[1]
        return len(set(evident_ranks(labels) or ())) > 1

    def flags_an_end_point(self) -> bool:
        """Tell whether the heading is an end point's, and the values are two, or 0, 1 and 2."""
        followed = bool(self.design and self.design.follow_up)
        if not headings.says_end_point(self.name, followed):
            return False
        return self.cells.nunique() <= 2 or set(self.cells.dropna().unique()) == {0, 1, 2}

    def is_in_every_cluster(self) -> bool:
        """Tell whether each cluster has the same numbers from 1 up, as those of its readers."""
        if self.design is None or self.design.cluster is None or self.sample.min() != 1:
            return False
        by_cluster = self.cells.groupby(self.design.cluster)
        return by_cluster.mean().nunique() == 1 and by_cluster.nunique().min() == self.sample.max()

    def holds_years(self) -> bool:
        """Tell whether numbers are years, perhaps with the month as in 1982.05."""
        return 1900 <= self.sample.min() <= self.sample.max() <= _LAST_YEAR and self.n_distinct >= 5

    def holds_dates(self) -> bool:
        """Tell whether numbers are dates without their punctuation."""
        if not self.is_whole:
            return False
        series = _series(self.sample)
        return _are_dates(self.sample) or bool(series and _are_dates(np.concatenate(series)))

    def holds_record_numbers(self) -> bool:
        """Tell whether whole numbers are record numbers, in one series or in one for each site."""
        series = _series(self.sample)
        lengths = [np.log10(part).astype(int) + 1 for part in series]
        of_sites = series if all(digits[0] == digits[-1] >= 5 for digits in lengths) else []
        return not self.among_counts and any(map(_are_record_numbers, [self.sample, *of_sites]))

    def is_evenly_spread(self) -> bool:
        """Tell whether positive numbers all differ, and have no typical size."""
        sample = self.sample
        distinct = self.n_distinct == sample.size >= _FEWEST
        return distinct and sample.min() > 0 and _peakedness(sample) < 0

    def counts_the_rows(self) -> bool:
        """Tell whether whole numbers count up: with gaps, anew in each group, or shuffled."""
        values = self.values
        if values.size < 5 or len(set(values[:5].tolist())) < 5:
            return False
        steps = np.diff(values)
        restarts = values[1:][steps != 1]
        if not restarts.size:
            return True
        if values.size < _FEWEST:
            return False
        if values[0] == 1 and restarts.size <= 3 and (restarts == 1).all():
            return True
        if (steps > 0).all():
            return self.name == self.table.frame.columns[0] or restarts.size < values.size / 4
        crowded = np.ptp(values) < 1.25 * values.size
        return crowded and self.n_distinct == self.sample.size and pd.Index(values).is_unique


def end_points(table: Table, names: list[str], design: Design | None) -> tuple[set[str], set[str]]:
    """Return the columns that are times to some end point, and those that flag one.

    Such a pair shares a name, as stroke and stroke_time do, and those without the event have a time
    too. Or the time often equals the follow-up, and is shorter only with the flag.
    """
    if not (design and design.follow_up) and len(set(map(headings.end_point, names))) == len(names):
        return set(), set()
    frame = table.frame.iloc[:_SAMPLE][names]
    sizes = frame.nunique()
    two_valued = list(frame.columns[sizes.between(2, 3)])
    by_end_point = {headings.end_point(name): name for name in two_valued}
    times, flags = set(), set()
    for name in frame.loc[:, sizes > 3].select_dtypes("number"):
        values = frame[name].astype(float)
        if (stem := headings.end_point(name)) and (flag := by_end_point.get(stem)):
            worded = headings.says_time_to(name) or headings.says_end_point(flag, followed=False)
            if worded and values.groupby(frame[flag], observed=True).median().gt(0).all():
                times.add(name)
                flags.add(flag)
        if design and design.follow_up:
            follow_up = design.follow_up.time[:_SAMPLE]
            same = np.isclose(values, follow_up)
            if 4 * same.sum() > values.count() and values[same].nunique() >= 10:
                times.add(name)
                shorter = (values < follow_up) & ~same
                flags |= {x for x in two_valued if _marks(frame[x][shorter], frame[x][same])}
    return times, flags


def _marks(shorter: pd.Series, same: pd.Series) -> bool:
    return shorter.count() >= 15 and shorter.nunique() == 1 and same.isin(shorter).mean() < 0.5


def _series(sample: np.ndarray) -> list[np.ndarray]:
    """Split long numbers at fivefold gaps, leaving out outliers such as 0, 99999 or a typo."""
    if sample.max() < 10_000:
        return []
    ordered = np.sort(sample[(sample > 0) & ~np.isin(sample, _NINES)])
    parts = np.split(ordered, np.flatnonzero(ordered[1:] > 5 * ordered[:-1]) + 1)
    kept = [part for part in parts if part.size > sample.size / 10]
    return kept if sum(map(len, kept)) >= 0.75 * sample.size else []


def _are_dates(sample: np.ndarray) -> bool:
    """Tell whether all are dates in one order such as 19820131 or 310182."""
    if 1e11 < sample.min() <= sample.max() < 1e14:  # with the time of day
        sample = sample // 10 ** (int(np.log10(sample.max())) - 7)
    if np.unique(sample).size < 5 or sample.min() < 1900 or not 1e5 <= sample.max() < 1e8:
        return False
    year_digits = 4 if sample.max() >= 1e6 else 2
    year_first = sample // 10**4, sample % 10**4
    year_last = sample % 10**year_digits, sample // 10**year_digits
    for year, rest in (year_first, year_last):
        in_era = year_digits == 2 or (year.min() >= 1880 and year.max() <= _LAST_YEAR)
        smaller, larger = sorted((rest // 100, rest % 100), key=np.max)
        valid = smaller.max() <= 12 and larger.max() <= 31 and min(smaller.min(), larger.min()) > 0
        if in_era and valid:
            return True
    return False


def _are_record_numbers(sample: np.ndarray) -> bool:
    """Tell whether long numbers lack what results have: rounding, a typical size, and a tail."""
    low, high, n_distinct = sample.min(), sample.max(), np.unique(sample).size
    if high < 1000 or low <= 0 or n_distinct < max(8, sample.size / 10):
        return False
    if (sample % 10 == 0).mean() > 0.5:
        return False
    decade, peakedness = 10 ** int(np.log10(low)), _peakedness(sample)
    one_length = high < 10 * decade
    fills_its_length = one_length and low < 2.5 * decade and high > 8 * decade
    if high < 10_000:  # many results are as short, so every sign is needed
        return fills_its_length and n_distinct == sample.size >= _FEWEST and peakedness < 0
    if high - low < high / 10:  # all start alike
        return True
    if fills_its_length or (one_length and decade >= 1e6):
        return not (high < 1e8 and peakedness > 3 and _can_be_symmetric(sample))
    if 20_000 < high < _LAST_DAY and sample.size >= _FEWEST and peakedness < -2:  # serial dates
        return True
    wide = high > 4 * low or sample.size >= 50
    return wide and peakedness < (1 if sample.size >= _FEWEST else 0)


def _peakedness(sample: np.ndarray) -> float:
    """Return the log-likelihood ratio of a normal or log-normal distribution to a uniform one."""
    logs = np.log(sample)
    spread = min(sample.std(), logs.std() * np.exp(logs.mean()))
    width = np.ptp(sample) * (sample.size + 1) / (sample.size - 1)
    return float(sample.size * np.log(width / (spread * math.sqrt(math.tau * math.e))))


def _can_be_symmetric(sample: np.ndarray) -> bool:
    """Tell whether values are about symmetric as they are, as logarithms, or in between."""
    plain, logged = (np.mean(((x - x.mean()) / x.std()) ** 3) for x in (sample, np.log(sample)))
    return bool(plain > -0.5 and logged < 0.5)


class Role(NamedTuple):
    """What a column is used for, and why."""

    role: str
    why: str


LEFT_OUT = ("excluded", "unused")
IDENTIFIER = Role("unused", "identifier")
ROW_NUMBER = Role("unused", "identifier or row number")
DATE = Role("unused", "date")
FOLLOW_UP = Role("unused", "length of follow-up")
END_POINT = Role("unused", "another end point")
DESIGN = Role("unused", "number of a reader, method or fold")
UNREADABLE = Role("unused", "has cells that are no numbers")
NUMERIC = Role("marker", "numeric")
_FORM_STATUSES = ({0}, {2}, {0, 2}, {1, 2}, {0, 1, 2})  # of REDCap, where 2 is complete
_MOST_CODE_COLUMNS = 12
_NUMBERED_FEATURE = re.compile(r"\d")  # as most genes, probes and peaks are
_EDGE = 200  # columns at each side of a wide table, where its bookkeeping stands

Rules = tuple[tuple[Role, Callable[[Evidence], Any]], ...]
_FOR_LABELS: Rules = (
    (Role("marker", "ordered grades"), lambda c: getattr(c.cells.dtype, "ordered", False)),
    (IDENTIFIER, lambda c: headings.says_identifier(c.name) and not headings.says_measured(c.name)),
    (DATE, lambda c: headings.says_date(c.name) or c.cells.dtype.kind == "M"),
    (UNREADABLE, lambda c: "problem" in c.table.about.get(c.name, {})),
    (IDENTIFIER, lambda c: pd.api.types.infer_dtype(c.cells[:100]) == "integer"),  # past 64 bits
    (END_POINT, Evidence.flags_an_end_point),
    (Role("marker", "yes or no, or grades with an evident order"), Evidence.has_evident_order),
    (Role("unused", "not numeric"), lambda c: True),
)
_FOR_NUMBERS: Rules = (
    (IDENTIFIER, lambda c: c.name in c.table.padded and not headings.says_measured(c.name)),
    (NUMERIC, lambda c: not c.values.size),
    (DATE, lambda c: headings.says_date(c.name) and abs(c.values).max() > 6000),  # days since 1900
    (IDENTIFIER, lambda c: headings.says_only_identifier(c.name)),
    (DATE, lambda c: c.holds_years() or c.holds_dates()),
    (FOLLOW_UP, lambda c: headings.says_follow_up(c.name) and c.n_distinct > 2),
    (END_POINT, Evidence.flags_an_end_point),
    # The remaining kinds of bookkeeping are whole numbers.
    (NUMERIC, lambda c: not c.is_whole),
    (ROW_NUMBER, Evidence.counts_the_rows),
    (NUMERIC, lambda c: headings.says_measured(c.name)),
    (IDENTIFIER, Evidence.holds_record_numbers),
    (DESIGN, lambda c: headings.says_design(c.name) or c.is_in_every_cluster()),
    (NUMERIC, lambda c: _is_a_matrix(c.table) and headings.is_description(c.name)),
    # Unless sorted, these two are prothrombin time and nitric oxide.
    (ROW_NUMBER, lambda c: c.name.lower() in ("pt", "no") and (np.diff(c.sample) >= 0).all()),
    (NUMERIC, lambda c: c.name.lower() in ("pt", "no")),
    (IDENTIFIER, lambda c: headings.says_identifier(c.name)),
    (IDENTIFIER, lambda c: headings.says_number(c.name) and c.is_evenly_spread()),
    (Role("unused", "batch or place"), lambda c: headings.says_batch(c.name)),
    (
        Role("unused", "form status"),
        lambda c: c.name.lower().endswith("_complete") and set(c.sample) in _FORM_STATUSES,
    ),
    (IDENTIFIER, lambda c: c.name.lower().startswith("redcap_")),
    (NUMERIC, lambda c: True),
)


def role_of(
    table: Table, name: str, among_counts: bool = False, design: Design | None = None
) -> Role:
    """Return the role that a column has by its own heading and values."""
    column = Evidence(table, name, among_counts, design)
    rules = _FOR_NUMBERS if column.cells.dtype.kind in "biuf" else _FOR_LABELS
    return next(role for role, applies in rules if applies(column))


def default_roles(
    table: Table, named: Collection[str], design: Design | None = None
) -> dict[str, Role]:
    """Take the columns that can be ranked as markers, and say why each other one is unused."""
    joined, doubtful = set(table.how.get("sample_columns", ())), doubtful_columns(table)
    if joined and table.how.get("layout") == "samples in columns":
        doubtful = []  # every row of a matrix is a marker, whatever it is called
    among_counts, judged = _is_made_of_counts(table, doubtful), set(doubtful)
    times, flags = end_points(table, doubtful, design)
    roles = {}
    for position, (name, kind) in enumerate(table.frame.dtypes.items()):
        if name in named:
            continue
        if name in joined:
            roles[name] = Role("unused", "describes the samples")
        elif name in times or name in flags:
            roles[name] = FOLLOW_UP if name in times else END_POINT
        elif name in judged or kind.kind not in "biuf":
            roles[name] = role_of(table, name, among_counts and position > 0, design)
        else:
            roles[name] = NUMERIC
    counters = [name for name, role in roles.items() if role == ROW_NUMBER]
    alone = len(counters) == 1 and all(role.role != "marker" for role in roles.values())
    if alone and not headings.says_identifier(counters[0]):  # ranks, say: nothing else is meant
        roles[counters[0]] = NUMERIC
    return roles


def doubtful_columns(table: Table) -> list[str]:
    """Return the columns that may be no measurements: all, unless there are hundreds.

    Then they are those at the sides, those whose heading is suspect, and text and whole numbers
    unless the table is made of them.
    """
    names = table.frame.columns
    if len(names) <= 2 * _EDGE:
        return list(names)
    numeric = np.array([kind.kind in "biuf" for kind in table.frame.dtypes])
    first = table.frame.iloc[:100].loc[:, numeric].to_numpy(float, na_value=np.nan)
    whole = numeric.copy()
    whole[numeric] = ~(first > np.floor(first)).any(axis=0)
    doubtful = np.zeros(len(names), bool)
    doubtful[:_EDGE] = doubtful[-_EDGE:] = True
    for kind in (whole, ~numeric):
        if kind.sum() <= 2 * _EDGE:
            doubtful |= kind
    return [
        name
        for name, doubt in zip(names.tolist(), doubtful.tolist(), strict=True)
        if doubt or (not _NUMBERED_FEATURE.search(name) and headings.says_no_measurement(name))
    ]


def _is_a_matrix(table: Table) -> bool:
    return "layout" in table.how or table.frame.shape[1] > 2 * _EDGE


def _is_made_of_counts(table: Table, names: Collection[str]) -> bool:
    """Tell whether long whole numbers are an assay's output: very many, or mostly like results."""
    long = [name for name in names if _has_long_numbers(table.frame[name])]
    if len(long) > _MOST_CODE_COLUMNS:
        return True
    return len(long) > 5 and 2 * sum(role_of(table, name) == NUMERIC for name in long) > len(long)


def _has_long_numbers(cells: pd.Series) -> bool:
    first = cells.iloc[:100].dropna()
    return first.dtype.kind in "iuf" and first.ge(10_000).any() and first.eq(first.round()).all()

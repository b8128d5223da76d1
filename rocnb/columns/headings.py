"""What a column's heading suggests. Its values come first: see cohorts/roles.py."""

import re
import tomllib
from functools import cache
from pathlib import Path

from rocnb.names import bare_name
from rocnb.reading.labels import yes_or_no

_VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
_WORDS = {name: set(words.split()) for name, words in _VOCABULARY["words"].items()}
_NUMBERING = _WORDS["number"] | _WORDS["numbered"]


@cache
def _pattern(name: str) -> re.Pattern[str]:
    joined = "".join(_VOCABULARY["patterns"][name].split())
    return re.compile(re.sub("@([a-z_]+)@", lambda part: _pattern(part[1]).pattern, joined))


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def _words(name: str) -> set[str]:
    """Return a heading's words, without numbers and initials."""
    words = re.findall(r"n[°º]|#|[^\W_]+", _spaced(name))
    return {word for word in words if not word.isdecimal() and not re.fullmatch("[a-z]", word)}


def _people(words: set[str]) -> set[str]:
    return {
        word for word in words if word in _WORDS["person"] or _pattern("patient").fullmatch(word)
    }


def says_identifier(name: str) -> bool:
    """Tell whether a heading says "identifier", or is nothing but words such as "patient no"."""
    words = _words(name)
    if words & (_WORDS["id"] | _WORDS["contact"]) or _pattern("number_abroad").search(name):
        return True
    return bool(words) and words <= _NUMBERING | _people(words)


def says_only_identifier(name: str) -> bool:
    """Tell whether a heading has "ID", and no word that could make it a test's."""
    words = _words(name)
    return bool(words & _WORDS["id"]) and words <= _WORDS["id"] | _NUMBERING | _people(words)


def says_number(name: str) -> bool:
    """Tell whether a heading has a word such as "number", which a count may have too."""
    return bool(_words(name) & _WORDS["number"])


def says_patient(name: str) -> bool:
    """Tell whether a heading is that of a patient's or sample's identifier, not a site's."""
    words = _words(name)
    people = _people(words)
    if not people:
        return bool(words) and words <= _WORDS["id"]
    return bool(words & _WORDS["id"]) or words <= people | _NUMBERING | {"name"}


def says_date(name: str) -> bool:
    """Tell whether a heading is a date's."""
    return _pattern("date").search(_spaced(name)) is not None


def says_batch(name: str) -> bool:
    """Tell whether a heading says where, or in which run, a sample was taken or measured."""
    words = _words(name)
    return bool(words & _WORDS["batch"]) or (
        bool(words & _WORDS["place"]) and words <= _WORDS["place"] | _WORDS["number"]
    )


def says_measured(name: str) -> bool:
    """Tell whether a heading has a unit, or a word such as "count"."""
    return _pattern("measured").search(_spaced(name)) is not None


def says_analyte(name: str) -> bool:
    """Tell whether a heading is that of a column which names what each row measures."""
    words = _words(name) - {"name"}
    return bool(words) and words <= _WORDS["analyte"]


def says_any_result(name: str) -> bool:
    """Tell whether a heading is a word such as "value", without what was measured."""
    words = _words(name)
    return bool(words & _WORDS["result"]) and words <= _WORDS["result"] | _WORDS["analyte"]


def says_no_measurement(name: str) -> bool:
    """Tell whether a heading raises any doubt that its column is a marker."""
    doubts = says_identifier, says_date, says_batch, says_follow_up, says_design
    return any(says(name) for says in doubts) or says_end_point(name, followed=False)


def says_follow_up(name: str) -> bool:
    """Tell whether a heading is about a length of time alone, as "prothrombin time" is not."""
    bare = bare_name(name)
    return len(name) < 50 and bool(
        _pattern("follow_up").fullmatch(bare) or _pattern("time_of_end_point").fullmatch(bare)
    )


def says_end_point(name: str, followed: bool) -> bool:
    """Tell whether a heading is an end point's. In a cohort that is followed, a relapse is one."""
    bare = bare_name(name)
    return bool(
        _pattern("end_point").fullmatch(bare)
        or (followed and _pattern("later_event").fullmatch(bare))
    )


def says_time_to(name: str) -> bool:
    """Tell whether a heading has a word for time, and is no clotting or bleeding time."""
    bare = bare_name(name)
    return bool(_pattern("time_to").search(bare)) and not re.match("bleed|clot", bare)


def says_design(name: str) -> bool:
    """Tell whether a heading is that of a reader's or fold's number. "Reader 2" heads ratings."""
    return _pattern("design").fullmatch(bare_name(name)) is not None


def says_reader(name: str) -> bool:
    """Tell whether a heading is that of a column which says who gave each rating."""
    return _pattern("reader").fullmatch(bare_name(name)) is not None


def says_redcap_event(name: str) -> bool:
    """Tell whether a heading is REDCap's for the event or the repeated form that a row holds."""
    return bool(re.fullmatch("(redcap)?(eventname|repeatinst(rument|ance))", bare_name(name)))


def says_name(name: str) -> bool:
    """Tell whether a heading is that of a person's name or address."""
    words = _words(name)
    is_name = bool(words & _WORDS["name"]) and words <= _WORDS["name"] | _WORDS["kind_of_name"]
    return is_name or bool(words & _WORDS["contact"])


def says_birth(name: str) -> bool:
    """Tell whether a heading speaks of birth."""
    return _pattern("birth").search(_spaced(name)) is not None


def is_description(name: str) -> bool:
    """Tell whether a heading is a phrase, in which a word such as "Id" proves nothing."""
    return len(_words(name)) > 2


def may_flag_no_event(name: str, followed: bool) -> bool:
    """Tell whether an outcome's 1 may be for those without the event, as under "censored"."""
    says_status = _pattern("status").search(name.lower())
    surviving = _pattern("surviving").fullmatch(bare_name(name)) and not says_status
    return bool(_pattern("censoring").search(_spaced(name)) or (followed and surviving))


def illness(label: str) -> int:
    """Return 1 if an outcome's label speaks of disease, -1 if of its absence, and otherwise 0."""
    if (answer := yes_or_no(label)) is not None:
        return 1 if answer else -1
    words = _pattern("negation").sub(" ", _spaced(label))
    sign = bool(_pattern("ill").search(words)) - bool(_pattern("well").search(words))
    return sign if words == _spaced(label) else -sign or -1


def time_unit(name: str) -> str | None:
    """Return the one unit of time in a heading. With a number, "time_5_years" may hold days."""
    words, spellings = _words(name), _VOCABULARY["time_units"]
    units = [unit for unit in spellings if words.intersection(spellings[unit].split())]
    return units[0] if len(units) == 1 and not re.search(r"\d", name) else None


def end_point(name: str) -> str:
    """Return what is left of a heading without its words for a time or a status: OS of OS.time."""
    return _pattern("around_end_point").sub("", bare_name(name))

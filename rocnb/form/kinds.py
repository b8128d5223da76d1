"""The kinds of study that the form tells apart, and the fields of each."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocnb.cohorts import kinds
from rocnb.options.declaration import declared
from rocnb.options.groups import ClassOptions, ReaderOptions, ValidationOptions
from rocnb.reporting import checks


@dataclass(frozen=True)
class Kind:
    """``main`` fields are in view, and ``foreign`` ones nowhere. Of each ``needed``, one is set."""

    title: str
    main: Sequence[str]
    foreign: Sequence[str]
    needed: Sequence[Sequence[str]] = ()


_OUTCOME = ("outcome", "positive")
_MARKERS = ("markers", "reference")
_FOLLOW_UP = ("time", "start", "time_unit", "horizon", "competing", "controls", "censoring")
_CLASSES, _VALIDATION, _READERS = map(declared, (ClassOptions, ValidationOptions, ReaderOptions))
_FOR_TWO_GROUPS = (*kinds.NOT_WITH_CLASSES.split(), *checks.FOR_TWO_GROUPS, "groups")

KINDS = {
    "one": Kind(
        "One cohort: markers against a diagnosis",
        main=(*_OUTCOME, *_MARKERS),
        foreign=(*_VALIDATION, *_FOLLOW_UP, *_CLASSES, *_READERS),
    ),
    "two": Kind(
        "Two cohorts: develop in one, and validate in the other",
        main=(*_OUTCOME, *_MARKERS, *_VALIDATION),
        foreign=(*_CLASSES, *_READERS),
        needed=[("validation", "validation_where")],
    ),
    "follow_up": Kind(
        "Follow-up: the outcome is an event in time, such as death",
        main=(*_OUTCOME, "time", "start", "time_unit", "horizon", *_MARKERS),
        foreign=("groups", *_CLASSES, *_READERS),
        needed=[("time",)],
    ),
    "stages": Kind(
        "Stages: three or more ordered groups",
        main=("outcome", "classes", "markers"),
        foreign=(*_FOR_TWO_GROUPS, *_FOLLOW_UP, *_VALIDATION, *_READERS),
        needed=[("classes",)],
    ),
    "readers": Kind(
        "Readers: several people, or an algorithm, rated the same cases",
        main=(*_OUTCOME, "markers", *_READERS),
        foreign=(*kinds.NOT_WITH_READERS.split(), *_FOLLOW_UP, *_VALIDATION, *_CLASSES),
        needed=[("reader",), ("case",)],
    ),
}

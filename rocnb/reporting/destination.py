"""Name a report's inputs, and choose a folder in which it replaces none on another subject."""

import hashlib
import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from rocnb.cohorts.conditions import WITHHELD
from rocnb.errors import printable
from rocnb.names import as_list
from rocnb.options.commands import path_options
from rocnb.reading.frames import as_frame
from rocnb.reading.table import existing_file
from rocnb.reporting import publishing
from rocnb.reporting.publishing import digest, file_digest
from rocnb.resources import example_path, is_example
from rocnb.stored.exports import slug

REPORTS = Path("reports")
_KEYED = "keyed-"  # starts the salt of a stamp that covers a withheld condition
# Other values of these options ask another question of a file, not the same one in another way.
_QUESTION = (
    "outcome",
    "positive",
    "negative",
    "groups",
    "classes",
    "truth",
    "time",
    "start",
    "horizon",
    "competing",
    "sheet",
    "where",
    "validation_where",
)


def user_path(path: str | os.PathLike) -> Path:
    """Return a path as typed, with ~ expanded where it stands for a home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111, which fails on ~$data.xlsx


def source_name(source: Any) -> str:
    """Return a file's name without its folder, as text that can be printed."""
    return printable(Path(source).name) if isinstance(source, str | os.PathLike) else "data frame"


def source_stem(source: Any) -> str:
    """Return the name that a report's default folder is given."""
    return Path(source_name(source).removesuffix(".gz")).stem


def frame_digest(table: Any) -> str:
    """Return the SHA-256 of the names and values of a table in memory."""
    frame = as_frame(table)
    rows = pd.util.hash_pandas_object(frame, index=False, categorize=False).to_numpy()
    return digest(repr(list(frame.columns)).encode() + rows.tobytes())


def source_digest(source: Any, frame: pd.DataFrame | None = None) -> str:
    """Return the SHA-256 of a file, or of a table in memory or the frame made from it."""
    if isinstance(source, str | os.PathLike):
        path = example_path(str(source)) if is_example(source) else existing_file(source)
        return file_digest(path)
    return frame_digest(source if frame is None else frame)


def secret_of(source: Any) -> str:
    """Return a key that only a holder of the file has, since no report records this digest.

    A digest of a withheld condition needs one, or trying each identifier would give it away.
    """
    if not isinstance(source, str | os.PathLike) or is_example(source):
        return ""  # a frame's own digest, of all its columns, is not recorded either
    with existing_file(source).open("rb") as file:
        return hashlib.file_digest(file, "blake2b").hexdigest()


def file_settings(settings: Mapping[str, Any], kind: str | None = None) -> dict[str, str]:
    """Return the settings that name a path: all, or those of the ``kind`` file or folder."""
    names = [name for name, option in path_options().items() if kind in (None, option.path)]
    return {name: settings[name] for name in names if isinstance(settings.get(name), str)}


def named_files(settings: Mapping[str, Any], *taken: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return settings that name each file without its folder, and the real source of each name."""
    paths = {option: settings[option] for option in path_options() if option in settings}
    # The classes of hit lists are a file, but those of a table are a list of values.
    paths = {option: path for option, path in paths.items() if not isinstance(path, list | None)}
    names = {option: source_name(path) for option, path in paths.items()}
    names |= {option: f"{option}/{name}" for option, name in names.items() if name in taken}
    return {**settings, **names}, {names[option]: path for option, path in paths.items()}


@dataclass(frozen=True)
class Subject:
    """What a report is about: its input files or frame, and the question asked of them."""

    sources: Sequence[Any] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)

    def stamp(self, folder: Path, salt: str) -> str:
        """Return a digest that recognises the subject again, and shows no path."""
        files = [*self.sources, *file_settings(self.settings, "file").values()]
        places = [_place(source, folder) for source in files]
        if salt.startswith(_KEYED):
            places += map(secret_of, self.sources)
        return publishing.digest(json.dumps([salt, places, _question(self.settings)]).encode())

    def is_recorded_in(self, folder: Path) -> bool:
        """Tell whether a folder's results.json comes from this very content and question."""
        if not self.sources:
            return True
        try:
            provenance = json.loads((folder / publishing.RESULTS).read_bytes())["provenance"]
            same_content = set(map(source_digest, self.sources)) <= {*provenance["sha256"].values()}
            return same_content and _question(provenance["options"]) == _question(self.settings)
        except (OSError, ValueError, KeyError, TypeError):
            return False


def _question(settings: Mapping[str, Any]) -> dict[str, list[str]]:
    files = file_settings(settings)
    stated = [name for name in _QUESTION if settings.get(name) is not None and name not in files]
    return {name: sorted(map(str, as_list(settings[name]))) for name in stated}


def _place(source: Any, folder: Path) -> str:
    """Say where a file lies as seen from the report, which holds if a project is moved whole."""
    if not isinstance(source, str | os.PathLike):
        return frame_digest(source)
    if is_example(source):
        return str(source)
    path, start = user_path(source).resolve(), folder.resolve()
    return os.path.relpath(path, start) if path.drive == start.drive else str(path)


@dataclass(frozen=True)
class Destination:
    """Where a command's files go: to ``out``, or else to the subject's own folder under reports/.

    Folders of rocnb 0.1 bear no stamp of their subject; ``owns_unstamped`` judges those.
    """

    out: str | os.PathLike | None
    command: str
    name: str
    subject: Subject = Subject()
    owns_unstamped: Callable[[Path], bool] | None = None

    def folder(self) -> Path:
        """Return the folder that holds this subject's output, or else the first free one."""
        if self.out is not None:
            return user_path(self.out)
        first = next(numbered_folders(self.name))
        for folder in [first, *sorted(REPORTS.glob(f"{first.name}-[0-9]*"))]:
            if _is_taken(folder) and self._owns(folder):
                return folder
        return next(folder for folder in numbered_folders(self.name) if not _is_taken(folder))

    def _owns(self, folder: Path) -> bool:
        manifest = publishing.read_manifest(folder)
        if manifest.get("kind") != self.command:
            return False
        if stamp := manifest.get("subject"):
            salt, _, recorded = str(stamp).partition(":")
            return recorded == self.subject.stamp(folder, salt)
        return (self.owns_unstamped or self.subject.is_recorded_in)(folder)

    def check(self, names: Sequence[str] = publishing.IN_EVERY_REPORT) -> Path:
        """Refuse now a folder with a foreign or edited file in the way; return the folder."""
        folder = self.folder()
        earlier = publishing.read_manifest(folder)["files"]
        publishing.check_destination(folder, self.command, [*names, *earlier])
        return folder

    def publish(self, files: Mapping[str, bytes], fingerprint: str | None = None) -> Path:
        """Write the files, and return their folder: another run may have taken the first choice."""
        folder = self.folder()
        # A folder keeps its salt, so that a rerun gives the same bytes.
        earlier = str(publishing.read_manifest(folder).get("subject") or "")
        salt = earlier.partition(":")[0].removeprefix(_KEYED) or secrets.token_hex(8)
        if any(map(self.subject.settings.get, ("where", "validation_where"))) and _withholds(files):
            salt = _KEYED + salt
        stamp = f"{salt}:{self.subject.stamp(folder, salt)}"
        publishing.publish(files, folder, self.command, fingerprint, stamp)
        return folder


def numbered_folders(name: str) -> Iterator[Path]:
    """Yield reports/NAME, reports/NAME-2 and so on."""
    return (REPORTS / (slug(name) + (f"-{n}" if n > 1 else "")) for n in count(1))


def _withholds(files: Mapping[str, bytes]) -> bool:
    return any(WITHHELD.encode() in content for content in files.values())


def _is_taken(folder: Path) -> bool:
    return any((folder / name).exists() for name in publishing.read_manifest(folder)["files"])


def destination(
    out: Any,
    name: str,
    command: str,
    sources: Sequence[Any] = (),
    settings: Mapping[str, Any] | None = None,
) -> Destination:
    """Return where a report will go, once that is known to be usable."""
    place = Destination(out, command, name, Subject(sources, settings or {}))
    place.check()
    return place

"""Move finished files into the output folder, touching nothing that rocnb did not write."""

import hashlib
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rocnb.errors import InputError, refusal, writing_in
from rocnb.progress import stop_if_asked

MANIFEST = ".rocnb.json"
PAGE, RESULTS, NOTEBOOK = "report.html", "results.json", "report.ipynb"
MANUSCRIPT, SUPPLEMENT = "manuscript.docx", "supplement.docx"
IN_EVERY_REPORT = PAGE, RESULTS, NOTEBOOK, MANUSCRIPT, SUPPLEMENT


def digest(content: bytes) -> str:
    """Return the SHA-256 of some bytes."""
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(out: Path) -> dict[str, Any]:
    """Return what an earlier run recorded: its kind, subject, fingerprint and files' digests."""
    if not (out / MANIFEST).exists():
        return {"files": {}}
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        return manifest | {"files": dict(manifest["files"])}
    except (ValueError, KeyError, TypeError):
        raise refusal("manifest_damaged", path=out / MANIFEST) from None


def _is_inside(out: Path, name: str) -> bool:
    is_plain = ".." not in Path(name).parts and not Path(name).is_absolute()
    return is_plain and (out / name).resolve() == out.resolve() / name


def is_ours(out: Path, name: str, manifest: Mapping[str, Any]) -> bool:
    """Tell whether rocnb wrote a file, and nobody has edited it since."""
    path, digests = out / name, manifest["files"].get(name, ())
    return _is_inside(out, name) and path.is_file() and file_digest(path) in digests


def _scratch_folder(parent: Path) -> Path:
    """Make a folder that inherits its permissions, as on Windows those of `mkdtemp` do not."""
    (folder := parent / f".rocnb-{secrets.token_hex(4)}").mkdir()
    return folder


def _refuse_if_open(path: Path) -> None:
    """Windows cannot replace an open file. Elsewhere, its editor would save over the new one."""
    advice = f"{path} is open in another program, such as Word or Excel. Close it, and run again."
    try:
        path.replace(path)
    except PermissionError:
        raise InputError(advice) from None
    # LibreOffice's lock, and Microsoft Office's, in which ~$ takes the place of up to two letters.
    for name in (f".~lock.{path.name}#", *(f"~${path.name[start:]}" for start in range(3))):
        if sys.platform != "win32" and (lock := path.with_name(name)).exists():
            raise InputError(f"{advice} If it is not open, delete {lock}.")


def check_destination(out: Path, kind: str, names: Iterable[str]) -> dict[str, Any]:
    """Refuse a folder in which writing ``names`` would lose anything; return its manifest."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    try:
        _scratch_folder(nearest).rmdir()  # on Windows, os.access finds every folder writable
    except OSError as error:
        raise refusal("folder_unwritable", nearest=nearest, error=error) from None
    manifest = read_manifest(out)
    if manifest.get("kind", kind) != kind and any(
        (out / name).exists() for name in manifest["files"]
    ):
        raise refusal("folder_of_other_command", out=out, command=manifest["kind"])
    for name in names:
        path = out / name
        if (
            path.parent != out
            and os.path.lexists(path.parent)
            and (path.parent.is_symlink() or not path.parent.is_dir())
        ):
            raise refusal("not_a_plain_folder", path=path)
        if _is_inside(out, name) and path.is_file():
            _refuse_if_open(path)
        if os.path.lexists(path) and not is_ours(out, name, manifest):
            raise refusal("foreign_file", path=path)
    return manifest


def _discard(staging: Path) -> None:
    if not any(staging.glob("old-*")):  # which are left only if even the way back has failed
        shutil.rmtree(staging)


def _move_all(moves: Iterable[tuple[Path, Path]], undo: ExitStack) -> None:
    for source, target in moves:
        target.parent.mkdir(exist_ok=True)
        source.replace(target)
        undo.callback(target.replace, source)


def publish(
    files: Mapping[str, bytes],
    out: Path,
    kind: str,
    fingerprint: str | None = None,
    subject: str | None = None,
) -> None:
    """Put ``files`` in the place of an earlier run's, or on any failure leave those as they are."""
    stop_if_asked()
    earlier = check_destination(out, kind, files)
    old = [out / name for name in earlier["files"] if is_ours(out, name, earlier)]
    for path in old:
        _refuse_if_open(path)
    digests = {name: [digest(content)] for name, content in files.items()}
    final = {"kind": kind, "subject": subject, "fingerprint": fingerprint, "files": digests}
    # Until all are moved, both the old and the new content count as ours, in case we are killed.
    either = {name: own + earlier["files"].get(name, []) for name, own in digests.items()}
    interim = final | {"fingerprint": None, "files": earlier["files"] | either}
    with writing_in(out), ExitStack() as undo:
        out.mkdir(parents=True, exist_ok=True)
        staging = _scratch_folder(out)
        undo.callback(_discard, staging)
        for number, content in enumerate(files.values()):
            (staging / f"new-{number}").write_bytes(content)
        for name, manifest in (("earlier", earlier), ("interim", interim), ("final", final)):
            (staging / name).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        (staging / "interim").replace(out / MANIFEST)
        undo.callback((staging / "earlier").replace, out / MANIFEST)
        _move_all(((path, staging / f"old-{n}") for n, path in enumerate(old)), undo)
        _move_all(((staging / f"new-{n}", out / name) for n, name in enumerate(files)), undo)
        (staging / "final").replace(out / MANIFEST)
        undo.pop_all()
    shutil.rmtree(staging, ignore_errors=True)

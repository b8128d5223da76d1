"""`rocnb lab`: copies of the notebooks, in a JupyterLab that opens on the form."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from rocnb.errors import refusal, writing_in
from rocnb.interfaces import STARTED_IN_VARIABLE
from rocnb.reporting.destination import user_path
from rocnb.resources import bundled, template_files

_USUAL_FOLDER, _FORM = "rocnb-lab", "00_start.ipynb"
_ASSETS = Path(__file__).with_name("assets")
_KERNEL = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]


def _has_lab() -> bool:
    """Tell whether there is a JupyterLab whose server can encrypt."""
    server = version("jupyter-server") if find_spec("jupyterlab") else "0.0"
    return [int(part) for part in server.split(".")[:2]] >= [2, 20]


def _takes_a_value(word: str) -> bool:
    """Tell whether a word is an option of JupyterLab's whose value is the next word."""
    if not word.startswith("-") or "=" in word:
        return False
    if not _has_lab():
        return True
    from jupyter_server.serverapp import flags as server_flags
    from jupyterlab.labapp import LabApp

    return word.lstrip("-") not in {*server_flags, *LabApp.flags}


def split_arguments(words: Sequence[str]) -> tuple[Path, list[str]]:
    """Return the notebooks' folder, and the arguments that are meant for JupyterLab."""
    for position, word in enumerate(words):
        if not word.startswith("-") and not (position and _takes_a_value(words[position - 1])):
            return user_path(word), [*words[:position], *words[position + 1 :]]
    return Path(_USUAL_FOLDER), list(words)


def copy_notebooks(folder: Path) -> list[str]:
    """Copy the notebooks and templates that a folder lacks; name those there that differ."""
    kept, originals = [], bundled("notebooks")
    for source in (*sorted(originals.glob("[0-9][0-9]_*.ipynb")), *template_files(originals)):
        target = folder / source.relative_to(originals)
        if not os.path.lexists(target):
            _write(target, source.read_bytes())
        elif source.name != _FORM and target.read_bytes() != source.read_bytes():
            kept.append(source.name)  # not the form's, which JupyterLab saves at every start
    return kept


def _write(path: Path, content: bytes) -> None:
    """Write a file whole or not at all."""
    with writing_in(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        (partial := path.with_name(f".{path.name}.part")).write_bytes(content)
        partial.replace(path)


def open_lab(folder: Path, arguments: Sequence[str]) -> int:
    """Run JupyterLab on a folder, with this interpreter as its Python kernel."""
    if not _has_lab():
        raise refusal("jupyterlab_missing", folder=folder)
    configuration = tomllib.loads((_ASSETS / "lab.toml").read_text(encoding="utf-8"))
    configuration["kernels/python3/kernel.json"]["argv"] = _KERNEL
    with tempfile.TemporaryDirectory(prefix="rocnb-") as extra:
        for name, settings in configuration.items():
            _write(Path(extra, name), json.dumps(settings).encode())
        _write(Path(extra, "labextensions/rocnb-form/lab.js"), (_ASSETS / "lab.js").read_bytes())
        environment = os.environ | {STARTED_IN_VARIABLE: str(Path.cwd())}
        # First on Jupyter's paths, so that a user's python3 kernel, without rocnb, cannot win.
        for name in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH"):
            environment[name] = os.pathsep.join(filter(None, [extra, os.environ.get(name)]))
        command = [sys.executable, "-m", "jupyterlab", *arguments]
        return subprocess.call(command, cwd=folder, env=environment)

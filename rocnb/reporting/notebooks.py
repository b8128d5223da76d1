"""Find the notebooks of a report, and give each its parameters.

A notebook declares itself in its metadata, under ``rocnb``; docs/architecture.md lists the keys.
"""

import ast
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import nbformat

from rocnb.errors import InputError, refusal
from rocnb.names import as_list
from rocnb.options.commands import require_known
from rocnb.reporting.destination import user_path
from rocnb.resources import bundled, templates_in

_USUAL_EFFORT = 2


@dataclass
class Section:
    """One notebook's cells, and what it declares about itself."""

    name: str
    cells: list[Any]
    declaration: Mapping[str, Any]

    @property
    def title(self) -> str:
        """The first heading, or else the file's name."""
        for cell in self.cells:
            if cell.cell_type == "markdown" and cell.source.startswith("# "):
                return cell.source.splitlines()[0].removeprefix("# ")
        return self.name

    @property
    def effort(self) -> int:
        """Roughly how long it runs, so that the longest sections can start first."""
        return self.declaration.get("effort", _USUAL_EFFORT)

    @property
    def is_lesson(self) -> bool:
        return any("lesson" in cell.metadata.tags for cell in self.cells)

    @property
    def parameter_names(self) -> list[str]:
        """The names that the cell tagged ``parameters`` assigns."""
        source = "\n".join(cell.source for cell in self.cells if "parameters" in cell.metadata.tags)
        try:
            nodes = ast.walk(ast.parse(source))
        except SyntaxError as error:
            raise refusal("parameters_not_python", name=self.name, error=error) from None
        return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]

    def is_wanted(self, facts: Mapping[str, Any]) -> bool:
        """Tell whether one of its ``needs``, if it has any, holds, and none of its ``unless``."""
        needs, unless = (self.declaration.get(key, []) for key in ("needs", "unless"))
        require_known([*needs, *unless], facts, f" in the metadata of {self.name}.ipynb")
        if any(facts[name] for name in unless):
            return False
        return not needs or any(facts[name] for name in needs)


def _read(path: Path, usual: Mapping[str, Any]) -> Section:
    try:
        notebook = nbformat.read(path, 4)
    except Exception as error:  # nbformat has no one exception for a damaged file
        raise InputError(f"{path.name} cannot be read as a notebook: {error}") from None
    for cell in notebook.cells:
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.get("tags", [])})
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    # A copy that papermill once ran holds that run's parameters.
    cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.tags]
    return Section(path.stem, cells, notebook.metadata.get("rocnb", usual))


def bundled_sections() -> list[Section]:
    """Return the notebooks that come with rocnb, in order."""
    return [_read(path, {}) for path in sorted(bundled("notebooks").glob("[0-9][0-9]_*.ipynb"))]


def own_templates(folder: str | Path | None) -> dict[str, str]:
    """Return the texts of the templates beside a user's notebooks, by file name."""
    templates = {} if folder is None else templates_in(user_path(folder))
    for name, text in templates.items():
        try:
            tomllib.loads(text) if name.endswith(".toml") else jinja2.Environment().parse(text)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{name}, line {error.lineno}: {error.message}") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{name}: {error}") from None
    return templates


def sections_of(command: str, own_folder: str | Path | None = None) -> list[Section]:
    """Return a command's notebooks. The user's replace those of their names, and others follow."""
    sections = {section.name: section for section in bundled_sections()}
    if own_folder is not None:
        paths = sorted(user_path(own_folder).glob("[!.]*.ipynb"))
        if not (paths or own_templates(own_folder)):
            raise refusal("no_notebooks_in_folder", own_folder=own_folder)
        for path in paths:
            replaced = sections.get(path.stem)
            usual = replaced.declaration if replaced else {"command": command}
            sections[path.stem] = _read(path, usual)
    return [one for one in sections.values() if command in as_list(one.declaration.get("command"))]


def for_a_report(section: Section, parameters: Mapping[str, Any], position: int) -> Section:
    """Return a section without its lessons, and with those ``parameters`` that it declares."""
    from papermill.translators import PythonTranslator

    own = {name: parameters[name] for name in section.parameter_names if name in parameters}
    cells = []
    for cell in section.cells:
        if "lesson" not in cell.metadata.tags:
            cells.append(cell)
        if own and "parameters" in cell.metadata.tags:
            source = PythonTranslator.codify(own, "The report's options")
            cells.append(
                nbformat.v4.new_code_cell(source, metadata={"tags": ["injected-parameters"]})
            )
    for number, cell in enumerate(cells):
        cell.id = f"{position}-{number}"
    return Section(section.name, cells, section.declaration)

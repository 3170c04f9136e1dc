"""From executed notebooks to the pages that Jupyter Book reads."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from omicsfit.compendium.catalogue import Catalogue
from omicsfit.compendium.errors import CompendiumError
from omicsfit.compendium.exercises import for_book
from omicsfit.compendium.markup import OUTPUT_KEY
from omicsfit.compendium.parameters import Parameter


def tagged_outputs(notebook: NotebookNode, kind: str) -> Iterator[tuple[NotebookNode, Any]]:
    """Each cell that shows a ``"figure"``, ``"table"`` or ``"claims"``, with what it recorded."""
    return ((cell, extra) for cell, _, extra in _tagged(notebook, kind))


def table_outputs(notebook: NotebookNode) -> Iterator[tuple[NotebookNode, Any]]:
    """Each output that is a numbered table of results or claims, with what it recorded."""
    return ((output, extra) for _, output, extra in _tagged(notebook, "table"))


def _tagged(notebook: NotebookNode, kind: str) -> Iterator[tuple[NotebookNode, NotebookNode, Any]]:
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            extra = output.get("metadata", {}).get(OUTPUT_KEY, {})
            if kind in extra:
                yield cell, output, extra


def as_page(executed: NotebookNode, origin: str) -> NotebookNode:
    """A copy with numbered figures, and with the Markdown ``origin`` beside its parameters."""
    page = for_book(executed)
    for cell, extra in tagged_outputs(page, "figure"):
        cell.metadata["mystnb"] = {
            "figure": {"name": extra["figure"], "caption": extra["caption"]},
            "image": {"alt": extra["alt"]},
        }
    fence = ":" * max(3, origin.count(":") + 1)
    note = new_markdown_cell(f"{fence}{{div}} origin\n{origin}\n{fence}", id="origin")
    tags = [cell.metadata.tags for cell in page.cells]
    page.cells.insert(next((i for i, t in enumerate(tags) if "parameters" in t), 1), note)
    return page


def rerun_note(
    catalogue: Catalogue, name: str, settings: Mapping[str, Any], profile: str = "quick"
) -> str:
    """Markdown with the command that runs a notebook with these settings, from a ``profile``."""
    usual = catalogue.profile(profile, only=[name])[name]
    words = ["omicsfit", "run", name] + ["--profile", profile] * (profile != "quick")
    in_file = {}
    for key, parameter in catalogue.find(name).parameters.items():
        if (value := settings[key]) != usual[key] and key != "scheduler":
            if text := _as_typed(parameter, value):
                words += ["-p", key, text]
            else:
                in_file[key] = value
    words += ["-f", f"{name}.yml"] * bool(in_file) + ["--out", name]
    command = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    note = f"This command runs it again; `-p NAME VALUE` changes a parameter.\n\n{_fenced(command)}"
    if in_file:
        text = yaml.safe_dump(in_file, allow_unicode=True, sort_keys=False)
        note += f"\n\nThe file `{name}.yml` must hold:\n\n{_fenced(text.rstrip())}"
    return note


def _as_typed(parameter: Parameter, value: Any) -> str:
    """What ``-p`` reads as ``value``; empty if there is no such line of text."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    with suppress(CompendiumError):
        if text.isprintable() and parameter.checked(parameter.parse(text)) == value:
            return text
    return ""


def _fenced(text: str) -> str:
    fence = "`" * max(3, text.count("`") + 1)
    return f"{fence}text\n{text}\n{fence}"

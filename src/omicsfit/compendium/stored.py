"""The results of a full run, kept in the folder ``stored`` so that shorter builds can show them.

``run.yml`` says what made them, ``scorecard.csv`` has every verdict, ``CHAPTER.md`` has a chapter's
tables as it printed them, and ``tables`` has them at full precision.
"""

import datetime
import io
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from nbformat import NotebookNode

from omicsfit.compendium.catalogue import Notebook
from omicsfit.compendium.chapters import table_outputs, tagged_outputs
from omicsfit.compendium.destination import rename_all
from omicsfit.compendium.execution import Job
from omicsfit.compendium.markup import untitled
from omicsfit.core.digests import code_digest, imported_modules
from omicsfit.core.places import source_root, write_whole
from omicsfit.io.csv_text import unguard, write_csv

PROFILE = "paper"
COMMAND = f"omicsfit book --profile {PROFILE} --store"

_PRESENTATION = ("omicsfit.compendium", "omicsfit.coursework", "omicsfit.plots")


@dataclass(frozen=True)
class StoredChapter:
    """What one chapter gave in the stored run."""

    parameters: Mapping[str, Any]
    code: str  #: see :func:`numerical_code`
    tables: Mapping[str, str]  #: the caption and rows in Markdown, by the table's name
    claims: Mapping[str, Mapping[str, str]]  #: the row of ``scorecard.csv``, by the claim's key


@dataclass(frozen=True)
class StoredRun:
    """A full run: the facts of its build, and its chapters by name."""

    facts: Mapping[str, str]
    chapters: Mapping[str, StoredChapter]


def folder() -> Path:
    """Where the run is kept. Like the data, it is the package's, so a copy of the book has none."""
    return source_root() / "stored"


def numerical_code(notebook: Notebook) -> str:
    """A digest of the package's solvers, studies and data that a notebook reaches."""
    modules = imported_modules(notebook.text)
    return code_digest(module for module in modules if not module.startswith(_PRESENTATION))


def read_run() -> StoredRun:
    """The stored run, which has no chapters if none was stored."""
    if not folder().is_dir():
        return StoredRun({}, {})
    run = yaml.safe_load(_text("run.yml"))
    claims = _read_csv(_text("scorecard.csv")).to_dict("records")
    chapters = {}
    for name, record in run["chapters"].items():
        _, *sections = re.split(r"^## (.+)\n\n", _text(f"{name}.md"), flags=re.MULTILINE)
        tables = dict(zip(sections[::2], map(str.strip, sections[1::2]), strict=True))
        judged = {claim["key"]: claim for claim in claims if claim["chapter"] == name}
        chapters[name] = StoredChapter(record["parameters"], record["code"], tables, judged)
    return StoredRun(run["build"], chapters)


def write_run(
    facts: Mapping[str, str], jobs: Sequence[Job], chapters: Mapping[str, NotebookNode]
) -> None:
    """Replace the stored run by these executed chapters, whole or not at all.

    The cohort notebooks are left out, since their pages become reports on a user's own files.
    """
    files: dict[str, str] = {}
    records: dict[str, Any] = {}
    claims = []
    for job, (name, executed) in zip(jobs, chapters.items(), strict=True):
        if any(tagged_outputs(executed, "inputs")):
            continue
        records[name] = {"code": numerical_code(job.notebook), "parameters": job.shown}
        sections = [f"# {job.notebook.title}"]
        for output, extra in table_outputs(executed):
            if "claims" in extra:
                claims.append(_read_csv(extra["csv"]).assign(chapter=name))
            else:
                sections.append(f"## {extra['table']}\n\n{untitled(output.data['text/markdown'])}")
                files[f"tables/{extra['table']}.csv"] = extra["csv"]
        files[f"{name}.md"] = "\n\n".join(sections) + "\n"
    build = {"Command": COMMAND, "Date": datetime.date.today().isoformat(), **facts}
    run = {"build": build, "chapters": records}
    files["run.yml"] = yaml.safe_dump(run, sort_keys=False, allow_unicode=True, width=100)
    files["scorecard.csv"] = write_csv(pd.concat(claims).set_index(["chapter", "key"]))

    with tempfile.TemporaryDirectory(prefix=".omicsfit-", dir=source_root()) as scratch:
        new = Path(scratch, "new")
        for file, text in files.items():
            write_whole(new / file, text.encode())
        old = [(folder(), Path(scratch, "old"))] * folder().exists()
        rename_all([*old, (new, folder())])


def _text(file: str) -> str:
    return (folder() / file).read_text(encoding="utf-8")


def _read_csv(text: str) -> pd.DataFrame:
    """A table of claims, with its words as they were before they were guarded."""
    numbers = dict.fromkeys(("value", "error"), lambda cell: float(cell or "nan"))
    words = dict.fromkeys(text.partition("\n")[0].split(","), unguard)
    return pd.read_csv(io.StringIO(text), converters=words | numbers, na_filter=False)

"""The tables of the colophon: what built the book, on what, and how long each chapter took."""

import json
import os
import platform
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import joblib
import psutil
from llvmlite.binding import get_host_cpu_name
from nbformat import NotebookNode

from omicsfit.compendium.execution import Job
from omicsfit.compendium.markup import OUTPUT_KEY, escape, table_directive
from omicsfit.core.digests import NUMERICAL_LIBRARIES
from omicsfit.core.places import PACKAGE, source_root

_LIBRARIES = sorted(
    {*NUMERICAL_LIBRARIES, "arviz-stats", "cvxpy", "matplotlib", "seaborn"}
    | {"jupyter-book", "jupytext", "papermill"}
)


def build_facts(root: Path, profile: str) -> dict[str, str]:
    """The versions and the hardware of this build."""
    version = metadata.version("omicsfit")
    memory = psutil.virtual_memory().total / 2**30
    return {
        "Profile": profile,
        "omicsfit": ", commit ".join(filter(None, [version, _package_commit()])),
        "Text and notebooks": _sources(root),
        "Python": f"{platform.python_version()} ({platform.python_implementation()})",
        "Libraries": ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES),
        "System": f"{platform.system()}, {platform.machine()}",
        "Processor": f"{_processor()}; cores available: {joblib.cpu_count()}",
        "Memory": f"{memory:.0f} GiB",
    }


def colophon(
    facts: Mapping[str, str],
    stored: Mapping[str, str],
    jobs: Sequence[Job],
    chapters: Mapping[str, NotebookNode],
) -> dict[str, str]:
    """Markdown for the colophon's page to include, by its file in ``book``."""
    build = _facts_table(facts, "This build", "What built this book.", "colophon-build")
    if stored:
        caption = "What made the results that are marked *stored*."
        build += _facts_table(stored, "The stored run", caption, "stored-run")
    seconds = {name: chapter.metadata[OUTPUT_KEY]["seconds"] for name, chapter in chapters.items()}
    rows = [
        [f"{{doc}}`chapters/{name}`", escape(str(job.settings.get("seed", ""))), f"{taken:,}"]
        for job, (name, taken) in zip(jobs, seconds.items(), strict=True)
    ]
    runs = table_directive(
        ["Chapter", "Seed", "Seconds"],
        [*rows, ["**All**", "", f"{sum(seconds.values()):,}"]],
        "Each chapter's seed, and the time of its latest run.",
        "colophon-chapters",
        right=[False, True, True],
    )
    return {"colophon-build.txt": build, "colophon-chapters.txt": runs}


def _facts_table(facts: Mapping[str, str], header: str, caption: str, name: str) -> str:
    rows = [[key, escape(value)] for key, value in facts.items()]
    return table_directive(["Item", header], rows, caption, name)


def _sources(root: Path) -> str:
    if root == source_root():
        return "As in that version"
    return ", commit ".join(filter(None, ["An editable copy", _commit(root)]))


def _package_commit() -> str:
    """The commit of a checkout, or the one from which pip installed the package."""
    if not source_root().is_relative_to(PACKAGE):
        return _commit(source_root())
    origin = json.loads(metadata.distribution("omicsfit").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "")[:12]


def _commit(folder: Path) -> str:
    """The commit of the repository whose top is ``folder``; empty if that cannot be told."""

    def git(*arguments: str) -> str:
        environment = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
        command = ["git", "-C", str(folder), *arguments]
        done = subprocess.run(command, capture_output=True, check=True, env=environment)
        return done.stdout.decode(errors="replace").strip()

    with suppress(OSError, subprocess.CalledProcessError):
        if (folder / ".git").exists():
            edited = git("status", "--porcelain", "--untracked-files=no")
            return git("rev-parse", "--short=12", "HEAD") + " with changes" * bool(edited)
    return ""


def _processor() -> str:
    """The model's name on Linux, and elsewhere the name of its design."""
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return get_host_cpu_name()

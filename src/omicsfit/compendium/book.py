"""``omicsfit book``: execute what is out of date, then render."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from omicsfit.compendium import plain, site, stored
from omicsfit.compendium.catalogue import Catalogue
from omicsfit.compendium.chapters import as_page, rerun_note
from omicsfit.compendium.colophon import build_facts, colophon
from omicsfit.compendium.comparison import Comparison
from omicsfit.compendium.errors import CompendiumError
from omicsfit.compendium.execution import Job, execute_chapters
from omicsfit.compendium.references import Book
from omicsfit.compendium.scorecard import scorecard
from omicsfit.core.digests import digest, folder_digest, library_versions
from omicsfit.core.places import PACKAGE, source_root

_RENDERERS = ("jupyter-book", "myst-nb", "sphinx", "sphinx-book-theme")


def build_book(
    root: Path,
    profile: str,
    build: Path,
    *,
    scheduler: str | None = None,
    repository: str | None = None,
    address: str | None = None,
    store: bool = False,
) -> Path:
    """Build the book under ``root`` into ``build/html``, and return its first page.

    The book that was there is replaced only by a whole new one. Studies go to the Dask
    ``scheduler``, pages link to the ``repository``, and downloads to the book's own ``address``.
    With ``store``, the results replace the stored run.
    """
    html = build / "html"
    stamp = html / ".omicsfit"
    if html.is_dir() and any(html.iterdir()) and not stamp.exists():
        raise CompendiumError(f"{html} holds files that omicsfit did not write. Move them first.")
    catalogue = Catalogue(root)
    jobs = _jobs(catalogue, profile, scheduler)
    chapters = dict(zip(catalogue.chapters, execute_chapters(jobs), strict=True))
    facts = build_facts(root, profile)
    if store:
        stored.write_run(facts, jobs, chapters)
        print(f"The results are stored in {stored.folder()}")
    full = stored.read_run()
    compared = {
        name: Comparison(job, executed, full.chapters.get(name))
        for job, (name, executed) in zip(jobs, chapters.items(), strict=True)
    }
    pages = {name: _page(catalogue, chapter, profile) for name, chapter in compared.items()}
    included = scorecard(profile, compared) | colophon(facts, full.facts, jobs, chapters)
    abridged = not set(Catalogue(source_root()).pages) <= set(catalogue.pages)

    build.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=build, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        site.stage(root, folder, pages, repository, only_listed=abridged)
        for file, text in included.items():
            (folder / "book" / file).write_text(text, "utf-8")
        # The API pages show the package's docstrings and source.
        sources = folder_digest(folder), folder_digest(PACKAGE)
        key = digest(*sources, library_versions(_RENDERERS), address or "")
        if not stamp.exists() or stamp.read_text() != key:
            print("Rendering the pages")
            if abridged:
                print("This copy leaves pages out, so a broken reference becomes plain text.")
            rendered = site.render(folder, strict=not abridged)
            _replace_downloads(rendered, chapters, Book(catalogue, address), profile)
            (rendered / stamp.name).write_text(key)
            if html.exists():
                html.rename(folder / "previous")
            rendered.rename(html)
    return html / "index.html"


def _jobs(catalogue: Catalogue, profile: str, scheduler: str | None) -> list[Job]:
    # A copy's notebooks run where Jupyter runs them, so that they find their owner's files.
    folder = catalogue.root / "notebooks" if catalogue.is_copy else Path()
    if scheduler and scheduler.endswith(".json"):
        scheduler = str(Path(scheduler).absolute())
    jobs = []
    for name, settings in catalogue.profile(profile).items():
        if scheduler and "scheduler" in settings:
            settings["scheduler"] = scheduler
        jobs.append(Job(catalogue.find(name), settings, folder=folder))
    return jobs


def _caveat(profile: str) -> str:
    return " It is only a test, and its numbers mean nothing." if profile == "smoke" else ""


def _page(catalogue: Catalogue, chapter: Comparison, profile: str) -> NotebookNode:
    rerun = rerun_note(catalogue, chapter.job.notebook.name, chapter.job.settings, profile)
    origin = f"This page was computed under the `{profile}` profile, with the parameters below."
    page = as_page(chapter.executed, f"{origin}{_caveat(profile)} {rerun}\n\n{chapter.note()}")
    chapter.add_to(page)
    return page


def _replace_downloads(
    rendered: Path, chapters: Mapping[str, NotebookNode], book: Book, profile: str
) -> None:
    """The download button serves what Sphinx read. Put notebooks for plain Jupyter there."""
    origin = f"The results below are the book's, under its `{profile}` profile.{_caveat(profile)}"
    for name, executed in chapters.items():
        path = rendered / "_sources" / "book" / "chapters" / f"{name}.ipynb"
        path.write_bytes(nbformat.writes(plain.download(executed, book, origin)).encode())

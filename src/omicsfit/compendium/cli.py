"""The ``omicsfit`` command. Each subcommand imports what it needs, so that help is instant."""

import io
import json
import re
import signal
import sys
from pathlib import Path
from typing import Any

import click

from omicsfit.compendium.errors import CompendiumError
from omicsfit.core.errors import InputError
from omicsfit.core.places import PACKAGE, source_root

_INTERRUPTED = 130

_profile_option = click.option(
    "--profile",
    type=click.Choice(["smoke", "quick", "paper"]),
    default="quick",
    show_default=True,
    help="smoke is for tests; quick has fewer replicates than the papers; paper is their design.",
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # A batch queue stops a job with SIGTERM. Treat it as Ctrl-C, which tidies up.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CompendiumError, InputError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nStopped. The same command resumes from what has finished.", err=True)
            ctx.exit(_INTERRUPTED)
        finally:
            signal.signal(signal.SIGTERM, previous)


def _root() -> Path:
    """The editable copy that the current folder is in, or else the package's own book."""
    from omicsfit.compendium.catalogue import COPY_MARKER

    here = Path.cwd()
    for folder in (here, *here.parents):
        # A copy is code, so a file that someone else put in a shared folder above does not count.
        marker = folder / COPY_MARKER
        if marker.is_file() and (folder == here or marker.stat().st_uid == here.stat().st_uid):
            click.echo(f"Using the copy in {folder}", err=True)
            return folder
    return source_root()


def _web_address(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url and not re.fullmatch(r"https?://[\w.:-]+(/[\w.~%/-]*)?", url):
        raise click.BadParameter("it must be a web address, such as https://HOST/OWNER/NAME.")
    return url


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="omicsfit")
def main() -> None:
    """An executable book on predicting from omics data."""
    # If JupyterLab is installed, jsonschema loads this, which takes over a second. We have no use
    # for it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # A log should show each chapter as it finishes; and on Windows a pipe has no Greek letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)


@main.command()
@_profile_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the studies on this Dask cluster.")
@click.option(
    "--repository",
    metavar="URL",
    callback=_web_address,
    help="The book's repository on GitHub. Pages then link to it, and can be launched on Binder.",
)
@click.option(
    "--site",
    metavar="URL",
    callback=_web_address,
    help="Where the book will be published. Downloaded notebooks then link to its pages.",
)
@click.option(
    "--store",
    is_flag=True,
    help="In a clone, with --profile paper: keep the results in stored/, for other builds to show.",
)
def book(
    profile: str, scheduler: str | None, repository: str | None, site: str | None, store: bool
) -> None:
    """Execute the notebooks that are out of date, and render _build/html."""
    from omicsfit.compendium.book import build_book

    root = _root()
    if store and profile != "paper":
        raise click.UsageError(
            "Only the full designs are stored, so --store needs --profile paper."
        )
    if store and (root != source_root() or root.is_relative_to(PACKAGE)):
        raise click.UsageError("--store writes to the repository, so run it in a clone.")
    build = Path("_build") if root in (source_root(), Path.cwd()) else root / "_build"
    first = build_book(
        root, profile, build, scheduler=scheduler, repository=repository, address=site, store=store
    )
    click.echo(f"The book is at {first}")


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--student", is_flag=True, help="Leave out the solutions to the exercises.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    metavar="N",
    help="Give every notebook this seed, so that a student has data of their own.",
)
def init(folder: Path, student: bool, seed: int | None) -> None:
    """Make an editable copy of the book in DIR, as Jupyter notebooks."""
    from omicsfit.compendium.copies import write_copy

    write_copy(source_root(), folder, student=student, seed=seed)
    click.echo(f"The notebooks are in {folder / 'notebooks'}")
    click.echo(f"Inside {folder}, `omicsfit book`, `run` and `list` use them.")


@main.command()
@click.argument("name")
@click.option("-p", "typed", nargs=2, multiple=True, metavar="KEY VALUE", help="Set a parameter.")
@click.option(
    "-f",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A YAML file of parameters. -p overrides it, and it overrides the profile.",
)
@_profile_option
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for report.html, the executed notebook and its tables.",
)
@click.option("--overwrite", is_flag=True, help="Replace results that are already in the folder.")
def run(
    name: str,
    typed: tuple[tuple[str, str], ...],
    files: tuple[Path, ...],
    profile: str,
    out: Path,
    overwrite: bool,
) -> None:
    """Run the notebook NAME with other parameters."""
    from omicsfit.compendium.catalogue import Catalogue
    from omicsfit.compendium.parameters import read_settings

    catalogue = Catalogue(_root())
    notebook = catalogue.find(name)
    given = catalogue.profile(profile, only=[name])[name]
    for file in files:
        given |= read_settings(file)
    settings = notebook.settings(given, typed)

    from omicsfit.compendium.execution import Job
    from omicsfit.compendium.report import write_report

    report = write_report(catalogue.root, Job(notebook, settings), out, overwrite=overwrite)
    click.echo(f"The report is at {report}")


@main.command("list")
@click.argument("name", required=False)
def list_notebooks(name: str | None) -> None:
    """List the notebooks, or the parameters of the notebook NAME."""
    from omicsfit.compendium.catalogue import Catalogue

    catalogue = Catalogue(_root())
    text = click.HelpFormatter()
    if name is None:
        text.write_dl([(key, notebook.title) for key, notebook in catalogue.notebooks.items()])
    else:
        notebook = catalogue.find(name)
        with text.section(notebook.title):
            for p in notebook.parameters.values():
                text.write_dl([(f"{p.name} = {json.dumps(p.default)}", p.meaning)], col_max=2)
    click.echo(text.getvalue(), nl=False)

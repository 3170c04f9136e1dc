"""What a notebook puts on its page: numbers for the prose, figures, tables and verdicts.

Each call leaves an ordinary Jupyter output. What the book needs beyond that, such as a caption,
travels in the output's metadata, so an executed notebook holds all that its page needs.
"""

import io
import re
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib import font_manager
from matplotlib.figure import Figure

from omicsfit.compendium.markup import (
    OUTPUT_KEY,
    claims_table,
    escape,
    escape_prose,
    table_directive,
)
from omicsfit.compendium.saving import ResultFiles
from omicsfit.core.places import source_root
from omicsfit.io.csv_text import with_index, write_csv

if TYPE_CHECKING:
    from omicsfit.io.exports import Export
    from omicsfit.workflows.ledger import Ledger

T = TypeVar("T")

_FIGURE_DPI = 150
_GLUE = "application/papermill.record/"
_results = ResultFiles()


def values(**named: Any) -> None:
    """Make numbers and phrases available to the prose, as ``{glue:text}`name:.2f```."""
    for name, value in named.items():
        # What myst_nb.glue would display. Importing it takes a second or two, for Sphinx.
        plain = value.item() if isinstance(value, np.generic) else value
        record = {"scrapbook": {"name": name, "mime_prefix": _GLUE}}
        display({f"{_GLUE}text/plain": repr(plain)}, metadata=record, raw=True)


def figure(drawing: Figure, name: str, caption: str, alt: str) -> None:
    """Show a numbered figure, for ``{numref}`name```. It must be its cell's only output."""
    image = io.BytesIO()
    drawing.savefig(image, format="png", dpi=_FIGURE_DPI, metadata={"Software": None})
    plt.close(drawing)
    display(
        {"image/png": image.getvalue(), "text/plain": alt},
        metadata={OUTPUT_KEY: {"figure": name, "caption": caption, "alt": alt}},
        raw=True,
    )


def table(
    frame: pd.DataFrame, name: str, caption: str, formats: str | Mapping[str, str] = ".3f"
) -> None:
    """Show a numbered table, and save it at full precision as ``name``.csv.

    A named index is shown as columns. Headers and the caption may hold maths; cells are plain text.
    ``formats`` applies to every column of real numbers, or names a format for each (default .3f).
    """
    markdown, shown = _formatted(frame, name, caption, formats)
    _show(markdown, shown, {"table": name, "csv": write_csv(frame)})


def verdicts(judged: pd.DataFrame, name: str) -> None:
    """Show the result of ``omicsfit.studies.claims.judge``, and enter it in the scorecard."""
    records = judged.drop(columns=["value", "error"]).reset_index().to_dict("records")
    caption = "The paper's claims beside our values, each ± one Monte Carlo standard error."
    extra = {"table": name, "csv": write_csv(judged), "claims": records, "caption": caption}
    _show(claims_table(records, caption, name), pd.DataFrame(records).drop(columns="key"), extra)


def text(markdown: str) -> None:
    """Show computed prose. Pass any text of the user's through ``markup.escape``."""
    display({"text/markdown": markdown, "text/plain": markdown}, raw=True)


def label(name: object, length: int = 24) -> str:
    """A user's label as Matplotlib draws it literally, cut to ``length`` characters."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    line = "".join(c if font.get_char_index(ord(c)) else "□" for c in " ".join(str(name).split()))
    cut = line if len(line) <= length else line[: length - 1] + "…"
    # A legend leaves out a label that starts with an underscore.
    return " " * cut.startswith("_") + cut.replace("$", r"\$")


def inputs(ledger: "Ledger", name: str = "") -> None:
    """Show what was read, kept and dropped; save ``dropped.csv``; and enter it in the manifest."""
    files = [dict(file) for file in ledger.files]
    if ledger.example:
        for file in files:  # the same page wherever the book is installed
            path = Path(file["path"])
            inside = path.is_relative_to(source_root())
            file["path"] = path.relative_to(source_root()).as_posix() if inside else path.name
        text("No files were given, so this page uses the book's **example data**.")
    listed = pd.DataFrame(files, columns=["role", "path", "read_as"])
    listed.columns = ["Input", "File", "Read as"]
    record = {"inputs": files, "example": ledger.example}
    _show(*_formatted(listed, name, "The files that were read."), record)
    if ledger.notes:
        text("\n".join(f"- {escape(note)}" for note in ledger.notes))
    caption = "What was kept and dropped. `dropped.csv` names the dropped ones."
    counts = ledger.counts().astype({"count": float}).rename(columns=str.capitalize)
    _show(*_formatted(counts, "", caption, ",.0f"), {})
    save("dropped.csv", ledger.dropped(), "Who and what was left out, and why")


def save(name: str, content: pd.DataFrame | Callable[[Path], T], description: str) -> T | None:
    """Add a file to the results: a table as CSV, or whatever a function writes to a path.

    Returns what the function returns. One that writes no file adds none.
    """
    path = _results.add(name, description)
    if isinstance(content, pd.DataFrame):
        write_csv(content, path)
        return None
    return content(path)


def exports(formats: "list[Export]") -> None:
    """Save a model in these formats, and say what each one left out."""
    notes = []
    for export in formats:
        for file in export.files:
            save(file.name, file.write, file.description)
        kinds = np.where(export.left_out["variant"] == "", "Traits", "Weights")
        counts = export.left_out.groupby([kinds, "reason"]).size().items() if export.files else ()
        said = export.notes + [f"{kind} left out ({why}): {n:,}." for (kind, why), n in counts]
        if said:
            notes += [f"\n**{escape(export.name)}**\n", *(f"- {escape_prose(s)}" for s in said)]
    if notes:
        text("\n".join(notes))
    left_out = pd.concat([export.left_out for export in formats])
    save("left_out.csv", left_out, "What an export could not hold, and why")


def saved(name: str = "") -> None:
    """List the result files. Call it once, after the last :func:`save`."""
    descriptions, folder = _results.finish()
    listed = pd.DataFrame(descriptions.items(), columns=["File", "Holds"])
    place = f"the folder `{folder}`" if folder else "the folder that `--out` names"
    _show(*_formatted(listed, name, f"The result files, in {place}."), {})


def _formatted(
    frame: pd.DataFrame, name: str, caption: str, formats: str | Mapping[str, str] = ".3f"
) -> tuple[str, pd.DataFrame]:
    """A table as Markdown, and its cells as text."""
    flat = with_index(frame)
    by_column = dict.fromkeys(flat, formats) if isinstance(formats, str) else formats
    shown = pd.DataFrame(
        {column: [_text(v, by_column.get(column, ".3f")) for v in flat[column]] for column in flat}
    )
    rows = [[escape(cell) for cell in row] for row in shown.to_numpy()]
    right = [pd.api.types.is_numeric_dtype(flat[column]) for column in flat]
    return table_directive([str(column) for column in flat], rows, caption, name, right), shown


def _show(markdown: str, shown: pd.DataFrame, extra: dict[str, Any]) -> None:
    # The book prefers the Markdown, which it numbers; Jupyter prefers the HTML.
    bundle = {
        "text/markdown": markdown,
        "text/html": shown.to_html(index=False, classes="mathjax_ignore tex2jax_ignore"),
        "text/plain": shown.to_string(index=False),
    }
    display(bundle, metadata={OUTPUT_KEY: extra}, raw=True)


def _text(value: Any, spec: str) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = format(value, f"z{spec}" if spec[:1] in ".," else spec)
        return re.sub("^-", "−", number).replace("inf", "∞")
    return str(value)

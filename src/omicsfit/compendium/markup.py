"""MyST Markdown for computed tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

#: The key of our metadata in a notebook and in its outputs.
OUTPUT_KEY = "omicsfit"


def escape(text: str) -> str:
    """``text`` as Markdown that renders as exactly that text, on one line."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", re.sub(r"[^\S\xa0]+", " ", text))


def escape_prose(text: str) -> str:
    """As :func:`escape`, but what stands between two backticks on one line is shown as code."""
    pieces = re.split(r"(`[^`\n]+`)", text)
    return "".join(piece if k % 2 else escape(piece) for k, piece in enumerate(pieces))


def table_directive(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    caption: str,
    name: str,
    right: Sequence[bool] = (),
    css_class: str = "results",
) -> str:
    """A numbered table whose cells are Markdown. ``right`` marks right-aligned columns."""
    rule = ["--:" if flag else ":--" for flag in right or [False] * len(header)]
    body = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    title = " ".join(caption.split())
    label = f":name: {name}\n" if name else ""
    return f":::{{table}} {title}\n{label}:class: {css_class}\n\n{body}\n:::\n"


def untitled(directive: str) -> str:
    """A :func:`table_directive` as a paragraph and a plain table, with no number or label."""
    title, *lines = directive.splitlines()
    rows = "\n".join(line for line in lines if line.startswith("|"))
    return f"{title.removeprefix(':::{table} ')}\n\n{rows}"


def claims_table(claims: Sequence[Mapping[str, Any]], caption: str, name: str) -> str:
    """A table of judged claims.

    A claim may have ``why``, the label of its explanation, and ``stored``, its row in the stored
    run or None.
    """
    both = any("stored" in claim for claim in claims)
    rows = []
    for claim in claims:
        row = [f"{escape(claim['claim'])} *({escape(claim['where'])})*"]
        row += [escape(claim["published"]), escape(claim["rule"])]
        for judged in [claim, claim["stored"]] if both else [claim]:
            cells = _outcome(judged, claim.get("why", "")) if judged else []
            row += [" ".join(cells)] if both else cells
        rows.append(row)
    results = ["This build", "Stored full run"] if both else ["Ours", "Verdict"]
    header = ["Claim", "Published", "Rule", *results]
    return table_directive(header, rows, caption, name, css_class="claims" + " both" * both)


def _outcome(judged: Mapping[str, str], why: str) -> list[str]:
    """Our value and its verdict."""
    kind = judged["verdict"].split()[0]
    link = f" ({{ref}}`why <{why}>`)" if why and kind == "not" else ""
    return [escape(judged["ours"]), f"[{judged['verdict']}{link}]{{.verdict .{kind}}}"]

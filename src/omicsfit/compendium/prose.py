"""A chapter's MyST prose, as Markdown that Jupyter renders with no extension."""

import re
import textwrap
from collections.abc import Iterator, Mapping

from omicsfit.compendium import myst
from omicsfit.compendium.references import Book, expand_macros, page_name
from omicsfit.compendium.restoring import Edit, Group, edited, placeholder

_MATHS = ("math_block", "math_block_label", "amsmath")
_CODE = ("code", "code-block", "sourcecode")
_API_ROLES = ("attr", "class", "data", "exc", "func", "meth", "mod", "obj")
_WARNINGS = ("attention", "caution", "danger", "error", "important", "warning")


class Translator:
    """Translates one notebook's prose, in which ``labels`` are called as given.

    Everything but the MyST is left as it was typed. ``groups`` gathers what became of each piece of
    MyST, so that an edited copy can be turned back, and ``cited`` gathers the works cited.
    """

    def __init__(self, book: Book, labels: Mapping[str, str]) -> None:
        self.book = book
        self.labels = labels
        self.groups: list[Group] = []
        self.cited: set[str] = set()

    def __call__(self, text: str) -> str:
        return edited(text, [edit for b in myst.blocks(text) for edit in self._block(text, b)])

    def caption(self, label: str, text: str) -> str:
        """A figure's or a table's caption, with the number by which the prose calls it."""
        number = f"**{self.labels[label]}.** " if label in self.labels else ""
        return f"{_anchor(label)}{number}{self._inline(' '.join(text.split()))}"

    def _block(self, text: str, block: myst.Piece) -> Iterator[Edit]:
        token, source = block.token, text[block.start : block.end]
        if token.type in ("inline", "tr_open"):
            yield block.start, block.end, self._inline(source)
        elif token.type in _MATHS:
            yield block.start, block.end, self._equation(source, token.info)
        elif token.type == "myst_target":
            # The blank line ends the paragraph that the anchor starts. At a cell's end it is lost.
            anchor = self._kept(_anchor(token.content), source)
            yield block.start, block.end, self._kept(f"{anchor}\n", source)
        elif token.type in ("myst_line_comment", "myst_block_break"):
            yield block.start, block.end, ""
        elif directive := myst.directive(token):
            yield block.start, block.end, self._directive(directive, source)

    def _equation(self, source: str, label: str) -> str:
        tex = expand_macros(source, self.book.macros)
        if label not in self.labels:
            return tex
        start, end = tex.index("$$"), tex.rindex("$$")
        margin = " " * start
        opening = f"{_anchor(label)}\n\n{margin}$$"
        closing = f"\\tag{{{self.labels[label].strip('()')}}}\n{margin}$$"
        self.groups.append([(opening, "$$"), (closing, tex[end:])])
        return f"{tex[:start]}{opening}{tex[start + 2 : end]}{closing}"

    def _directive(self, directive: myst.Directive, source: str) -> str:
        lines = source.split("\n")
        start = re.search("[`~:]", source)
        prefix = source[: start.start()] if start else ""
        margin = re.sub("[^>]", " ", prefix)

        def placed(text: str) -> str:
            return textwrap.indent(text, margin, lambda line: bool(line.strip() or margin.strip()))

        opening, body, closing = self._parts(directive)
        if not directive.body:
            whole = placed(opening + closing).removeprefix(margin)
            return prefix + self._kept(whole, source.removeprefix(prefix))
        opening, closing = placed(opening).removeprefix(margin), placed(closing)
        head = "\n".join(lines[: directive.opening_lines]).removeprefix(prefix)
        self.groups.append([(opening, f"{head}\n"), (f"\n{closing}", f"\n{lines[-1]}")])
        return f"{prefix}{opening}{placed(body)}\n{closing}"

    def _parts(self, directive: myst.Directive) -> tuple[str, str, str]:
        """A directive's opening, body and closing. The first two end and start a line."""
        name, label, body = directive.name, directive.label, directive.body
        if name in _CODE:
            return f"````{directive.argument}\n", body, "````"
        if name == "math":
            tag = f"\\tag{{{self.labels[label].strip('()')}}}\n" if label in self.labels else ""
            tex = expand_macros(body, self.book.macros)
            return f"{_anchor(label)}\n\n$$\n", tex, f"{tag}$$"
        if name.endswith("-end"):
            return "", "", f"<hr><!-- {name} -->"
        if name == "solution-start":
            exercise = self.labels.get(directive.argument, "the exercise")
            return f"**Solution to {exercise}**\n\n", self(body), f"<!-- {name} -->"
        # The comment tells this closing from the others when the copy is turned back.
        end = f"<!-- {label or name} -->"
        if name == "table":
            caption = self.caption(label, directive.argument)
            return f"{caption}\n\n", self(body), f"\n{end}"
        if name in ("div", "container"):
            return f'<div class="{directive.argument}">\n\n', self(body), f"\n</div>{end}"
        kind = "" if name in ("admonition", "dropdown") else name.capitalize()
        title = ": ".join(filter(None, [self.labels.get(label, kind), directive.argument]))
        colour = "warning" if name in _WARNINGS else "info"
        opening = f'<div class="alert alert-{colour}">\n\n{_anchor(label)}**{self._inline(title)}**'
        return f"{opening}\n\n", self(body), f"\n</div>{end}"

    def _inline(self, text: str) -> str:
        edits = []
        for piece in myst.inlines(text):
            token, source = piece.token, text[piece.start : piece.end]
            if token.type == "myst_role":
                edits.append((piece.start, piece.end, self._role(piece, source)))
            elif token.type == "span_close":
                edits.append((piece.start, piece.start + 1, ""))
                edits.append((piece.start + source.rindex("]{"), piece.end, ""))
            else:
                edits.append((piece.start, piece.end, expand_macros(source, self.book.macros)))
        return edited(text, edits)

    def _role(self, piece: myst.Piece, source: str) -> str:
        name, content = piece.token.meta["name"], " ".join(piece.token.content.split())
        titled = re.fullmatch(r"(.+?)\s*<([^<>]+)>", content)
        words, target = titled.groups() if titled else ("", content)
        kind = name.removeprefix("py:").partition(":")[0]
        if kind == "glue" and "::" not in content:
            return placeholder(content)
        if kind == "math":
            return f"${expand_macros(content, self.book.macros)}$"
        if kind == "cite":
            plain = self._citation(content, textual=name.startswith("cite:t"))
        elif kind in ("numref", "eq", "ref"):
            plain = self._reference(words, target)
        elif kind == "doc":
            page = page_name(target)
            plain = _link(words or f"*{self.book.title(page)}*", self.book.link(page))
        elif kind == "term":
            anchor = "term-" + re.sub(r"[^\w.]+", "-", target)
            plain = _link(words or target, self.book.link(self.book.page_of_term(), anchor))
        elif kind in _API_ROLES:
            shown = words or (target.rpartition(".")[2] if target[0] == "~" else target)
            plain = f"<code>{shown}</code>"
        elif kind in ("sub", "sup", "kbd"):
            plain = f"<{kind}>{content}</{kind}>"
        else:
            plain = "<span>(see the book)</span>" if kind == "glue" else f"<span>{content}</span>"
        return self._kept(plain, " ".join(source.split()))

    def _reference(self, words: str, label: str) -> str:
        page, called = "", self.labels.get(label)
        if called is None:
            page, called = self.book.find(label) or ("", f"“{label}”")
        number = called.rpartition(" ")[2]
        shown = words.replace("%s", number).replace("{number}", number)
        if not page:
            return _link(shown or called, f"#{label}")
        # The book numbers across its chapters, and a notebook within itself.
        shown = shown or f"{called} in *{self.book.title(page)}*"
        return _link(shown, self.book.link(page, label))

    def _citation(self, content: str, *, textual: bool) -> str:
        # sphinxcontrib-bibtex takes text to put around a key in braces: {see}key{p. 3}.
        entries = re.findall(r"(?:\{(.*?)\})?\s*([^{},\s]+)\s*(?:\{(.*?)\})?", content)
        cited = []
        for before, key, after in entries:
            self.cited.add(key)
            authors, year = self.book.authors_and_year(key)
            year = ", ".join(filter(None, [year, after]))
            cited.append(
                f"{before} {authors} ({year})" if textual else f"{before} {authors}, {year}"
            )
        keys = ",".join(key for _, key, _ in entries)
        text = (", " if textual else "; ").join(map(str.strip, cited))
        return f'[{text if textual else f"({text})"}](#References "{keys}")'

    def _kept(self, plain: str, source: str) -> str:
        self.groups.append([(plain, source)])
        return plain


def _anchor(label: str) -> str:
    return f'<a id="{label}"></a>' if label else ""


def _link(words: str, address: str | None) -> str:
    return f"[{words}]({address})" if address else words

"""A chapter of this build beside the same chapter of the stored run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nbformat import NotebookNode

from omicsfit.compendium.chapters import table_outputs
from omicsfit.compendium.execution import Job
from omicsfit.compendium.markup import claims_table, untitled
from omicsfit.compendium.references import labels
from omicsfit.compendium.stored import PROFILE, StoredChapter, numerical_code

_FOLD = """
:::{{dropdown}} Stored: this table in the full run
:class-container: stored

{}
:::
"""


def why_label(chapter: str, claim: str) -> str:
    """The label of the passage in which a chapter says why a claim is not reproduced."""
    return f"why-{chapter}-{claim}"


@dataclass(frozen=True)
class Comparison:
    """An executed chapter, and what the stored run has for it."""

    job: Job
    executed: NotebookNode
    stored: StoredChapter | None

    @cached_property
    def other(self) -> StoredChapter | None:
        """The stored chapter, unless this build has just repeated it."""
        return self.stored if self.stored and self.stored.parameters != self.job.shown else None

    def note(self) -> str:
        """A sentence for the top of the page, which says what on it was not computed now."""
        if not self.other:
            return ""
        note = (
            "What is marked *stored* comes from {ref}`an earlier run <stored-run>` of the full "
            f"design, the `{PROFILE}` profile."
        )
        if self.other.code != numerical_code(self.job.notebook):
            note += " **The code behind this chapter has changed since that run.**"
        return note

    def add_to(self, page: NotebookNode) -> None:
        """Put the stored verdicts in a page's claims, and each stored table under its own."""
        for output, extra in table_outputs(page):
            ours = output.data["text/markdown"]
            if "claims" in extra:
                output.data["text/markdown"] = self.claims(extra, extra["caption"], extra["table"])
            elif self.other and (full := self.other.tables.get(extra["table"])):
                output.data["text/markdown"] += _FOLD.format(full) * (full != untitled(ours))

    def claims(self, extra: Mapping[str, Any], caption: str, name: str) -> str:
        """The claims that an output recorded, as a table with links to the explanations."""
        rows = []
        for claim in extra["claims"]:
            why = why_label(self.job.notebook.name, claim["key"])
            row = claim | {"why": why if why in self._labels else ""}
            rows.append(row | {"stored": self.stored_claim(claim)} if self.other else row)
        return claims_table(rows, caption, name)

    def stored_claim(self, claim: Mapping[str, str]) -> Mapping[str, str] | None:
        """A claim in the stored run. A verdict under another rule does not count."""
        found = self.stored.claims.get(claim["key"]) if self.stored else None
        return found if found and found["rule"] == claim["rule"] else None

    @cached_property
    def _labels(self) -> dict[str, str]:
        return labels(self.executed)

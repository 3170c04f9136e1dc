"""The tables that the scorecard's page includes."""

from collections import Counter
from collections.abc import Mapping

from omicsfit.compendium.chapters import tagged_outputs
from omicsfit.compendium.comparison import Comparison
from omicsfit.compendium.markup import table_directive
from omicsfit.studies.claims import VERDICTS


def scorecard(profile: str, chapters: Mapping[str, Comparison]) -> dict[str, str]:
    """Markdown that counts all the verdicts and lists them, by its file in ``book``."""
    listed = [
        chapter.claims(
            extra,
            f"Claims tested in {{doc}}`chapters/{name}`. The evidence leads up to its "
            f"{{numref}}`{extra['table']}`.",
            f"scorecard-{extra['table']}",
        )
        for name, chapter in chapters.items()
        for _, extra in tagged_outputs(chapter.executed, "claims")
    ]
    return {"verdict-counts.txt": _counts(profile, chapters), "verdicts.txt": "\n".join(listed)}


def _counts(profile: str, chapters: Mapping[str, Comparison]) -> str:
    rows: dict[str, Counter[tuple[str, str]]] = {}
    for name, chapter in chapters.items():
        for _, extra in tagged_outputs(chapter.executed, "claims"):
            count = rows.setdefault(f"{{doc}}`chapters/{name}`", Counter())
            for claim in extra["claims"]:
                count["ours", claim["verdict"]] += 1
                if stored := chapter.stored_claim(claim):
                    count["stored", stored["verdict"]] += 1
    rows["**All**"] = sum(rows.values(), Counter())
    caption = f"The number of claims with each verdict, under the `{profile}` profile"
    cell = "{0}"
    if any(chapter.other for chapter in chapters.values()):
        caption += (
            ", and in bold after it, in {ref}`the stored run <stored-run>` of the full designs"
        )
        cell += " / **{1}**"
    return table_directive(
        ["Chapter", *(verdict.capitalize() for verdict in VERDICTS)],
        [
            [label, *(cell.format(count["ours", v], count["stored", v]) for v in VERDICTS)]
            for label, count in rows.items()
        ],
        f"{caption}.",
        "scorecard-counts",
        right=[False] + [True] * len(VERDICTS),
    )

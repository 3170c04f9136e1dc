"""Storing a full run, and showing it in a shorter build."""

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from omicsfit.compendium import stored
from omicsfit.compendium.catalogue import Catalogue
from omicsfit.compendium.cli import main
from omicsfit.compendium.comparison import Comparison, why_label
from omicsfit.compendium.markup import escape, table_directive, untitled
from omicsfit.compendium.references import labels
from omicsfit.core.places import source_root
from omicsfit.studies.claims import NOT_REPRODUCED, RESTRICTED

CLAIMS = """
# %%
from omicsfit.studies.claims import Claim, Estimate, Rule, judge

small = Claim("small", "Table 1", "It is small.", "-1", Rule("Total", below=10))
closed = Claim("closed", "Table 2", "It holds in our cohort.", "NA")
page.verdicts(judge([small, closed], {"small": Estimate(double(count))}), "toy-claims")

# %%
page.table(pd.DataFrame({"fixed": [1]}), "toy-design", "The same in every run.")

# %% [markdown]
# (why-toy-small)=
# It grows with the count.
"""
INCLUDED = ["verdict-counts.txt", "verdicts.txt", "colophon-build.txt"]


def read(project, page):
    return BeautifulSoup(project.read(f"_build/html/book/{page}.html"), "html.parser")


def cells(table):
    return [" ".join(cell.text.split()) for cell in table.select("td")]


def test_a_short_build_shows_the_stored_run_as_stored(project):
    project.write("notebooks/toy.py", CLAIMS, "a")
    project.write("notebooks/profiles/paper.yml", "toy: {count: 50}")
    for file in INCLUDED:
        project.write("book/intro.md", f"\n```{{include}} {file}\n```\n", "a")

    project.run("book", "--profile", "paper", "--store")
    assert "stored" not in read(project, "chapters/toy").article.text.lower()
    assert project.read("stored/tables/toy-table.csv") == "label,total\n007,100.0\n"
    claim, _ = pd.read_csv(project.root / "stored/scorecard.csv").to_dict("records")
    assert (claim["chapter"], claim["value"], claim["verdict"]) == ("toy", 100, NOT_REPRODUCED)

    # Twice becomes thrice, so this build's total is 6.
    project.write("src/omicsfit/toy.py", "def double(x):\n    return 3.0 * x\n")
    project.run("book")
    chapter, intro = read(project, "chapters/toy"), read(project, "intro")
    assert "has changed since that run" in chapter.select_one(".origin").text
    assert cells(chapter.select_one("#toy-table")) == ["007", "6.000"]
    (fold,) = chapter.select("details.stored")
    assert "Stored" in fold.summary.text
    assert cells(fold) == ["007", "100.000"]
    for table in (chapter.select_one("#toy-claims"), intro.select_one("#scorecard-toy-claims")):
        assert cells(table)[6:] == ["NA", "", RESTRICTED, RESTRICTED]
        assert cells(table)[1:5] == [
            "-1",
            "Total: below 10",
            "6 reproduced",
            "100 not reproduced (why)",
        ]
        assert table.select_one(".verdict.not a")["href"].endswith("#why-toy-small")
    assert cells(intro.select_one("#scorecard-counts"))[1:3] == ["1 / 0", "0 / 1"]
    assert stored.COMMAND in cells(intro.select_one("#stored-run"))


def test_a_verdict_under_another_rule_is_not_shown():
    claim = {"key": "small", "rule": "Total: below 10"}
    comparison = Comparison(None, None, stored.StoredChapter({}, "", {}, {"small": claim}))
    assert comparison.stored_claim(claim) == claim
    assert comparison.stored_claim(claim | {"rule": "Total: below 20"}) is None
    assert comparison.stored_claim(claim | {"key": "new"}) is None


@pytest.mark.parametrize(
    ("profile", "message"), [("quick", "needs --profile paper"), ("paper", "in a clone")]
)
def test_only_a_full_run_in_a_clone_is_stored(profile, message, tmp_path, monkeypatch):
    (tmp_path / "omicsfit-copy.yml").touch()
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["book", "--profile", profile, "--store"])
    assert result.exit_code == 2
    assert message in result.output


@given(st.lists(st.tuples(st.text(), st.text()), max_size=4))
def test_a_table_keeps_its_caption_and_rows_when_it_loses_its_number(texts):
    rows = [[escape(text) for text in row] for row in texts]
    caption, body = untitled(table_directive(["a", "b"], rows, "Two.", "name")).split("\n\n")
    assert caption == "Two."
    assert body.split("\n")[2:] == [f"| {a} | {b} |" for a, b in rows]


def test_the_stored_run_is_of_the_full_designs():
    full = Catalogue(source_root()).profile("paper")
    chapters = stored.read_run().chapters
    assert {"lasso-simulation", "rrr-simulation", "bip-simulation"} <= set(chapters)
    for name, chapter in chapters.items():
        assert chapter.parameters.items() <= full[name].items(), name


def test_each_claim_that_the_stored_run_does_not_reproduce_is_explained_in_its_chapter():
    catalogue = Catalogue(source_root())
    failed = {
        why_label(name, key): name
        for name, chapter in stored.read_run().chapters.items()
        for key, claim in chapter.claims.items()
        if claim["verdict"] == NOT_REPRODUCED
    }
    defined = {name: labels(catalogue.find(name).read()) for name in set(failed.values())}
    assert failed
    assert [label for label, name in failed.items() if label not in defined[name]] == []

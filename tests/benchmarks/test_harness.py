"""The benchmarks' plumbing. No test here looks at how long anything took."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT))

from benchmarks.__main__ import select  # noqa: E402
from benchmarks.harness import Case, Contender, Problem, Run  # noqa: E402
from benchmarks.table import markdown, summarise  # noqa: E402
from benchmarks.worker import read_arrays, write_arrays  # noqa: E402


@settings(derandomize=True, max_examples=15, deadline=None)
@given(values=arrays.arrays(float, arrays.array_shapes()))
def test_arrays_pass_between_processes_unchanged(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("arrays") / "inputs"
    write_arrays(folder, {"X": values})
    np.testing.assert_array_equal(read_arrays(folder)["X"], values)


def test_a_run_scores_what_it_can_lists_the_rest_and_resumes(tmp_path):
    posed = []

    def pose(size, seed, folder):
        posed.append(seed)
        (folder / "a.csv").write_text("id,x\none,3\ntwo,4\n")
        return Problem({}, lambda read: {"sum": read["values"].sum()})

    contenders = {
        "good": Contender("pandas_values", {"file": "a.csv"}, "pandas"),
        "absent": Contender("pandas_values", {}, "a_package_that_nobody_has"),
        "broken": Contender("pandas_values", {"file": "b.csv"}, "pandas"),
    }
    case, run = Case("read", pose, contenders), Run(tmp_path, [], 300, again=False)
    records = list(run.measure(case, "paper", 1, list(contenders)))
    good, absent, broken = markdown(summarise(records), []).splitlines()[-3:]
    assert "| sum 7 |" in good
    assert "not installed" in absent
    assert "failed" in broken and "b.csv" in broken
    assert list(run.measure(case, "paper", 1, ["good"])) == records[:1]
    assert posed == [1]
    (stopped,) = Run(tmp_path, [], 0, again=True).measure(case, "paper", 1, ["good"])
    assert stopped["status"] == "stopped after 0 s"


def test_the_lead_is_over_the_fastest_peer_on_the_same_input():
    seconds = {"ours": [1, 2, 1], "slow": [30, 8, 50], "quick": [10, 40, 20]}
    records = [
        {"case": "c", "size": "paper", "seed": seed, "contender": name, "seconds": float(value)}
        | {"ours": name == "ours", "status": ""}
        for name, values in seconds.items()
        for seed, value in enumerate(values)
    ]
    table = summarise(records).set_index("contender")
    assert table.loc["ours", ["lead", "least_lead"]].tolist() == [10, 4]
    assert table["lead"].count() == 1


def test_the_performance_page_names_commands_that_exist():
    page = (ROOT / "book" / "performance.md").read_text(encoding="utf-8")
    commands = re.findall(r"^python (.*benchmarks.*)", page, re.M)
    assert commands
    for words in (shlex.split(command, comments=True) for command in commands):
        if words[:2] == ["-m", "benchmarks"]:
            assert select(words[2:])[1]
        else:
            script = words[1].replace(".", "/") + ".py" if words[0] == "-m" else words[0]
            assert (ROOT / script).is_file()

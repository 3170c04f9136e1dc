"""Time our code beside each installed peer, and write a table of times, memory and accuracy.

A run that is stopped resumes. Our own code is measured again whenever it has changed.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.cases import biobank, cohorts, commands, lasso, multiview, readers, reduced_rank
from benchmarks.harness import SIZES, Case, Record, Run
from benchmarks.table import markdown, summarise

_MODULES = (lasso, reduced_rank, multiview, readers, biobank, commands, cohorts)
CASES = [case for module in _MODULES for case in module.CASES]


def select(arguments: list[str]) -> tuple[argparse.Namespace, list[tuple[Case, str]]]:
    """The options, and each case that they ask for with its size."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="the cases whose names start so; by default all")
    add("--sizes", nargs="+", choices=SIZES, default=["paper"])
    add("--seeds", nargs="+", type=int, default=[101])
    add("--without", nargs="+", default=[], metavar="NAME", help="contenders to leave out")
    add("--python", nargs="+", default=[], help="further interpreters in which to look for peers")
    add("--limit", type=float, default=3600, help="seconds after which a contender is stopped")
    add("--out", type=Path, default=Path("_build/benchmarks"))
    add("--again", action="store_true", help="measure again what is already measured")
    add("--list", action="store_true", help="show the cases, and run nothing")
    options = parser.parse_args(arguments)
    for name in options.names:
        if not any(case.name.startswith(name) for case in CASES):
            parser.error(f"no case starts with {name!r}; --list shows them")
    named = [case for case in CASES if case.name.startswith(tuple(options.names or [""]))]
    chosen = [(case, size) for case in named for size in options.sizes if size in case.sizes]
    if not chosen:
        parser.error("none of those cases has those sizes; --list shows them")
    return options, chosen


def main() -> None:
    options, chosen = select(sys.argv[1:])
    if options.list:
        for case in dict.fromkeys(case for case, _ in chosen):
            print(f"{case.name} ({', '.join(case.sizes)}):", "; ".join(case.contenders))
        return
    run = Run(options.out, options.python, options.limit, options.again)
    records: list[Record] = []
    for case, size in chosen:
        names = [name for name in case.contenders if name not in options.without]
        for seed in options.seeds:
            for record in run.measure(case, size, seed, names):
                status = record["status"] or "{first:.3g} s, then {seconds:.3g} s".format(**record)
                print(f"{case.name}, {size}, {record['contender']}: {status}", file=sys.stderr)
                records.append(record)
    table = summarise(records)
    table.to_csv(options.out / "table.csv", index=False)
    page = markdown(table, sys.argv[1:])
    (options.out / "table.md").write_text(page, encoding="utf-8")
    print(page)
    sys.exit(any(record["status"].startswith("failed") for record in records))


if __name__ == "__main__":
    main()

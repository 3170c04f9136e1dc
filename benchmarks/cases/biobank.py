"""The readers on made-up files of 5,000 people, which take 5 GB in the temporary folder.

plink2 writes the formats other than .bed, which are left out if it is not installed.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.harness import Case, Contender, Problem
from omicsfit.workflows.quality import MAX_MISSING, MIN_MAF

_PEOPLE, _VARIANTS, _TRAITS = 5000, 1_000_000, 20_000
_PART = "--chr 1 --from-bp 1 --to-bp 20000 --out part --export"
_OPTIONS = {
    "all.pgen": "--make-pgen --out all",
    "part.vcf.gz": f"{_PART} vcf bgz",
    "part.raw": f"{_PART} A",
    "part.traw": f"{_PART} Av",
}
_CONVERTED = _OPTIONS if shutil.which("plink2") else {}


def _pose(size: str, seed: int, folder: Path) -> Problem:
    """A million variants, half of them rare; the first 20,000 as text; and 20,000 traits."""
    rng = np.random.default_rng(seed)
    ids = [f"P{i}" for i in range(_PEOPLE)]
    cells = [f"{x:.5f}" if x < 2.3 else "NA" for x in rng.normal(size=_TRAITS + _PEOPLE)]
    with (folder / "traits.tsv").open("w") as table:
        print("gene", *ids, sep="\t", file=table)
        table.writelines(
            "\t".join([f"g{g}", *cells[g : g + _PEOPLE]]) + "\n" for g in range(_TRAITS)
        )
    codes = rng.choice(4, size=(5000, _PEOPLE), p=[0.05, 0.01, 0.24, 0.7])
    codes[::2] = np.where(rng.random(codes[::2].shape) < 0.005, 2, 3)
    packed = (codes.reshape(-1, 4) @ [1, 4, 16, 64]).astype(np.uint8).tobytes()
    with (folder / "all.bed").open("wb") as bed:
        bed.writelines([b"\x6c\x1b\x01", *[packed] * (_VARIANTS // len(codes))])
    with (folder / "all.bim").open("w") as bim:
        bim.writelines(
            f"{j // 50_000 + 1} rs{j} 0 {j % 50_000 + 1} A G\n" for j in range(_VARIANTS)
        )
    (folder / "all.fam").write_text("".join(f"{name} {name} 0 0 0 -9\n" for name in ids))
    for options in _CONVERTED.values():
        command = f"plink2 --threads 1 --memory 2000 --bfile all {options}"
        subprocess.run(command.split(), check=True, capture_output=True, cwd=folder)
    return Problem({}, lambda read: {"people": read["people"][0]})


def _ours(function: str, later_calls: int = 0, **settings: object) -> Contender:
    return Contender(function, settings, later_calls=later_calls)


_GENOTYPES = ["all.bed", *_CONVERTED]
_CONTENDERS = {
    **{f"ours, opening {file}": _ours("opening", 1, genotypes=file) for file in _GENOTYPES},
    **{f"ours, a window of {file}": _ours("window", genotypes=file) for file in _GENOTYPES},
    "ours, quality control": _ours(
        "opening", genotypes="all.bed", min_maf=MIN_MAF, max_missing=MAX_MISSING
    ),
    "ours, traits": _ours("opening", traits="traits.tsv", samples_in="columns"),
}
CASES = [Case("biobank", _pose, _CONTENDERS, ("large",))]

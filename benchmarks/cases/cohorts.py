"""The cohort notebooks on larger and larger files, from the command line to the report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from benchmarks.harness import Arrays, Case, Contender, Problem
from omicsfit.io.datasets import data_path, load_geuvadis

CAUSES = 10
_SEGMENT = 200  # A simulated person copies this many variants in a row from one real person.
# Genes, people, and the copies of the variants on the genes' chromosome and on others.
_GROWN = {
    "20-genes": (20, 358, 1, 0),
    "200-genes": (200, 358, 1, 0),
    "more-chromosomes": (20, 358, 1, 9),
    "denser-windows": (20, 358, 10, 0),
    "5000-people": (20, 5000, 1, 0),
}


def _mosaic(real: np.ndarray, people: int, rng: np.random.Generator) -> np.ndarray:
    """New people, with the real ones' linkage over short distances."""
    starts = range(0, real.shape[1], _SEGMENT)
    return np.hstack([real[rng.integers(len(real), size=people), j : j + _SEGMENT] for j in starts])


def _geuvadis_like(
    genes: int, people: int, here: int, elsewhere: int, size: str, seed: int, folder: Path
) -> Problem:
    """GEUVADIS, with further variants or people. Further people get simulated traits."""
    rng = np.random.default_rng(seed)
    data = load_geuvadis()
    real, variants = np.asarray(data.genotypes.dosage).astype(np.int8), data.genotypes.variants
    places = data.genes.iloc[np.linspace(0, len(data.genes) - 1, genes).astype(int)]
    dosage, traits, covariates = real, data.expression[places.index], data.covariates
    if people > len(real):
        dosage, ids = _mosaic(real, people, rng), [f"person{k}" for k in range(people)]
        causal = variants["pos"].searchsorted(places["position"]).clip(10, len(variants) - 11)
        signal = sum(0.4 * dosage[:, causal + step] for step in (-10, 0, 10))
        traits = pd.DataFrame(signal + rng.standard_t(4, signal.shape), ids, places.index)
        covariates = pd.DataFrame(rng.normal(size=(people, 53)), ids, covariates.columns)
    chromosomes = [22] * here + list(range(1, elsewhere + 1))
    dosage = np.hstack([dosage, *(_mosaic(real, people, rng) for _ in chromosomes[1:])])
    properties = {
        "iid": traits.index,
        "sid": [f"rs{j}" for j in range(dosage.shape[1])],
        "chromosome": np.repeat(chromosomes, len(variants)),
        "bp_position": np.concatenate([variants["pos"] + k for k in range(len(chromosomes))]),
        "allele_1": np.tile(variants["effect_allele"], len(chromosomes)),
        "allele_2": np.tile(variants["other_allele"], len(chromosomes)),
    }
    to_bed(folder / "genotypes.bed", dosage, properties)
    traits.rename_axis("id").to_csv(folder / "traits.csv")
    covariates.rename_axis("id").to_csv(folder / "covariates.csv")
    places[["chrom", "position"]].to_csv(folder / "positions.csv")
    return Problem({}, partial(_prediction_scores, folder))


def _shipped(size: str, seed: int, folder: Path) -> Problem:
    return Problem({}, partial(_prediction_scores, folder))


def _prediction_scores(folder: Path, _: Arrays) -> dict[str, float]:
    table = pd.read_csv(folder / "out" / "performance.csv")
    gain = table["r2"] - table["r2_lasso"]
    return {
        "variants in a window": table["window_variants"].mean(),
        "mean r2": table["r2"].mean(),
        "less the LASSO's": gain.mean(),
        "its error": gain.sem(),
        "traits that pass": table["passes"].sum(),
    }


def simulate(rng: np.random.Generator, n: int, p: int, q: int, size: float) -> tuple:
    """Unlinked SNPs, of which the first ten move two factors; and traits with correlated noise."""
    X = np.asfortranarray(rng.integers(3, size=(p, n), dtype=np.int8).T)
    factors = X[:, :CAUSES].reshape(n, 2, -1).sum(axis=2) * size + rng.standard_normal((n, 2))
    return X, factors @ rng.standard_normal((2, q)) + rng.standard_normal((n, q))


def _people(n: int) -> pd.Index:
    return pd.Index([f"person{k}" for k in range(n)], name="id")


def _genome(size: str, seed: int, folder: Path) -> Problem:
    rng, ids = np.random.default_rng(seed), _people(1000)
    X, Y = simulate(rng, len(ids), 100_000, 20, 0.5)
    snps = [f"rs{j}" for j in range(X.shape[1])]
    to_bed(folder / "genotypes.bed", X, {"iid": ids, "sid": snps})
    pd.DataFrame(Y, ids).add_prefix("trait").to_csv(folder / "traits.csv")
    outcome = Y[:, 0] + rng.standard_normal(len(ids))
    pd.DataFrame({"y": outcome}, ids).to_csv(folder / "outcome.csv")

    def score(_: Arrays) -> dict[str, float]:
        stable = pd.read_csv(folder / "out" / "snps.csv").query("stable")["variant"]
        causal = stable.isin(snps[:CAUSES])
        return {"stable and causal": causal.sum(), "stable and not": (~causal).sum()}

    return Problem({}, score)


def _views(size: str, seed: int, folder: Path) -> Problem:
    n, p = 500, 1000
    rng, ids = np.random.default_rng(seed), _people(n)
    scores = rng.standard_normal((n, 3))
    for name in "ab":
        loadings = rng.standard_normal((3, p)) * (rng.random((3, p)) < 0.05)
        view = pd.DataFrame(scores @ loadings + rng.standard_normal((n, p)), ids)
        view.add_prefix(name).round(4).to_csv(folder / f"{name}.csv")
    pd.DataFrame({"y": scores[:, 0] + rng.standard_normal(n)}, ids).to_csv(folder / "outcome.csv")

    def score(_: Arrays) -> dict[str, float]:
        table = pd.read_csv(folder / "out" / "performance.csv", index_col=0)
        return table["mse"].add_prefix("MSE of ").to_dict()

    return Problem({}, score)


def _case(name: str, pose: Callable[..., Problem], size: str, **files: object) -> Case:
    arguments = ["run", f"cohort-{name.partition('/')[0]}", "--out", "out", "--overwrite"]
    arguments += [word for role, file in files.items() for word in ("-p", role, str(file))]
    cores = 2 if name.startswith("predict") else 1
    ours = Contender("command", {"arguments": arguments}, later_calls=0, cores=cores)
    return Case(f"cohort/{name}", pose, {"ours": ours}, (size,), by_wall_clock=cores > 1)


_WRITTEN = {"genotypes": "genotypes.bed", "traits": "traits.csv"}
_ADDED = {"covariates": "covariates.csv", "positions": "positions.csv"}
CASES = [
    _case(
        "predict/608-genes",
        _shipped,
        "real",
        genotypes=data_path("geuvadis/genotypes.bed"),
        traits=data_path("geuvadis/expression.bed.gz"),
        covariates=data_path("geuvadis/covariates.tsv"),
    ),
    *(
        _case(f"predict/{name}", partial(_geuvadis_like, *shape), "large", **_WRITTEN, **_ADDED)
        for name, shape in _GROWN.items()
    ),
    _case("reduced-rank", _genome, "large", **_WRITTEN, outcome="outcome.csv"),
    _case("multiview", _views, "large", views="[a.csv, b.csv]", outcome="outcome.csv"),
]

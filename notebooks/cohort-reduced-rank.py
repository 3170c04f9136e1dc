# %% [markdown]
# # Find the SNPs that many traits share
#
# *The analysis of {cite:t}`hilafu2020`, with held-out accuracy and valid tests.*
#
# Metabolites, proteins and clinical measures often rise and fall together. This notebook fits all
# of a cohort's traits on its SNPs at once, by {doc}`sparse reduced-rank regression <rrr-method>`.
# **Which SNPs stand out reliably, which patterns of traits do they move, and do those SNPs bear on
# an outcome?** On your own files:
#
# ```sh
# omicsfit run cohort-reduced-rank -p genotypes mine.bed -p traits metabolites.csv \
#     -p covariates covariates.csv -p outcome disease.csv --out factors
# ```

# %% tags=["parameters"]
genotypes = None  # a .bed, .pgen, VCF, BCF or dosage table; with no files at all, the example
traits = None  # a table or a phenotype BED
covariates = None  # a table, adjusted for and not penalised; optional
outcome = None  # a table with a binary or continuous outcome, for the risk score; optional
families = None  # a table of each person's family, which then stays in one fold; optional
outcome_column = None  # the outcome's column in its file or, without one, among the traits
case = None  # the level of a binary outcome that is the case, if its name does not tell
family_column = None  # the column that names the family, or FID; optional
missing_values = []  # further texts that mean a missing value, such as <LOD
samples_in = None  # rows or columns; needed only if the sample IDs do not tell
only_traits = []  # the traits to fit; all of them if empty
min_maf = 0.01  # the lowest minor allele frequency; 0 keeps all
max_missing = 0.1  # the largest share of missing genotypes in a variant; 1 keeps all
transform = "normal"  # normal turns each trait's ranks into normal scores; none leaves it as it is
max_rank = 10  # the most factors
max_snps = 0  # the most SNPs in one fit, beyond which they are screened; 0 allows about 2 GB
n_folds = 5  # folds of the cross-validation, and blocks of the risk score
n_halves = 50  # random halves of the cohort, which show how stable each SNP is
score_snps = 15  # the most SNPs in the risk score and in an instrument
example_snps = 400  # evenly spaced SNPs that the example keeps; your own files are fitted whole
example_rank = 4  # the most factors in the example
example_halves = 20  # the most halves in the example
seed = 1  # seeds the folds and the halves
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
from omicsfit.compendium import page
from omicsfit.compendium.markup import escape
from omicsfit.io.datasets import data_path, load_mice
from omicsfit.io.models import model_export
from omicsfit.io.plink_score import plink_export
from omicsfit.plots.cohorts import fifths_figure, loadings_figure, trait_accuracy_figure
from omicsfit.plots.style import use_style
from omicsfit.studies.cluster import use_cluster
from omicsfit.workflows import reduced_rank, reduced_rank_tables
from omicsfit.workflows.inputs import load_inputs
from omicsfit.workflows.ledger import choose_files
from omicsfit.workflows.reduced_rank_stability import picks_allowed

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## What was read
#
# The files are joined by sample ID, so their order does not matter. A person is kept even if some
# traits or genotypes, or their outcome, are missing. A trait that cannot be fitted is dropped, with
# its reason.

# %% tags=["hide-input"]
example = {
    "genotypes": data_path("mice/genotypes.bed"),
    "traits": data_path("mice/traits.tsv"),
    "covariates": data_path("mice/covariates.tsv"),
    "outcome": data_path("mice/traits.tsv"),
    "families": data_path("mice/sibships.tsv"),
}
given = {"covariates": covariates, "outcome": outcome, "families": families}
files, ledger = choose_files(
    example, ["genotypes", "traits"], genotypes=genotypes, traits=traits, **given
)
if outcome_column is not None and files["outcome"] is None:
    files["outcome"] = files["traits"]
if ledger.example:
    outcome_column = outcome_column or "BMI"
    only_traits = only_traits or [t for t in load_mice().analytes if t != outcome_column]
    max_rank, n_halves = min(max_rank, example_rank), min(n_halves, example_halves)
    ledger.note(
        f"The people here are mice, the traits are measured in their blood, and the outcome is "
        f"{outcome_column}. For speed, the example has at most {max_rank} factors."
    )
settings = reduced_rank.Settings(seed, n_folds, n_halves, max_rank, max_snps, score_snps, transform)
columns = {"outcome_column": outcome_column, "case": case, "family_column": family_column}
reading = {"missing_values": missing_values, "samples_in": samples_in}
quality = {"min_maf": min_maf, "max_missing": max_missing}
data = load_inputs(ledger, **files, **columns, **reading, **quality, need_outcome=False)
data = reduced_rank.narrow(data, ledger, only_traits, example_snps if ledger.example else 0)
study = reduced_rank.prepare(data, ledger, settings)
page.inputs(ledger)

# %% [markdown]
# ## How the traits are fitted and judged
#
# With a row for each person, let $Y$ hold the traits, $Z$ the covariates and $X$ the
# {term}`dosages <dosage>`. The model is
#
# $$
# Y = ZH + XBA^\T + E .
# $$ (cohort-reduced-rank-model)
#
# The few columns of $XB$ are the *factors*: weighted sums of SNPs, through which the SNPs reach
# every trait. $A$ holds the traits' *loadings* on them. Most rows of $B$ are zero, so most SNPs
# play no part.
#
# The people are split into {glue:text}`n_folds` folds, with each family in one. For each fold, all
# of the following is learnt from the other folds alone:
#
# 1. **The traits' scale.** Unless `transform` is `none`, a trait's values are replaced by the
#    matching quantiles of a normal law, so that a skewed trait or a wild value cannot take over a
#    factor. The covariates are regressed out, and what is left is scaled to variance 1. All effects
#    on this page are in those standard deviations (SD).
# 2. **The gaps.** A missing genotype or covariate takes its mean. A trait counts in proportion to
#    the values that it has, which is fair if they are missing for reasons unrelated to their size.
# 3. **The candidates.** If there are more SNPs than `max_snps`, they are read a block at a time,
#    and only those that are associated with some trait go on.
# 4. **The model**, whose number of factors and penalty are chosen by an inner cross-validation.

# %%
models = reduced_rank.fit_models(study)
performance, (overall, overall_error) = reduced_rank.accuracy(study, models)

# %% tags=["remove-cell"]
page.values(n_folds=n_folds, n_halves=n_halves, score_snps=score_snps)
page.values(picks=picks_allowed(len(study.genotypes.variants)))

# %% [markdown]
# ## Accuracy
#
# {numref}`cohort-reduced-rank-accuracy` shows how much of each trait's held-out variance the SNPs
# explain, out of what the covariates leave. The share is negative if the SNPs make the prediction
# worse, as they do slightly for a trait that has no share in the factors. Its standard error treats
# families as the independent units.

# %% tags=["hide-input"]
judged = performance.dropna(subset="explained")
share = f"{overall:z.1%}".replace("-", "−")
clear = judged["explained"] > 2 * judged["explained_se"]
page.text(
    f"Over all traits together, the SNPs explain {share}, with a standard error of "
    f"{overall_error:.1%}. The share exceeds two standard errors for {clear.sum():,} of "
    f"{len(judged):,} traits."
    if len(judged)
    else "No trait has enough values to be fitted in a fold, so there is no held-out accuracy."
)

# %% tags=["hide-input"]
page.figure(
    trait_accuracy_figure(performance),
    "cohort-reduced-rank-accuracy",
    "Held-out accuracy of up to 20 traits, from the best, with bars of two standard errors. "
    "A trait whose bar crosses zero has not been shown to be predictable.",
    "A dot plot of the share of variance explained for each trait.",
)

# %% [markdown]
# ## The factors
#
# The model is fitted once more, to everyone. Any rotation of its factors predicts equally well, so
# we choose the one in which they are uncorrelated and the first explains most. That makes them a
# summary of the genetic effects: a factor need not be one biological pathway.

# %%
factors = reduced_rank_tables.latent_factors(study, models.final)

# %% tags=["hide-input"]
rank = factors.loadings.shape[1]
ranks = sorted(model.weights.shape[1] for model in models.by_fold)
summary = "Cross-validation preferred the model with no SNPs, so there are no factors."
if rank:
    summary = f"Factors: {rank}. SNPs in them: {len(factors.weights):,}."
    if rank == max_rank < len(factors.loadings):
        summary += " That is as many factors as were allowed, and more might predict better."
elif not models.final.candidates:
    summary = "No SNP passed the screen, so there are no factors."
span = f"{ranks[0]}" if ranks[0] == ranks[-1] else f"{ranks[0]} to {ranks[-1]}"
page.text(f"{summary} The number of factors in the folds' own models was {span}.")

# %% tags=["hide-input"]
if rank:
    page.figure(
        loadings_figure(factors.loadings),
        "cohort-reduced-rank-loadings",
        "How many SDs a trait rises for one SD of a factor, for up to 20 traits. Read down a "
        "column to see which traits a factor moves together, and which in opposite directions.",
        "A heat map of loadings, with traits in rows and factors in columns.",
    )

# %% [markdown]
# ## Stable SNPs
#
# A model that is tuned to predict takes in many SNPs on slight evidence. To see which are reliable,
# we refit it to {glue:text}`n_halves` random halves of the families, and let each half pick its
# {glue:text}`picks` strongest SNPs at most. A SNP is *stable* if at least 80% of the halves pick it
# or a *proxy*: a SNP whose dosages have a squared correlation of at least 0.8 with its own. One
# lead SNP stands for each set of proxies.
#
# The number of picks is set so that chance is expected to make at most four SNPs stable
# {cite:p}`meinshausen2010`. That bound is cautious, and {doc}`in simulation <../performance>` the
# number is far lower. But it supposes that all irrelevant SNPs are equally likely to be picked,
# which {term}`linkage <linked>` and ancestry make only roughly true.

# %%
snps = reduced_rank_tables.stable_snps(study, models.final, factors)

# %% tags=["hide-input"]
page.text(
    f"Stable SNPs: {snps['stable'].sum():,}."
    if rank
    else "The model has no SNPs, so none is stable, and the halves were not fitted."
)

# %% tags=["hide-input"]
leads = snps[snps["lead"] == snps["variant"]].head(15)
leads = leads.assign(stable=leads["stable"].map({True: "yes", False: "no"}))
headers = {
    "variant": "SNP",
    "chrom": "Chromosome",
    "frequency": "Picked",
    "frequency_with_proxies": "With proxies",
    "stable": "Stable",
    "strength": "Strength",
    "main_trait": "Main trait",
}
if len(leads):
    page.table(
        leads[list(headers)].rename(columns=headers),
        "cohort-reduced-rank-stable",
        "The lead SNPs that the halves picked most often. *Strength* is the length of a SNP's "
        "effects on all traits, for one SD of its dosage, in the fit to everyone.",
        {"Picked": ".0%", "With proxies": ".0%", "Strength": ".2f"},
    )

# %% [markdown]
# ## The risk score
#
# If there is an outcome, the {glue:text}`score_snps` strongest SNPs for the traits are added up
# into a score, each weighted by its association with the outcome. Nobody's score may depend on
# their own data, so SNPs and weights come from other families, in
# {doc}`two ways <rrr-application>`:
#
# - The **cross-fitted** score uses all the other folds. Everybody has one, and it shows fairly how
#   well the score predicts. But its p-value would be too small, so we give none.
# - The **forward** score uses only the earlier folds, which leaves the first unscored. Its tests
#   are valid.
#
# A binary outcome is analysed by logistic regression, and effects are
# {term}`odds ratios <odds ratio>`. A continuous one is analysed by linear regression, and effects
# are in its own units. Both adjust for the covariates.

# %%
risk = reduced_rank.analyse_outcome(study, models)

# %% tags=["hide-input"]
size, effect = ("odds_ratio", "Odds ratio") if data.binary else ("effect", "Effect")
limits = {size: effect, "low": "95% from", "high": "to", "pvalue": "$P$"}
formats = dict.fromkeys([effect, "95% from", "to"], ".3g") | {"$P$": ".2g"}
if risk is None:
    page.text("No `outcome` was given, so there is no risk score.")
elif risk.test.obstacle:
    page.text(f"The score cannot be tested, because {risk.test.obstacle}.")
else:
    page.table(
        risk.test.table.rename(columns={"n": "People"} | limits).rename_axis("Term"),
        "cohort-reduced-rank-score",
        "The forward score's association with the outcome. The top quarter of scores is compared "
        "with the rest. The score has shown something only if its interval leaves out "
        f"{1 if data.binary else 0}.",
        formats,
    )

# %% tags=["hide-input"]
if risk and len(risk.fifths) > 1:
    page.figure(
        fifths_figure(risk.fifths, data.binary),
        "cohort-reduced-rank-fifths",
        "The outcome by cross-fitted score, at the average covariates, with bars of two standard "
        "errors. A useful score makes the points climb from left to right.",
        "The adjusted outcome in five groups of people, from the lowest scores to the highest.",
    )

# %% [markdown]
# ## Mendelian randomisation
#
# Does a trait *cause* the outcome? Each trait gets an *instrument*: a forward score made of those
# strongest SNPs that had $F \ge 10$ for that trait in the earlier folds. The estimate is the
# instrument's effect on the outcome, divided by its effect on the trait. The instrument's $F$
# statistic measures its strength, and the interval {cite:p}`anderson1949` is unbounded if it is too
# weak. Instruments are screened at a {term}`false discovery rate` of 5%, and p-values are adjusted
# for the number of traits {cite:p}`benjamini1995`.

# %% tags=["hide-input"]
summary = "No `outcome` was given, so there is nothing to randomise."
if risk:
    passed = risk.randomisation[risk.randomisation["passed"]].sort_values("pvalue", kind="stable")
    found = [escape(name) for name in passed.index[passed["qvalue"] < 0.05]]
    named = ", ".join(found[:10]) + (f" and {len(found) - 10:,} more" if len(found) > 10 else "")
    summary = (
        f"Traits whose instrument passes the screen: {len(passed):,} of "
        f"{len(risk.randomisation):,}. Of those, with an adjusted p-value under 0.05: "
        f"{named or 'none'}."
    )
page.text(summary)

# %% tags=["hide-input"]
if risk and len(passed):
    headers = {"n": "People", "F": "$F$"} | limits | {"qvalue": "Adjusted $P$"}
    page.table(
        passed[list(headers)].head(15).rename(columns=headers).rename_axis("Trait"),
        "cohort-reduced-rank-randomisation",
        "The effect of one SD of a trait on the outcome, for up to 15 traits whose instrument "
        "passes the screen. Traits that share SNPs share their evidence too.",
        formats | {"$F$": ".0f", "Adjusted $P$": ".2g"},
    )

# %% [markdown]
# ## The results
#
# The saved model predicts each trait, and the risk score, from a new cohort's genotypes. Give this
# folder to {doc}`the scoring notebook <cohort-score>` as its `model`.

# %% tags=["hide-input"]
page.save("performance.csv", performance, "Each trait's status and held-out accuracy")
page.save("snps.csv", snps, "How often each SNP was picked, and whether it is stable")
page.save("loadings.csv", factors.loadings, "Each trait's loading on each factor")
page.save("factor_scores.csv", factors.scores, "Each person's factors")
page.save("factor_weights.csv", factors.weights, "Each SNP's weight in each factor")
if risk:
    page.save("risk_scores.csv", risk.scores, "Each person's cross-fitted and forward score")
    page.save("risk_test.csv", risk.test.table, "The forward score's association with the outcome")
    page.save("randomisation.csv", risk.randomisation, "Each trait's estimated causal effect")
saved = reduced_rank_tables.saved_model(study, models.final, performance)
page.exports([model_export(saved), plink_export(saved, data.genotypes.variants)])
page.saved()

# %% [markdown]
# ## Before you rely on them
#
# - **A valid test does not make a valid instrument.** This model looks for SNPs that move many
#   traits, and Mendelian randomisation needs SNPs that reach the outcome through one. A trait that
#   only shares its SNPs with the true cause gets the same verdict. Treat a finding as a lead.
# - **Ancestry can tie SNPs to everything.** Folds by family do not prevent that. Put ancestry's
#   principal components among the covariates.
# - **People's factors come from the fit to everyone**, which has seen their traits. Their
#   correlation with those traits is flattered; the held-out accuracy is not.
# - **A stable SNP marks a region**, and is seldom the causal variant. A real effect that is small,
#   or spread over loosely linked SNPs, will not be stable.

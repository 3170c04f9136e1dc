# %% [markdown]
# # Huber's loss and the LASSO
#
# *Mirrors the introduction of {cite:t}`deutelmoser2021`, and its formula for explained variance.*
#
# We want to predict a molecular trait, such as the level of a protein, from a person's
# {term}`genotypes <genotype>`. There are more {term}`SNPs <SNP>` than people, so we need a method
# that selects a few. The {term}`LASSO` is the usual choice, but it minimises squared errors, and
# one badly measured sample can decide what it selects. **Can we limit what any one person does to
# the fit, and what does that cost?**

# %% tags=["parameters"]
seed = 1  # seeds the worked example
n = 150  # people in the worked example
p = 200  # SNPs in the worked example, of which three matter
c = 1.345  # Huber's threshold
alpha = 0.17  # the penalty in the worked example
outlier = 40.0  # the wrong value that one person's trait is given

# %% tags=["hide-input"]
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import brentq

from omicsfit import RobustLasso, RobustLassoCV
from omicsfit.compendium import page
from omicsfit.genetics.association import explained_variance
from omicsfit.lasso.losses import Loss, huber_efficiency, objective
from omicsfit.plots.methods import look
from omicsfit.plots.style import BLACK, GREY, RED, WIDTH, shared_legend, use_style, zero_line
from omicsfit.studies.lasso import claims, published

use_style()

# %% [markdown]
# ## The model
#
# Person $i$ has a trait $y_i$ and genotypes $x_i \in \{0, 1, 2\}^p$, which count copies of an
# {term}`allele`. Given an intercept $b_0$ and coefficients $\beta$, their *residual* is
# $e_i = y_i - b_0 - x_i^\T\beta$. Every method in this part solves
#
# $$
# \min_{b_0,\,\beta}\; \frac1n \sum_{i=1}^n \rho(e_i) \;+\; \alpha \sum_{j=1}^p |\beta_j| .
# $$ (lasso-objective)
#
# The second term is the LASSO's penalty. Its corner at zero sets most coefficients to exactly zero,
# and more of them as $\alpha$ grows. The methods differ only in the *loss* $\rho$. The plain LASSO
# has $\rho(e) = e^2/2$. Huber's loss {cite:p}`huber1964` agrees with that up to a threshold $c$,
# and then goes on in a straight line:
#
# $$
# \rho(e) = \begin{cases} e^2/2 & \text{if } |e| \le c, \\ c\,|e| - c^2/2 & \text{otherwise.}
# \end{cases}
# $$ (lasso-huber)
#
# The *quantile* loss is straight on both sides of zero. We use it only to fit the median, for which
# it is $\rho(e) = |e|/2$.
#
# To see what a loss does, look at its derivative $\psi = \rho'$, the *influence function*. A
# coefficient can stay at zero in {eq}`lasso-objective` exactly when
#
# $$
# \Bigl| \frac1n \sum_i x_{ij}\,\psi(e_i) \Bigr| \le \alpha ,
# $$ (lasso-condition)
#
# so $x_{ij}\,\psi(e_i)$ is how hard person $i$ pulls SNP $j$ into the model. Writing
# $\psi(e) = w(e)\,e$ shows the same fit as least squares in which person $i$ has the *weight*
# $w(e_i)$. {numref}`lasso-method-losses` draws all three functions.

# %% tags=["hide-input"]
losses = {
    "LASSO": Loss.named("squared"),
    "Huber": Loss.named("huber", c),
    "Quantile": Loss.named("quantile"),
}
e = np.linspace(-4, 4, 400)
fig, axes = plt.subplots(1, 3, figsize=(WIDTH, 2.7))
for (method, loss), dashes in zip(losses.items(), ["--", "-", "-."], strict=True):
    for ax, curve in zip(axes, [loss.value, loss.influence, loss.weight], strict=True):
        ax.plot(e, curve(e), dashes, color=look(method).color, label=method)
for ax, title in zip(axes, [r"Loss $\rho$", r"Influence $\psi$", "Weight $w$"], strict=True):
    ax.set(title=title, xlabel="Residual $e$")
axes[2].set_ylim(0, 1.6)
shared_legend(fig)
page.figure(
    fig,
    "lasso-method-losses",
    f"The three losses, with $c = {c:g}$. The LASSO's influence grows without limit. Huber's stops "
    "at $c$, so a distant person's weight falls like $c/|e|$. The quantile loss heeds only the "
    "residual's sign.",
    "Three panels: loss, influence and weight against the residual. The LASSO's influence is a "
    "rising straight line. Huber's follows it near zero and then goes flat, and the quantile "
    "loss's is a single step.",
)

# %% [markdown]
# ## The price of robustness
#
# If the noise really is normal, least squares is the most precise fit, and any other loss wastes
# some of the data. *Efficiency* is the variance of the least-squares estimate over that of Huber's,
# in a large sample with no penalty. For standard normal noise,
#
# $$
# \text{efficiency} = \frac{\bigl(\E\,\psi'(e)\bigr)^2}{\E\,\psi(e)^2}.
# $$ (lasso-efficiency)
#
# An efficiency of 95% means that Huber's fit needs 100 people to match least squares on 95.

# %% tags=["hide-input"]
grid = np.linspace(0.02, 3, 200)
stated = {1.20: 0.90, 1.345: 0.95, 1.80: 0.99}
fig, ax = plt.subplots(figsize=(WIDTH, 2.9))
ax.plot(grid, huber_efficiency(grid), color=look("Huber").color, label="Exact")
ax.plot(stated.keys(), stated.values(), "o", color=BLACK, ms=4, label="As the paper states it")
ax.set(xlabel="Threshold $c$", ylabel="Efficiency")
ax.legend(loc="lower right")
page.figure(
    fig,
    "lasso-method-efficiency",
    "Efficiency under normal noise rises from $2/\\pi$, the median's, to 1. Of the paper's three "
    "values, only the middle one lies on the curve.",
    "A curve of efficiency against the threshold, rising from 0.64 to 1. The paper's value at "
    "1.20 lies below it, and that at 1.80 just above.",
)

# %% tags=["remove-cell"]
page.values(
    at_120=huber_efficiency(1.20),
    at_180=huber_efficiency(1.80),
    for_90=brentq(lambda c: huber_efficiency(c) - 0.90, 0.1, 5),
    for_99=brentq(lambda c: huber_efficiency(c) - 0.99, 0.1, 5),
)

# %% [markdown]
# The customary $c = 1.345$ is the 95% point of {numref}`lasso-method-efficiency`. The paper also
# uses 1.20 and 1.80, as the 90% and 99% points. They give {glue:text}`at_120:.1%` and
# {glue:text}`at_180:.1%`; the stated efficiencies need $c$ = {glue:text}`for_90:.3f` and
# {glue:text}`for_99:.3f`.
#
# All of this assumes noise of standard deviation 1. The paper uses $c$ as it stands, whatever the
# trait's units. Our estimator's default multiplies $c$ by an estimate of the noise's scale, and
# {doc}`a later chapter <lasso-beyond>` shows why. Throughout the book, an estimator's
# `as_published` gives the paper's settings in place of our defaults.
#
# ## A worked example
#
# We simulate a trait that depends on the first three SNPs, and spoil one person's value.

# %%
rng = np.random.default_rng(seed)
X = rng.binomial(2, 0.3, size=(n, p)).astype(float)
y = X[:, :3] @ [1.2, -1.0, 0.8] + rng.standard_normal(n)
y[0] = outlier

# %% [markdown]
# Problem {eq}`lasso-objective` is {term}`convex`, so the library CVXPY can solve it from its
# statement alone. Its `huber` function is twice our $\rho$, so we halve it.

# %%
intercept, beta = cp.Variable(), cp.Variable(p)
residual = y - intercept - X @ beta
penalty = alpha * cp.norm1(beta)
optima = {}
for name, loss in [
    ("squared", cp.square(residual) / 2),
    ("huber", cp.huber(residual, c) / 2),
    ("quantile", cp.abs(residual) / 2),
]:
    optima[name] = cp.Problem(cp.Minimize(cp.mean(loss) + penalty)).solve(solver="CLARABEL")

# %% [markdown]
# That is fine for one fit. The next chapters need tens of thousands, so they use a solver made for
# this problem. It must reach the same minimum ({numref}`lasso-method-agreement`).

# %%
fits = {name: RobustLasso.as_published(alpha=alpha, loss=name, c=c).fit(X, y) for name in optima}

# %% tags=["hide-input"]
agreement = pd.DataFrame(
    {
        "Loss": name.capitalize(),
        "CVXPY's minimum": optima[name],
        "Ours": objective(Loss.named(name, c), y - fit.predict(X), fit.coef_, alpha),
        "True SNPs selected": np.count_nonzero(fit.coef_[:3]),
        "Others selected": np.count_nonzero(fit.coef_[3:]),
    }
    for name, fit in fits.items()
)
assert np.allclose(agreement["Ours"], agreement["CVXPY's minimum"], rtol=1e-4)
page.table(
    agreement,
    "lasso-method-agreement",
    f"The two solvers' minima at $\\alpha = {alpha:g}$ agree. The last two columns count the SNPs "
    "with nonzero coefficients; three are true.",
    ".6f",
)

# %% [markdown]
# One $\alpha$ does not suit all three losses, because their influences differ in size. It is fairer
# to compare whole *paths*, the fits over a range of $\alpha$, and to let 10-fold
# {term}`cross-validation` choose a point on each.

# %%
tuned = {
    "LASSO": RobustLassoCV.as_published(loss="squared").fit(X, y),
    "Huber": RobustLassoCV.as_published(loss="huber", c=c).fit(X, y),
}

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, sharey=True)
for ax, (method, model) in zip(axes, tuned.items(), strict=True):
    _, coefs = RobustLasso.as_published(loss=model.loss, c=c).path(X, y, model.alphas_)
    ax.plot(model.alphas_, coefs[:, 3:], color=GREY, linewidth=0.5)
    ax.plot(model.alphas_, coefs[:, :3], color=look(method).color, linewidth=2)
    ax.axvline(model.alpha_, color=RED, linestyle=":")
    zero_line(ax)
    ax.set(title=method, xscale="log", xlabel=r"Penalty $\alpha$ (falling)")
    ax.set_xticks(model.alphas_[::33], [f"{a:.2g}" for a in model.alphas_[::33]])
    ax.minorticks_off()
    ax.invert_xaxis()
axes[0].set_ylabel("Coefficient")
page.figure(
    fig,
    "lasso-method-paths",
    "Coefficients as the penalty falls: the three true SNPs in bold, the others in grey. A good "
    "path lifts the bold lines well before the grey ones. The dotted line is the penalty that "
    "cross-validation chose.",
    "Two panels, for the LASSO and for Huber's loss, each with one line for every SNP's "
    "coefficient against the penalty, on data with one outlier.",
)

# %% tags=["remove-cell"]
truth = np.append([1.2, -1.0, 0.8], np.zeros(p - 3))
page.values(**{f"error_{m}": np.linalg.norm(fit.coef_ - truth) for m, fit in tuned.items()})
page.values(error_empty=np.linalg.norm(truth))

# %% [markdown]
# In {numref}`lasso-method-paths`, look at how soon the grey lines leave zero. By
# {eq}`lasso-condition`, any SNP at which the outlier has an unusual genotype is pulled into the
# LASSO with the outlier's full residual, and into Huber's fit with at most $c$. The tuned
# coefficients end {glue:text}`error_LASSO:.2f` from the truth for the LASSO and
# {glue:text}`error_Huber:.2f` for Huber, in Euclidean distance. An empty model would be
# {glue:text}`error_empty:.2f` away.
#
# ## How much can genotypes explain?
#
# A genotype with allele frequency $f$ has variance $2f(1 - f)$. If each copy of the allele adds $a$
# to a trait of variance 1, the SNP explains $2f(1 - f)\,a^2$ of it. The paper prints this formula
# without the square, but its own table has it right ({numref}`lasso-method-explained`). The sum
# over all of a trait's independent SNPs is its {term}`explained variance`, and the ceiling for any
# squared correlation between prediction and trait.

# %% tags=["hide-input"]
frequency, effect = published.SNPS["frequency"], published.SNPS["effect"]
explained = pd.DataFrame(
    {
        "$f$": frequency,
        "$a$": effect,
        "$2f(1-f)a$": 2 * frequency * (1 - frequency) * effect,
        "$2f(1-f)a^2$": explained_variance(frequency, effect),
        "The paper's Table 2": published.SNPS["explained"],
    }
)
page.table(
    explained,
    "lasso-method-explained",
    "The variance explained by the three SNPs that the paper studies, for a protein called "
    "DEFB119. Its last column matches the formula with the square.",
)

# %% [markdown]
# ## What matched the paper
#
# Each claim has a rule, which gives its verdict. {doc}`The scorecard <../scorecard>` explains them.

# %% tags=["hide-input"]
page.verdicts(claims.judge_method(), "lasso-method-claims")

# %% [markdown]
# ### Why some claims are not reproduced
#
# (why-lasso-method-efficiency-1.2)=
# (why-lasso-method-efficiency-1.8)=
# **The two efficiencies** in {numref}`lasso-method-claims` follow from {eq}`lasso-efficiency`,
# which is exact, so no data or setting can rescue them. They read as round labels for a lower and a
# higher threshold. The paper's fits at those thresholds stand; only the labels are off.
#
# (why-lasso-method-formula)=
# **The explained variance** has lost its square in print. The paper's own table has the values that
# the square gives, so its results are not affected.
#
# One more difference matters when you compare numbers. The paper's software, hqreg
# {cite:p}`yi2017`, divides Huber's loss by $c$. So the penalty that the paper reports, $\lambda$,
# is our $\alpha/c$ for Huber's loss, and our $\alpha$ for the others. The next chapters report
# $\lambda$.
#
# ## Exercises

# %% [markdown] exercise="lasso-method-largest"
# ### Derivation: the largest useful penalty
#
# Use {eq}`lasso-condition` to derive the smallest $\alpha$ at which the Huber fit selects nothing.
# The intercept is not penalised, so say first what equation it solves. Code the result as
# `largest_penalty`. SciPy's `brentq` finds a root between two bounds.

# %% [markdown] tags=["written"]
# With $\beta = 0$, the derivative in the intercept vanishes where $\sum_i \psi(y_i - b_0) = 0$.
# Here $\psi$ clips its argument to $[-c, c]$, so the sum falls as $b_0$ rises, and has a root
# within the range of $y$. The condition must then hold for every SNP at once, which gives
#
# $$
# \alpha_{\max} = \max_j \Bigl| \frac1n \sum_i x_{ij}\,\psi(y_i - b_0) \Bigr| .
# $$


# %% tags=["answer"]
def largest_penalty(X, y, c):
    """The smallest penalty at which every coefficient of the Huber fit is zero."""
    # BEGIN SOLUTION
    b0 = brentq(lambda b: np.clip(y - b, -c, c).sum(), y.min(), y.max())
    return np.abs(X.T @ np.clip(y - b0, -c, c)).max() / len(y)
    # END SOLUTION


# %% tags=["trial"]
print(f"By hand {largest_penalty(X, y, c):.6f}; the solver's {tuned['Huber'].alphas_[0]:.6f}")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_largest_penalty

check_largest_penalty(largest_penalty, seed)

# %% [markdown] exercise="lasso-method-descent"
# ### Implementation: coordinate descent for Huber's loss
#
# Solve {eq}`lasso-objective` one coefficient at a time. Huber's loss has no closed-form minimum
# along a coordinate, but it lies below a parabola that touches it at the current residual:
#
# $$
# \rho(e - d) \le \rho(e) - \psi(e)\,d + d^2/2 .
# $$
#
# Minimise that bound, plus the penalty, over one $\beta_j$. Then write `huber_descent`, in which a
# *sweep* updates the intercept and each coefficient once. Keep the residuals up to date as you go.
# In words: give your update, and say why it can never raise the objective.


# %% tags=["answer"]
def huber_descent(X, y, alpha, c, sweeps):
    """The intercept and the coefficients after some sweeps. No column of X is constant."""
    # BEGIN SOLUTION
    means = X.mean(axis=0)
    columns = (X - means).T  # centred, so that they do not fight the intercept
    curvature = np.mean(columns**2, axis=1)
    b0, beta = np.median(y), np.zeros(len(columns))
    e = y - b0
    for _ in range(sweeps):
        step = e.clip(-c, c).mean()
        b0, e = b0 + step, e - step
        for j, x in enumerate(columns):
            z = curvature[j] * beta[j] + x @ e.clip(-c, c) / len(y)
            new = np.sign(z) * max(abs(z) - alpha, 0) / curvature[j]
            e -= x * (new - beta[j])
            beta[j] = new
    return b0 - means @ beta, beta
    # END SOLUTION


# %% tags=["trial"]
for sweeps in (1, 3, 10, 30):
    b0, coef = huber_descent(X, y, alpha, c, sweeps)
    reached = objective(Loss.named("huber", c), y - b0 - X @ coef, coef, alpha)
    print(f"After sweep {sweeps:2}: {reached:.6f}; CVXPY's minimum is {optima['huber']:.6f}")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_huber_descent

check_huber_descent(huber_descent, seed)

# %% [markdown] tags=["written"]
# Let $g_j = \frac1n \sum_i x_{ij}\,\psi(e_i)$ and $v_j = \frac1n \sum_i x_{ij}^2$. At a new value
# $b$, the bound is $-g_j (b - \beta_j) + v_j (b - \beta_j)^2/2 + \alpha |b|$ plus a constant. Its
# minimum is the *soft threshold*
#
# $$
# b = \sign(z)\,\max(|z| - \alpha,\, 0) / v_j, \qquad z = v_j \beta_j + g_j .
# $$
#
# The bound equals the objective before the step, does not rise during it, and is at least the
# objective after it. So the objective cannot rise. The intercept is the case $x_{ij} = 1$,
# $\alpha = 0$.

# %% [markdown] exercise="lasso-method-further"
# ### Investigation: a worse outlier
#
# Write `coefficient_change`, which fits `RobustLasso.as_published(alpha=alpha, loss=loss)` before
# and after adding `shift` to the first person's trait. Predict what each loss will do as the
# outlier moves further out, and then run it. In words: explain the pattern from
# {eq}`lasso-condition`.


# %% tags=["answer"]
def coefficient_change(X, y, shift, loss, alpha):
    """The Euclidean distance between the coefficients before and after the shift."""
    # BEGIN SOLUTION
    moved = y.copy()
    moved[0] += shift
    before, after = (RobustLasso.as_published(alpha=alpha, loss=loss).fit(X, v) for v in (y, moved))
    return np.linalg.norm(after.coef_ - before.coef_)
    # END SOLUTION


# %% tags=["trial"]
for shift in (1, 10, 100):
    changes = (f"{loss} {coefficient_change(X, y, shift, loss, alpha):.3f}" for loss in optima)
    print(f"{shift:3} further:", ", ".join(changes))

# %% tags=["check"]
from omicsfit.coursework.lasso import check_coefficient_change

check_coefficient_change(coefficient_change, seed)

# %% [markdown] tags=["written"]
# The optimality conditions see a person only through $\psi(e_i)$. For someone already above the fit
# by more than $c$, Huber's $\psi$ stays at $c$ and the quantile loss's at $1/2$. The old solution
# still meets the conditions, so it does not move at all. The squared loss has $\psi(e) = e$. Its
# fit follows the outlier without limit, and takes in null SNPs to do so.

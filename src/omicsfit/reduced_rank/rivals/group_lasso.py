"""The sparse group lasso for several responses, on which remMap, SARRS and SRRR are built.

It minimises ½‖Z − XB‖² + λ₁ Σ|B_jk| + λ₂ Σ‖b_j‖ over B, whose rows are b_j. The kernels cycle over
the rows of a working set, using only its Gram matrix, and extrapolate by Anderson's method. They
hold B and XᵀZ transposed, so that their inner loops run over predictors.
"""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from omicsfit.core.arrays import Floats, Ints
from omicsfit.core.jit import kernel, subroutine
from omicsfit.core.steps import shrink_row, solve_gram
from omicsfit.core.vectors import add_multiple, clip, copy_into

#: The tolerance of a final fit is at most this, whatever is allowed while tuning.
FINAL_TOL = 1e-6

_MAX_SWEEPS = 1_000_000
_MEMORY = 6  # sweeps between extrapolations
_BATCH = 128  # predictors that may join the working set at once, or half its size if that is more


class GroupLasso:
    """A solver for one X and Y, which starts each problem from its last solution.

    Attributes
    ----------
    rows : array of shape (m,)
        The working set: every other row of B is zero.
    gram, cross : arrays of shape (m, m) and (q, m)
        XᵀX and YᵀX on the working set.
    Bt : array of shape (number of columns of Z, m)
        B on the working set, transposed.
    """

    def __init__(self, X: Floats, Y: Floats, width: int) -> None:
        self.X, self.all_cross = X, Y.T @ X
        self.rows: Ints = np.empty(0, dtype=np.int64)
        self.columns, self.gram = np.empty((len(X), 0)), np.empty((0, 0))
        self.cross, self.Bt = np.empty((Y.shape[1], 0)), np.empty((width, 0))
        if X.shape[1] <= _BATCH:
            self._admit(np.arange(X.shape[1]))

    def solve(self, l1: float, l2: float, tol: float, V: Floats | None = None) -> None:
        """Solve for Z = YV, or Z = Y, until no row is further than tol·(λ₁ + λ₂) from optimal."""

        def on_working_set(limit: float) -> float:
            target = self.cross if V is None else V.T @ self.cross
            return descend(self.gram, target, self.Bt, l1, l2, limit, 0.0)

        self.run(on_working_set, l1, l2, tol, V)

    def run(
        self, solver: Callable[[float], float], l1: float, l2: float, tol: float, V: Floats | None
    ) -> None:
        """Call ``solver(limit)``, which returns its violation, until no other row should enter."""
        limit = tol * (l1 + l2)
        while True:
            violation = solver(limit)
            if len(self.rows) == self.X.shape[1]:
                break
            target = self.all_cross if V is None else V.T @ self.all_cross
            slope = np.abs(target - (self.Bt @ self.columns.T) @ self.X)
            excess = np.linalg.norm(np.maximum(slope - l1, 0), axis=0) - l2
            excess[self.rows] = 0
            entering = np.flatnonzero(excess > limit)
            if not len(entering):
                break
            worst_first = entering[np.argsort(-excess[entering], kind="stable")]
            self._admit(worst_first[: max(_BATCH, len(self.rows) // 2)])
        if violation > limit:
            warnings.warn(
                f"The group lasso stopped {violation / (l1 + l2):.1e} from optimality, above its "
                f"tolerance of {tol:.1e}, at penalties {l1:.3g} and {l2:.3g}.",
                ConvergenceWarning,
                stacklevel=2,
            )

    def predict(self, X: Floats) -> Floats:
        """XB for new rows."""
        return X[:, self.rows] @ self.Bt.T

    def coefficients(self) -> Floats:
        """B, with all p rows."""
        B = np.zeros((self.X.shape[1], len(self.Bt)))
        B[self.rows] = self.Bt.T
        return B

    def _admit(self, entering: Ints) -> None:
        new = self.X[:, entering]
        between = self.columns.T @ new
        self.gram = np.block([[self.gram, between], [between.T, new.T @ new]])
        self.rows, self.columns = np.append(self.rows, entering), np.hstack([self.columns, new])
        self.cross = np.ascontiguousarray(self.all_cross[:, self.rows])
        self.Bt = np.hstack([self.Bt, np.zeros((len(self.Bt), len(entering)))])


@kernel
def descend(
    gram: Floats, target: Floats, Bt: Floats, l1: float, l2: float, limit: float, share: float
) -> float:
    """Improve ``Bt`` in place until its violation is under ``limit``, or ``share`` of the first.

    Returns the violation reached; if ``share`` is positive, that with which it started.
    """
    width, m = Bt.shape
    # Each state holds Bᵀ and the slope ZᵀX − BᵀXᵀX, so that one combination extrapolates both.
    states = np.empty((_MEMORY + 2, 2, width, m))
    for k in range(width):
        slope = states[0, 1, k]
        for j in range(m):
            states[0, 0, k, j], slope[j] = Bt[k, j], target[k, j]
        for j in range(m):
            if Bt[k, j] != 0:
                add_multiple(slope, -Bt[k, j], gram[j])
    first = violation = _violation(states[0], l1, l2)
    flat = states.reshape(_MEMORY + 2, 2 * width * m)
    for _ in range(_MAX_SWEEPS // _MEMORY):
        if violation <= max(limit, share * first):
            break
        for i in range(_MEMORY):
            copy_into(flat[i + 1], flat[i])
            _sweep(gram, states[i + 1], l1, l2)
        _extrapolate(flat)
        swept = _objective(states[_MEMORY], target, l1, l2)
        if _objective(states[_MEMORY + 1], target, l1, l2) < swept:
            copy_into(flat[0], flat[_MEMORY + 1])
            _sweep(gram, states[0], l1, l2)
        else:
            copy_into(flat[0], flat[_MEMORY])
        violation = _violation(states[0], l1, l2)
    copy_into(Bt.reshape(width * m), flat[0])
    return first if share > 0 else violation


@subroutine
def _sweep(gram: Floats, state: Floats, l1: float, l2: float) -> None:
    """Minimise exactly over each row in turn."""
    _, width, m = state.shape
    pull = np.empty(width)
    for j in range(m):
        curvature, square = gram[j, j], 0.0
        for k in range(width):
            u = state[1, k, j] + curvature * state[0, k, j]
            pull[k] = u - clip(u, -l1, l1)
            square += pull[k] * pull[k]
        share = shrink_row(square, l2)[0]
        shrink = share / curvature if share else 0.0
        for k in range(width):
            change = shrink * pull[k] - state[0, k, j]
            if change != 0:
                state[0, k, j] = shrink * pull[k]
                for i in range(m):
                    state[1, k, i] -= change * gram[j, i]


@subroutine
def _violation(state: Floats, l1: float, l2: float) -> float:
    """The largest distance of a row's slope from the subdifferential of its penalty."""
    _, width, m = state.shape
    worst = 0.0
    for j in range(m):
        size, distance = 0.0, 0.0
        for k in range(width):
            size += state[0, k, j] ** 2
        for k in range(width):
            b, slope = state[0, k, j], state[1, k, j]
            if b == 0:
                distance += max(abs(slope) - l1, 0.0) ** 2
            else:
                distance += (slope - np.copysign(l1, b) - l2 * b / np.sqrt(size)) ** 2
        worst = max(worst, np.sqrt(distance) - (l2 if size == 0 else 0.0))
    return worst


@subroutine
def _objective(state: Floats, target: Floats, l1: float, l2: float) -> float:
    """The objective, less ½‖Z‖²."""
    _, width, m = state.shape
    total, sizes = 0.0, np.zeros(m)
    for k in range(width):
        for j in range(m):
            b = state[0, k, j]
            total += l1 * abs(b) - 0.5 * b * (target[k, j] + state[1, k, j])
            sizes[j] += b * b
    for j in range(m):
        total += l2 * np.sqrt(sizes[j])
    return total


@subroutine
def _extrapolate(flat: Floats) -> None:
    """Put in the last row the combination of the states whose steps most nearly cancel."""
    half = flat.shape[1] // 2
    system, weights = np.empty((_MEMORY, _MEMORY)), np.ones(_MEMORY)
    for a in range(_MEMORY):
        for b in range(a + 1):
            total = 0.0
            for i in range(half):
                total += (flat[a + 1, i] - flat[a, i]) * (flat[b + 1, i] - flat[b, i])
            system[a, b] = total
    solve_gram(system, weights, _MEMORY, 1e-13)
    copy_into(flat[-1], flat[-2])
    total = 0.0
    for a in range(_MEMORY):
        total += weights[a]
    # Written as moves away from the last state, which keeps the rounding error small.
    for a in range(_MEMORY - 1 if total > 0 else 0):
        weight = weights[a] / total
        for i in range(2 * half):
            flat[-1, i] += weight * (flat[a + 1, i] - flat[-2, i])

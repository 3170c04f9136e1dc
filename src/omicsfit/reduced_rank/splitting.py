"""Compiled kernels for the group Dantzig problem.

With G = XᵀX for columns of unit length, and D = XᵀZ, the problem and its dual are::

    minimise  Σ w_j ‖b_j‖₂               subject to  ‖(GB − D)_j‖ ≤ radius_j
    maximise  ⟨Λ, D⟩ − Σ radius_j ‖λ_j‖*  subject to  ‖(GΛ)_j‖₂ ≤ w_j

Matrices are held transposed, one column to a predictor, so that the inner loops run over
predictors. A *state* stacks B on Λ, and its *image* stacks GB − D on GΛ.
"""

import numpy as np

from omicsfit.core.arrays import Floats, Ints
from omicsfit.core.jit import kernel, subroutine
from omicsfit.reduced_rank.anderson import MEMORY, extrapolate

_TINY = 1e-300
_RELAXATION = 1.8
_CHECK_EVERY = 10
_SLOW = 2000
# A predictor joins the working set when it has used this share of either of its bounds.
_NEARLY_TIGHT = 0.97


@subroutine
def _lengths(M: Floats, first: int, r: int, order: float, out: Floats) -> None:
    """The norm, of order 1, 2 or infinity, of each column of rows ``first`` to ``first + r``."""
    m = M.shape[1]
    for j in range(m):
        out[j] = 0.0
    for k in range(first, first + r):
        if order == 1:
            for j in range(m):
                out[j] += abs(M[k, j])
        elif order == 2:
            for j in range(m):
                out[j] += M[k, j] * M[k, j]
        else:
            for j in range(m):
                out[j] = max(out[j], abs(M[k, j]))
    if order == 2:
        for j in range(m):
            out[j] = np.sqrt(out[j])


@subroutine
def _certify(
    state: Floats, image: Floats, D: Floats, w: Floats, radius: Floats, order: float, use: Floats
) -> tuple[float, float]:
    """The relative gap and constraint violation. ``use`` gets the share of each bound in use.

    Scaling Λ until it is feasible gives a lower bound on the optimum. B may be slightly
    infeasible, and so below the optimum; the multipliers price that, and the gap covers it too.
    """
    r, m = D.shape
    a, c = np.empty(m), np.empty(m)
    primal = dual = owed = violation = 0.0
    _lengths(state, 0, r, 2.0, a)
    for j in range(m):
        primal += w[j] * a[j]
    _lengths(state, r, r, 2.0 if order == 2 else np.inf, a)
    _lengths(image, 0, r, order, c)
    for j in range(m):
        dual -= radius[j] * a[j]
        owed += a[j] * max(c[j] - radius[j], 0.0)
        use[j] = c[j] / radius[j]
        violation = max(violation, use[j] - 1)
    for k in range(r):
        for j in range(m):
            dual += state[r + k, j] * D[k, j]
    _lengths(image, r, r, 2.0, a)
    scale = _TINY
    for j in range(m):
        scale = max(scale, a[j] / w[j])
        use[j] = max(use[j], a[j] / w[j])
    if primal == 0:
        return (0.0 if violation == 0 else 1.0), violation
    return max(primal - dual / scale, owed) / primal, violation


@subroutine
def _shrink_and_project(
    z: Floats, x: Floats, cut: Floats, ball: Floats, order: float, work: Floats
) -> None:
    """Into ``x``: the upper columns of ``z`` shortened by ``cut``, the lower put within ``ball``.

    An ℓ1 projection is a soft threshold. Michelot's iteration finds it, in two passes as a rule,
    because it starts from the last call's threshold, which ``work`` keeps.
    """
    r, m = len(z) // 2, len(cut)
    a, count, threshold = work[0], work[1], work[2]
    _lengths(z, 0, r, 2.0, a)
    for j in range(m):
        a[j] = max(1 - cut[j] / (a[j] + _TINY), 0.0)
    for k in range(r):
        for j in range(m):
            x[k, j] = a[j] * z[k, j]
    if order == 2:
        _lengths(z, r, r, 2.0, a)
        for k in range(r, 2 * r):
            for j in range(m):
                x[k, j] = z[k, j] * (ball[j] / max(a[j], ball[j]))
        return
    for _ in range(r + 2):
        for j in range(m):
            a[j], count[j] = -ball[j], 0.0
        for k in range(r, 2 * r):
            for j in range(m):
                above = 1.0 if abs(z[k, j]) > threshold[j] else 0.0
                a[j] += above * abs(z[k, j])
                count[j] += above
        moved = 0
        for j in range(m):
            new = max(a[j] / max(count[j], 1.0), 0.0)
            moved += new != threshold[j]
            threshold[j] = new
        if moved == 0:
            break
    for k in range(r, 2 * r):
        for j in range(m):
            x[k, j] = z[k, j] - min(max(z[k, j], -threshold[j]), threshold[j])


@subroutine
def _typical(state: Floats, first: int, r: int, unit: Floats) -> float:
    """A typical length, in ``unit``, of the columns that are not zero; 0 if there are none."""
    lengths = np.empty(len(unit))
    _lengths(state, first, r, 2.0, lengths)
    total = count = 0.0
    for j in range(len(unit)):
        total += np.sqrt(lengths[j] / unit[j])
        count += lengths[j] > 0
    return (total / max(count, 1.0)) ** 2


@subroutine
def _douglas_rachford(
    V: Floats,
    eigenvalues: Floats,
    D: Floats,
    w: Floats,
    radius: Floats,
    order: float,
    state: Floats,
    tol: float,
    budget: int,
) -> int:
    """Improve ``state`` in place, where G = V·diag(eigenvalues)·Vᵀ, and count the iterations.

    The variables are B and W = κ(GB − D). One half-step applies the penalty to B and the bound to
    W; the other projects on the affine set that ties them, which is diagonal in V. The step and κ
    follow the sizes of B and Λ, at growing intervals. Each block of iterations ends in an
    extrapolation.
    """
    r, m = D.shape
    z, x, image = np.empty((2 * r, m)), np.empty((2 * r, m)), np.empty((2 * r, m))
    h, d = np.empty((2 * r, len(eigenvalues))), np.empty((r, len(eigenvalues)))
    work, cut, ball, use = np.zeros((3, m)), np.empty(m), np.empty(m), np.empty(m)
    inverse = np.empty(len(eigenvalues))
    np.dot(D, V, d)
    flat, start = z.reshape(-1), np.empty(z.size)
    points, moves = np.empty((MEMORY, z.size)), np.empty((MEMORY, z.size))
    step = kappa = emphasis = 1.0
    done = retune_at = stored = 0
    while True:
        np.dot(state, V, h)
        for k in range(2 * r):
            for i in range(len(eigenvalues)):
                h[k, i] *= eigenvalues[i]
        np.dot(h, V.T, image)
        for k in range(r):
            for j in range(m):
                image[k, j] -= D[k, j]
        gap, violation = _certify(state, image, D, w, radius, order, use)
        if max(gap, violation) <= tol or done >= budget:
            return done

        if done >= retune_at:
            retune_at, stored = min(max(100, 4 * done), done + 500) if done else 20, 0
            old_step, old_kappa = step, kappa
            primal, dual = _typical(state, 0, r, w), _typical(state, r, r, radius)
            if done >= _SLOW:
                # A larger κ presses harder on the constraint, and a smaller one on the objective.
                lopsided = (violation > 5 * gap) - 1.0 * (gap > 5 * violation)
                emphasis = min(max(emphasis * 1.5**lopsided, 1.0), 30.0)
            if primal == 0:
                step = step / 10 if done else 0.1 * radius[0] / w[0]
            else:
                step, kappa = primal, 1.5 * emphasis * (primal * dual) ** 0.25 if dual else 1.0
            for i in range(len(eigenvalues)):
                inverse[i] = 1 / (1 + (kappa * eigenvalues[i]) ** 2)
            for j in range(m):
                cut[j], ball[j] = step * w[j], kappa * radius[j]
            for k in range(r):
                for j in range(m):
                    slope, residual = image[r + k, j], image[k, j]
                    if done:
                        slope, residual = (z[k, j] - x[k, j]) / old_step, x[r + k, j] / old_kappa
                    z[k, j] = state[k, j] + step * slope
                    z[r + k, j] = kappa * residual - step / kappa * state[r + k, j]
        else:
            stored = extrapolate(flat, start, points, moves, stored)

        for i in range(z.size):
            start[i] = flat[i]
        _shrink_and_project(z, x, cut, ball, order, work)
        for _ in range(_CHECK_EVERY):
            for k in range(2 * r):
                for j in range(m):
                    image[k, j] = 2 * x[k, j] - z[k, j]
            np.dot(image, V, h)
            for k in range(r):
                for i in range(len(eigenvalues)):
                    miss = (h[r + k, i] + kappa * (d[k, i] - eigenvalues[i] * h[k, i])) * inverse[i]
                    h[k, i] = kappa * eigenvalues[i] * miss
                    h[r + k, i] -= miss
            np.dot(h, V.T, image)
            for k in range(r):
                for j in range(m):
                    z[k, j] += _RELAXATION * (image[k, j] + x[k, j] - z[k, j])
                for j in range(m):
                    z[r + k, j] += _RELAXATION * (image[r + k, j] - x[r + k, j])
            _shrink_and_project(z, x, cut, ball, order, work)
        done += _CHECK_EVERY
        for k in range(r):
            for j in range(m):
                state[k, j] = x[k, j]
                state[r + k, j] = (x[r + k, j] - z[r + k, j]) * kappa / step


@subroutine
def _working_set(state: Floats, use: Floats, member: Floats, share: float) -> Ints:
    """The members so far, all predictors in play, and the worst that use ``share`` of a bound."""
    p = len(use)
    chosen = np.empty(p, np.int64)
    for k in range(len(state)):
        for j in range(p):
            if state[k, j] != 0:
                member[j] = 1.0
    size = 0
    for j in range(p):
        if member[j]:
            chosen[size] = j
            size += 1
    for _ in range(min(size + 10, p - size)):
        worst, most = 0, -1.0
        for j in range(p):
            if use[j] > most and not member[j]:
                worst, most = j, use[j]
        # Sizes that fill the processor's vectors cost no more than the sizes just below.
        if most < share and size % 4 == 0:
            break
        member[worst], chosen[size] = 1.0, worst
        size += 1
    return chosen[:size]


@subroutine
def _columns(M: Floats, chosen: Ints) -> Floats:
    out = np.empty((len(M), len(chosen)))
    for k in range(len(M)):
        for j in range(len(chosen)):
            out[k, j] = M[k, chosen[j]]
    return out


@subroutine
def _spectrum(X: Floats) -> tuple[Floats, Floats]:
    """Eigenvectors and eigenvalues of XᵀX, through the smaller of the two Gram matrices."""
    n, m = X.shape
    size = min(n, m)
    gram, V = np.empty((size, size)), np.empty((m, size))
    if m <= n:
        np.dot(X.T, X, gram)
    else:
        np.dot(X, X.T, gram)
    eigenvalues, vectors = np.linalg.eigh(gram)
    for i in range(size):
        for k in range(size):
            gram[i, k] = vectors[i, k]
    if m <= n:
        return gram, eigenvalues
    for k in range(size):
        scale = eigenvalues[k] ** -0.5 if eigenvalues[k] > 1e-13 * eigenvalues[-1] else 0.0
        for i in range(size):
            gram[i, k] *= scale
    np.dot(X.T, gram, V)
    return V, eigenvalues


@kernel
def solve(
    X: Floats,
    D: Floats,
    bounds: Floats,
    order: float,
    state: Floats,
    image: Floats,
    tol: float,
    max_iter: int,
) -> tuple[float, float, int]:
    """Update ``state`` and ``image`` in place; return the gap, the violation and the iterations.

    ``bounds`` stacks w on the radii. The work is done on a set of predictors, which grows until
    the solution on it is certified for all of them.
    """
    (n, p), r = X.shape, len(D)
    use, member, fitted = np.empty(p), np.zeros(p), np.empty((2 * r, n))
    done, budget, size, steps = 0, 30, 0, 0
    V, eigenvalues = np.empty((0, 0)), np.empty(0)
    chosen = np.empty(0, np.int64)
    while True:
        gap, violation = _certify(state, image, D, bounds[0], bounds[1], order, use)
        if max(gap, violation) <= tol or done >= max_iter:
            return gap, violation, done
        wanted = _working_set(state, use, member, _NEARLY_TIGHT)
        if len(wanted) == size and steps == 0:
            # The set is certified and the whole is not: scaling Λ up is stopped by a predictor
            # outside it, which Λ as it stands leaves well within its bound.
            wanted = _working_set(state, use, member, 0.0)
        if len(wanted) > size:
            chosen, size = wanted, len(wanted)
        else:
            budget *= 2
        part, limits, columns = (
            _columns(state, chosen),
            _columns(bounds, chosen),
            _columns(X, chosen),
        )
        if len(V) != size:
            V, eigenvalues = _spectrum(columns)
        allowed = min(budget, max_iter - done)
        steps = _douglas_rachford(
            V,
            eigenvalues,
            _columns(D, chosen),
            limits[0],
            limits[1],
            order,
            part,
            0.99 * tol,
            allowed,
        )
        done += 1 + steps
        budget = min(3 * budget, max_iter)
        np.dot(part, columns.T, fitted)
        np.dot(fitted, X, image)
        for k in range(2 * r):
            for j in range(size):
                state[k, chosen[j]] = part[k, j]
        for k in range(r):
            for j in range(p):
                image[k, j] -= D[k, j]

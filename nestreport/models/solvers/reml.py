"""Mixed and additive models: choose the variances, then give the effects at that choice."""

from typing import NamedTuple

import numpy as np

from nestreport.errors import FitError
from nestreport.models.solvers.effects import Design, Grouping
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.marginal import Laplace, Marginal, Restricted
from nestreport.models.solvers.objectives import Binomial, Poisson
from nestreport.models.solvers.path import Floats
from nestreport.models.solvers.smooth import descend

REACH = 2.5  # the longest step in log θ; mgcv's, so that both find the same of several optima
AT_ZERO = 1e-7  # a θ that is 0 but for rounding, and would give correlations of noise
NOISE = 1e-9  # in the criterion, where a second grouping's variance dwarfs the residuals'


class Data(NamedTuple):
    y: Floats
    weights: Floats
    offset: Floats
    x: Floats  # the fixed columns, orthonormal under the weights over their sum
    smooths: list[Floats]  # each penalized by its coefficients' sum of squares
    groupings: list[Grouping]  # their blocks are orthonormal as `x` is


class Estimates(NamedTuple):
    fixed: Floats
    smooths: list[Floats]
    freedoms: list[float]  # each smooth's effective degrees of freedom
    effects: list[Floats]  # for each grouping, groups × columns: the conditional modes
    covariances: list[Floats]  # of a group's effects, over `variance`
    variance: float = 1.0  # of Gaussian residuals, at the mean weight
    separated: bool = False


def fit_gaussian(data: Data) -> Estimates:
    """By restricted maximum likelihood. A row's variance is inverse to its weight."""
    x, y, weights = data.x, data.y - data.offset, data.weights / data.weights.mean()
    _check(data, len(y) - 1)
    # Starting from least squares' residuals keeps the digits of a response far from 0.
    least_squares = (weights * y) @ x / len(y)
    residuals = y - x @ least_squares
    if not (scale := np.sqrt(weights @ residuals**2 / len(y))) > 1e-14 * np.abs(y).max():
        raise FitError("the fixed effects fit exactly, which leaves no variance to estimate")
    problem = _Problem(data, x, weights, np.column_stack([x, residuals / scale]))
    likelihood = Restricted(problem.design, weights, x.shape[1])
    parameters = descend(likelihood, problem.start, REACH, NOISE)[0]
    found, norm = (
        problem.read(likelihood, parameters),
        likelihood.at(parameters).equations.pivots[-1],
    )
    return found._replace(
        fixed=least_squares + scale * found.fixed,
        smooths=[scale * one for one in found.smooths],
        effects=[scale * one for one in found.effects],
        variance=float((scale * norm) ** 2 / likelihood.freedom),
    )


@np.errstate(all="ignore")
def fit_laplace(data: Data, kind: type[Binomial | Poisson], *, restricted: bool) -> Estimates:
    """A row of weight 2 counts as two. `restricted` integrates out the fixed effects too."""
    _check(data, len(data.y))
    x, total, held = data.x, float(data.weights.sum()), np.zeros(data.x.shape[1])
    likelihood = kind(data.y, data.weights, data.offset)
    plain = fit_glm(likelihood, x, data.weights, intercept=False)
    if not plain.converged[0]:
        raise FitError("the solver did not converge")
    beta, axes = plain.coefficients[0], np.eye(x.shape[1])
    if separated := bool(plain.separated[0]):
        # No effect can undo a separation, so its directions stay where the plain fit left them.
        curvatures, axes = np.linalg.eigh(likelihood.hessian(x @ beta, x))
        typical = likelihood.curvatures(np.full(len(x), likelihood.start())).sum()
        if likelihood.curvatures(x @ beta).sum() < 1e-6 * typical:
            raise FitError("the fixed effects fit exactly, which leaves no variance to estimate")
        axes = axes[:, curvatures > 1e-8 * typical]
        held = beta - axes @ (beta @ axes)
        likelihood = kind(data.y, data.weights, data.offset + x @ held)
        x, beta = x @ axes, beta @ axes
    problem = _Problem(data, x, total * likelihood.curvatures(x @ beta), x)
    u, start = np.append(np.zeros(len(problem.design.prior) - len(beta)), beta), problem.start
    marginal = Laplace(problem.design, likelihood, total, x[:, :0], u)
    if not restricted:
        # Start at the joint mode. Shrinking the fixed effects' stiff directions lets one size of
        # difference suit them all, however large the counts.
        if not np.isfinite(marginal.value(start)):
            raise FitError("the solver did not converge")
        _, equations, _, u = marginal.at(start)
        u, beta = np.split(u, [len(u) - len(beta)])
        first = len(equations.inverse) - len(beta)
        _, errors, turn = np.linalg.svd(equations.inverse[first:, first:])
        sizes = np.minimum(errors * np.sqrt(len(x)), 1)
        x, axes = x @ turn.T * sizes, axes @ turn.T * sizes
        problem = _Problem(data, x, data.weights, x[:, :0])
        marginal = Laplace(problem.design, likelihood, total, x, u)
        start = np.append(start, turn @ beta / sizes)
    found = problem.read(marginal, descend(marginal, start, REACH, NOISE)[0])
    return found._replace(fixed=held + axes @ found.fixed, separated=separated)


def _check(data: Data, most: int) -> None:
    widest = [data.x.shape[1]]
    for grouping in data.groupings:
        count, size = grouping.shape
        if count < 2:
            raise FitError("a random effect needs at least two groups in each training set")
        if not size:
            raise FitError("the random effects' columns are zero in every training row")
        widest += [count * block.shape[1] for block in grouping.blocks]
    if max(widest) > most:
        raise FitError("a training set has no more rows than effects, so their variance is unknown")


class _Problem:
    """A well-conditioned design, where to start on it, and the way back to the columns given."""

    def __init__(self, data: Data, x: Floats, weights: Floats, free: Floats) -> None:
        self._data, self._fixed = data, x.shape[1]
        self._order = np.argsort([-np.prod(one.shape) for one in data.groupings], kind="stable")
        groupings = [data.groupings[at] for at in self._order]
        start = [np.equal(*grouping.entries()) for grouping in groupings]
        # Each smooth is cleared of the fixed columns, and turned so that its own are orthogonal.
        # That keeps the penalty, and at θ = 1 its strongest direction is shrunk by half.
        self._turns: list[tuple[Floats, Floats]] = []
        root, smooths = np.sqrt(weights)[:, None], []
        for smooth in data.smooths:
            explained = np.linalg.lstsq(root * x, root * smooth)[0]
            left = smooth - x @ explained
            _, lengths, axes = np.linalg.svd(root * left, full_matrices=False)
            usable = lengths > 1e-11 * np.linalg.norm(root * smooth)
            turn = axes[usable].T / lengths[:1]
            self._turns.append((turn, explained @ turn))
            smooths.append(left @ turn)
            start.append([lengths[0] / np.median(lengths[usable]) if usable.any() else 0])
        self.design = Design(groupings, smooths, free)
        self.start: Floats = np.arcsinh(np.concatenate([np.empty(0), *start]))

    def read(self, likelihood: Marginal, parameters: Floats) -> Estimates:
        design, (_, equations, theta, u) = self.design, likelihood.at(parameters)
        coefficients, stop, used = design.effects(theta, u), 0, 0
        effects, covariances = {}, {}
        for at in self._order:
            (count, size), entries = (one := self._data.groupings[at]).shape, one.entries()
            effects[at] = coefficients[stop : (stop := stop + count * size)].reshape(count, size)
            factor = np.zeros((size, size))
            factor[entries] = theta[used : (used := used + len(entries[0]))]
            factor[np.abs(factor) < AT_ZERO] = 0
            covariances[at] = factor @ factor.T
        fixed = np.append(coefficients[design.prior == 0], parameters[len(theta) :])[: self._fixed]
        # A Gaussian response's own column is no coefficient.
        inverse = equations.inverse[: -1 if isinstance(likelihood, Restricted) else None]
        smooths, freedoms = [], []
        for turn, explained in self._turns:
            own = np.arange(stop, stop := stop + turn.shape[1])
            fixed -= explained @ coefficients[own]
            smooths.append(turn @ coefficients[own])
            freedoms.append(len(own) - float((inverse[:, own - design.split] ** 2).sum()))
        given = range(len(effects))
        return Estimates(
            fixed,
            smooths,
            freedoms,
            [effects[at] for at in given],
            [covariances[at] for at in given],
        )

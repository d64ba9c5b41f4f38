"""Newton's method for an unpenalized likelihood that is not a function of one linear predictor."""

from typing import Protocol

import numpy as np

from nestreport.errors import FitError
from nestreport.models.solvers.path import Floats

ITERATIONS = 200
SETTLED = 1e-13  # the fall that a full step promises; after that step, about its square is left
FLAT = 1e-14  # curvature below this is rounding error
SADDLE = -1e-6


class Smooth(Protocol):
    """Minus a mean log likelihood, of parameters whose natural size is 1."""

    def value(self, parameters: Floats) -> float:
        """Return the objective: NaN or infinite where the parameters are impossible."""

    def gradient(self, parameters: Floats) -> Floats: ...

    def hessian(self, parameters: Floats) -> Floats: ...


@np.errstate(all="ignore")  # a trial step may overflow; the line search rejects it
def descend(
    objective: Smooth, parameters: Floats, reach: float = np.inf, noise: float = 0.0
) -> tuple[Floats, float]:
    """Return a local minimum and the least curvature there, or raise `FitError`.

    No step goes further than `reach` along any axis of the curvature. `noise` is how far
    rounding may move the objective, beyond its last digits.
    """
    if not len(parameters):
        return parameters, np.inf
    value = objective.value(parameters)
    for _ in range(ITERATIONS):
        gradient, hessian = objective.gradient(parameters), objective.hessian(parameters)
        if not np.isfinite(hessian).all():
            break
        curvatures, axes = np.linalg.eigh(hessian)
        step = -axes @ (gradient @ axes / np.maximum(np.abs(curvatures), FLAT)).clip(-reach, reach)
        fall = -gradient @ step
        if fall < SETTLED and curvatures[0] < SADDLE:
            step = axes[:, 0]
        elif fall < SETTLED:
            polished = objective.value(parameters + step) <= value + 1e-10 + noise
            return parameters + step * polished, float(curvatures[0])
        rounding = FLAT * (1 + abs(value)) + noise
        for length in 0.5 ** np.arange(60):
            trial = objective.value(parameters + length * step)
            if trial <= value - 1e-4 * length * fall + rounding:
                break
        else:
            break
        parameters, value = parameters + length * step, trial
    raise FitError("the solver did not converge")

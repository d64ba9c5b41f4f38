"""A grid's points, in the declared order."""

import math
from itertools import product
from typing import Any

from nestreport.errors import StudyError
from nestreport.spec import limits
from nestreport.spec.models import Axis, Distribution, Grid, LogUniform, Params
from nestreport.splits.stream import Stream

PENALTIES = ("penalty", "penalty_fraction")  # larger is simpler
ATTEMPTS_PER_DRAW = 50

# Parameters whose larger values give a simpler model (-1), or a more complex one (1).
COMPLEXITY = dict.fromkeys(
    """penalty penalty_fraction alpha ccp_alpha l2_regularization reg_alpha reg_lambda lambda_l1
    lambda_l2 reg_param shrinkage shrink_threshold var_smoothing n_neighbors radius
    min_samples_leaf min_samples_split min_weight_fraction_leaf min_impurity_decrease
    min_child_weight min_child_samples min_data_in_leaf min_split_gain""".split(),  # noqa: SIM905
    -1,
) | dict.fromkeys(
    """screen pca p q P Q C gamma degree max_depth max_leaf_nodes max_leaves num_leaves n_knots
    n_bins max_bins n_components k percentile n_features_to_select n_nonzero_coefs
    hidden_layer_sizes""".split(),  # noqa: SIM905
    1,
)


def runs_backwards(name: str, axis: Axis, complexity: int) -> bool:
    """Whether some value comes before a simpler one. None lifts a limit."""
    if isinstance(axis, Distribution):
        return complexity * COMPLEXITY.get(name.rpartition("__")[2], 1) < 0
    if not isinstance(axis, list):  # its draws are in ascending order, except a penalty's
        return complexity < 0 and name not in PENALTIES
    sizes: list[Any] = [math.inf if value is None else value for value in axis]
    sizes = [sum(size) if _is_whole_numbers(size) else size for size in sizes]
    if complexity > 0:
        sizes = [math.inf if size == -1 else size for size in sizes]  # as LightGBM writes None
    ranks = [complexity * size for size in sizes if type(size) in (int, float)]
    return ranks != sorted(ranks)


def _is_whole_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(type(item) is int for item in value)


def simplest_first(grid: dict[str, Axis]) -> dict[str, Axis]:
    ordered = dict(grid)
    for name in PENALTIES:
        axis: Any = grid.get(name)
        if isinstance(axis, list) and all(isinstance(value, int | float) for value in axis):
            ordered[name] = sorted(axis, reverse=True)
    return ordered


def _size(grid: Grid) -> float:
    return math.prod(len(axis) if isinstance(axis, list) else math.inf for axis in grid.values())


def points_of(grids: list[Grid], draws: int | None, stream: Stream) -> list[Params]:
    """Each grid's points in turn. They share the `draws` equally, as far as each has points."""
    if len(grids) == 1:
        return grid_points(grids[0], draws, stream)
    if draws and draws < len(grids):
        raise StudyError(f"has {len(grids)} grids, so it needs at least that many `draws`.")
    found: dict[int, list[Params]] = {}
    for at in sorted(range(len(grids)), key=lambda at: _size(grids[at])):
        share = draws and (draws - sum(map(len, found.values()))) // (len(grids) - len(found))
        found[at] = grid_points(grids[at], share, stream.child(at))
    every = [point for at in sorted(found) for point in found[at]]
    return list({repr(sorted(point.items())): point for point in every}.values())


def grid_points(grid: Grid, draws: int | None, stream: Stream) -> list[Params]:
    """Every point, first axis slowest; or `draws` distinct ones, in that same order."""
    lists, size = [axis for axis in grid.values() if isinstance(axis, list)], _size(grid)
    if size == math.inf and not draws:
        raise StudyError(
            "has a range in its grid, so it needs `draws`, the number of points to try."
        )
    count = min(size, draws or math.inf)
    if count > limits.CANDIDATES:
        raise StudyError(
            f"has {count:,} grid points, past the limit of {limits.CANDIDATES:,}. "
            "List fewer values, or set `draws` for a random search."
        )
    if count == size:
        return [dict(zip(grid, values, strict=True)) for values in product(*lists)]
    return _draw(grid, int(count), stream)


def _draw(grid: dict[str, Axis], draws: int, stream: Stream) -> list[Params]:
    drawn: dict[tuple[float, ...], Params] = {}
    for attempt in range(ATTEMPTS_PER_DRAW):
        uniforms = stream.child(attempt).uniform(draws * len(grid)).reshape(draws, -1).tolist()
        for row in uniforms:
            picks = {name: _pick(name, grid[name], u) for name, u in zip(grid, row, strict=True)}
            rank = tuple(place for place, _ in picks.values())
            drawn[rank] = {name: value for name, (_, value) in picks.items()}
            if len(drawn) == draws:
                return [drawn[rank] for rank in sorted(drawn)]
    return [drawn[rank] for rank in sorted(drawn)]  # a range of whole numbers held no more


def _rounded(value: float, low: float, high: float) -> float:
    """Four digits read well in a report, and hide the platform's last bit."""
    return min(max(float(f"{value:.4g}"), low), high)


def _pick(name: str, axis: Axis, uniform: float) -> tuple[float, Any]:
    """A value of the axis, after its place in the declared order."""
    if isinstance(axis, Distribution):  # simplest first, where the name tells
        frozen = axis.frozen()
        value = float(frozen.ppf(max(uniform, 1e-12)))
        low, high = map(float, frozen.support())
        value = int(value) if hasattr(frozen.dist, "pmf") else _rounded(value, low, high)
        return COMPLEXITY.get(name.rpartition("__")[2], 1) * value, value
    if not isinstance(axis, LogUniform):
        position = int(uniform * len(axis))
        return position, axis[position]
    low, high = axis.log_uniform
    value = math.exp(math.log(low) + uniform * (math.log(high) - math.log(low)))
    whole = isinstance(low, int) and isinstance(high, int) and name not in PENALTIES
    value = round(value) if whole else _rounded(value, low, high)
    return -value if name in PENALTIES else value, value

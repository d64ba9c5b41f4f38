"""What a record of format 1 can be held to: the facts that it had, and those in its sentences."""

import re
from typing import Literal

from nestreport.verify.corrections import REWORDED
from nestreport.verify.differences import NUMBER, Difference, Tolerance, matches

# Places → their keys. A key that is not listed came later, so an old record may lack it.
_LAYOUT = {
    "": """format custom_code data rows extent outcome characteristics protocol refit diagram
        model_info measure_info interval_methods candidates benchmark_candidates fits estimate
        metrics models benchmarks comparisons outer_folds tuning tuned_gap final fit_problems
        diagnostics checks audit""",
    "data": "columns fingerprint dot",
    "rows": "read used scored idle excluded imputed",
    "extent outer_folds.*.train outer_folds.*.test": "rows events groups periods first last",
    "outcome": "text description predicted transformed",
    "characteristics.*": """name role kind missing missing_by_class mean sd quartiles distinct
        counts""",
    "protocol": "generalises_to outer inner aggregation selection ties failures seeds missing"
    " assumptions",
    "protocol.outer protocol.inner": "phrase details keeps random",
    "refit": "outer final",
    "diagram": "unit length ticks outer opened inner",
    "diagram.outer.* diagram.inner.*": "label train test",
    "model_info.*": "role phrase details formula candidates learned",
    "measure_info.*": "label higher_is_better equation details",
    "interval_methods.*": "phrase details equation references",
    "candidates.* benchmark_candidates.*": "model params",
    "fits": "inner outer final_inner final other",
    "estimate metrics.* models.* benchmarks.*": """value lower upper measure aggregation pooled
        fold_mean undefined_folds confidence method unit df target reason""",
    "comparisons.*": """first second measure difference lower upper confidence p_value p_holm
        method df verdict sentence""",
    "outer_folds.*": """model params repeat fold n_train n_test inner_score loss held_out train
        test inner_splits smallest_inner_train""",
    "tuning.*": "final final_se mean low high wins failed_searches",
    "final": "model params inner_score formula n_train coefficients learned notes",
    "final.coefficients.* final.learned.*": "name term what value",
    "fit_problems.*": "model what failed count",
    "diagnostics": """bands calibration roc thresholds decision_curve residuals lorenz gini
        by_group by_period by_step by_subgroup slices_left_out stability stability_basis""",
    "diagnostics.bands.*": "outcome rows weight predicted observed lower upper residual_quantiles",
    "diagnostics.calibration.*": "outcome slope intercept actual_to_expected curve",
    "diagnostics.thresholds.*": """threshold sensitivity specificity positive_predictive_value
        negative_predictive_value""",
    "diagnostics.decision_curve.*": "threshold model treat_all",
    "diagnostics.by_group.* diagnostics.by_period.* diagnostics.by_step.*"
    " diagnostics.by_subgroup.*.*": "value lower upper label rows observed predicted benchmark",
    "diagnostics.stability.*": "name index",
    "checks": """group_overlap time_order inner_escapes scheme_mismatch outcome_in_predictors
        held_out_factor short_lag outcome_coding one_class proxy hidden_groups duplicates rows_lost
        disguised_missing irregular_time formula few_events few_groups short_inner grid_edge
        unstable_selection failed_fits unseen_levels extrapolation pooling calibration no_skill
        dominated serial_losses""",
    "checks.*": "code status title evidence remedy waiver",
    "audit": "passed findings blind_spots",
}
# In these, every word is a fact.
_PHRASES = ("protocol.*.phrase", "protocol.generalises_to", "model_info.*.phrase", "outcome")
_STATED = re.compile(rf"`[^`]+`|\bbetter\b|\bworse\b|{NUMBER.pattern}")


def came_later(path: tuple[str | int, ...]) -> bool:
    return any(
        matches(path[:depth], place) and key not in keys.split()
        for depth, key in enumerate(path)
        for places, keys in _LAYOUT.items()
        for place in places.split(" ")
    )


def called_given_learned(change: Difference) -> bool:
    """Format 1 listed knots and scales as learned even where the formula gave them."""
    if not matches(change.path, "model_info.*.learned"):
        return False
    return set(change.new) < set(change.old) <= {*change.new, "spline knots", "centres and scales"}


def judged(change: Difference, tolerance: Tolerance) -> Literal["reworded", "unclear", "false"]:
    """A stored sentence, or list of them, that is not what the rerun says."""
    old, new = (" ".join(one) if isinstance(one, list) else one or "" for one in change[1:])
    if change.is_within(REWORDED):
        return "reworded"
    if not old or change.is_within(_PHRASES) or _STATED.sub("", old) == _STATED.sub("", new):
        return "false"
    then, now = ([found[0] for found in _STATED.finditer(text)] for text in (old, new))
    kept = all(any(tolerance.agree(first, second) for second in now) for first in then)
    return "reworded" if kept else "unclear"

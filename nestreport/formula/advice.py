"""What to write in place of a function that a formula cannot call."""

import re

from nestreport.errors import respelling
from nestreport.formula.syntax import brief

_INSTEAD = {
    "offset|strata?|Error": "must be a term of its own, added with `+`.",
    "cbind|Surv": "can only be the whole response.",
    "sum|rank|cumsum|length|ave|table": (
        "would look at held-out rows. Use `mean()`, `scale()` or `cut()` at `quantile()`s, which "
        "learn from each training set."
    ),
    "range|unique": "can only give knots or breaks. Write `min()` or `max()` for one value.",
    "cluster": "does not change a prediction. Leave it out, and name its column as `group`.",
    r"frailty(\.\w+)?": (
        "needs a mixed Cox model, which nestreport lacks. Name its column as `group`, or write "
        "`strata(g)`."
    ),
    "tt": (
        "lets an effect change during follow-up, which nestreport's Cox model cannot. Write the "
        "column itself, or `strata(cut(x, 3))` for a baseline hazard in each band."
    ),
    "pspline": "is penalized. Write `ns(x, df = {df})`, and give `df` in the model's `grid`.",
    "ridge": (
        'penalizes its columns. Write them as terms, with `type = "ridge"` and the other terms as '
        "`unpenalized`."
    ),
    "ti|t2": "is a penalized surface. Write `ns(x, 3):ns(z, 3)` for one with fixed knots.",
    r"cut2|ntile|(pd\.)?qcut": (
        "is written `cut(x, quantile(x, seq(0, 1, 0.25)), include.lowest = TRUE)`, for quartiles."
    ),
    r"pd\.cut|findInterval|np\.digitize": "is written `cut(x, c(-Inf, 3, 5, Inf))`.",
    "fct_relevel": 'is written `relevel(g, "level")`.',
    r"replace|replace_na|.+\.fillna|nan_to_num": "is written `coalesce(x, 0)`, or with `ifelse()`.",
    r".+\.shift|shift": "is written `lag(x, 1)`, with `time` named in the study.",
    "trend|time": "is written as the study's `time` column itself, which then enters as a number.",
    "season|seasonaldummy": "is written `month(t)`, `quarter(t)` or `fourier(t, period, K)`.",
    "weekdays|dayofweek": "is written `wday(t)`.",
    r".+\.isin|isin": 'is written `I(g %in% c("a", "b"))`.',
    r".+\.std|std": "is written `sd(x)`, which divides by n − 1. `standardize(x)` divides by n.",
    "logit|expit": "is `qlogis()` for the logit, and `plogis()` for its inverse.",
    "lspline": "is written `lsp(x, knots)`, whose coefficients are changes of slope.",
    "lo|loess": 'is a smoother. Write `s(x)`, with `type = "gam"`.',
    "fp": "chooses its powers. Write `I(x^{p})`, and give `p` in the model's `grid`.",
    "Hist": "is written `Surv(time, status)`.",
    "weights": "is no term. Name its column as the study's `weights`.",
    "paste0?": "is written `interaction(a, b)`.",
    "case_when|recode": "is written with `ifelse(test, yes, no)`, nested as often as needed.",
    r"as\.matrix|matrx|model\.matrix": "makes a matrix. Write its columns as terms.",
}


def unknown_function(name: str, known: list[str]) -> str:
    for pattern, instead in _INSTEAD.items():
        if re.fullmatch(pattern, name.removeprefix("np.")):
            return f"`{name}()` {instead}"
    hint = respelling(name.removeprefix("np."), [one for one in known if not one.startswith("np.")])
    hint = hint or " Make it a column of the data or, from Python, give your own in `functions`."
    return f"There is no formula function {brief(name)}.{hint}"

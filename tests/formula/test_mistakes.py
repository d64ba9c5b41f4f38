"""What we do not support is refused with a caret, never misread; nothing else is ever raised."""

import random

import numpy as np
import pytest
from formula.tables import encode, mixed_table, table, terms_of

from nestreport.errors import FormulaError, NestreportError
from nestreport.formula import parse
from nestreport.formula.functions import BUILTINS

DATA = mixed_table()


def test_a_message_shows_the_place_and_the_nearest_name():
    with pytest.raises(FormulaError) as caught:
        parse("y ~ x + log(dya)").terms(DATA, [], {}, {})
    assert str(caught.value).splitlines() == [
        "The data have no column `dya`. Did you mean `day`?",
        "    y ~ x + log(dya)",
        "                ^^^",
    ]


@pytest.mark.parametrize(
    ("right", "marked", "message"),
    [
        ("x + " * 100 + "oops" + " + z" * 100, "oops", "no column"),
        ("x +\n sqrrt(z)", "sqrrt", "Did you mean `sqrt`?"),
        ("x z", "z", "backticks"),
        ("x +", "", "ends too soon"),
        ("log(x", "", "closing `)`"),
        ("x ~ z", "~", "one `~`"),
        ("d$x", "$", "without its table"),
        ("x[1]", "[", "cannot be indexed"),
        ("`x", "`", "never closed"),
        ("x{p}", "{p}", "whole value"),
        ("ns(x, {df})", "{df}", "has no value"),
        ("I(x<-1)", "<-", "`< -`"),
        ("I(1 < x < 3)", "<", "`&`"),
        ("I(b && b)", "b && b", "row by row"),
        ("I(g = 'a')", "'a'", "not supported"),
        ("x + 2", "2", "`I()`"),
        ("x/2", "2", "`I()`"),
        ("x^0.5", "0.5", "`I()`"),
        ("x + z > 3", "x + z > 3", "`I()`"),
        ("x + 1 | g", "x + 1 | g", "(1 | g)"),
        ("(x | g | k)", "x | g | k", "one bar"),
        ("(1 | g * k)", "g * k", "one column"),
        ("x:(1 | g)", "(1 | g)", "term of its own"),
        ("x - offset(z)", "offset(z)", "term of its own"),
        ("x - strata(g)", "strata(g)", "term of its own"),
        ("log(offset(x))", "offset", "term of its own"),
        ("'x'", "'x'", "text, not a column"),
        ("log(.)", ".", "only for terms"),
        ("log(g)", "g", "a number is needed"),
        ("np.log(x, z)", "z", "one too many"),
        ("__import__('os')", "__import__", "no formula function"),
        ("I(x / sum(x))", "sum", "held-out rows"),
        ("x.shift(1)", "x.shift", "is written `lag(x, 1)`"),
        ("C(g, contr.sum(9))", "9", "the number of levels"),
        ("C(g, [[1], [2, 3]])", "[[1], [2, 3]]", "equally long"),
        ("C(g, .)", ".", "must be one of"),
        ("Error(log(x))", "log(x)", "by columns"),
        ("ns(x, knots = quantile(z, 0.5))", "z", "the values that it divides"),
        ("I(x > quantile(x, c(0.1, 0.9)))", "c(0.1, 0.9)", "one number"),
        ("cut(x, median(x))", "median(x)", "c(-Inf, median(x), Inf)"),
        ("max(x, 0)", "max(x, 0)", "`pmax()`"),
        ("is.na(scale(x))", "scale(x)", "its own row"),
        ("ns(x, 2) %ia% ns(z, 2)", "ns(x, 2) %ia% ns(z, 2)", "linear first column"),
        ("car::logit(x)", ":", "without `package::`"),
        ("I(g == c('a', 'b'))", "g == c('a', 'b')", "`%in%`"),
        ("I(x %in% z)", "z", "list of values"),
        ("I(g > 'a')", "g > 'a'", "no order"),
        ("I(day > '01/02/2020')", "'01/02/2020'", "2020-01-31"),
        ("lag(x, -1)", "-1", "look ahead"),
        ("lag(x, 1.5)", "1.5", "whole number"),
        ("poly(x, degree = z)", "z", "fixed value"),
        ("poly(x, 2, TRUE)", "TRUE", "needs its name"),
        ("log(poly(x, 2))", "log(poly(x, 2))", "outermost"),
        ("bs(x, d = 4)", "4", "not supported"),
        ("ns(x, 3, degree = 2)", "2", "not supported"),
        ("factor(k, exclude = TRUE)", "TRUE", "not supported"),
        ("factor(k, labels = c('a', 'b'))", "c('a', 'b')", "`levels`"),
        ("C(g, Simple)", "Simple", "`Helmert`"),
        ("C(g, Treatment(4))", "4", "from -4 to 3"),
        ("relevel(g, 2)", "2", "quotation marks"),
        ("relevel(g, 'A')", "'A'", "Did you mean `a`?"),
        ("relevel(ifelse(b, 'old', 'young'), 'yuong')", "'yuong'", "Did you mean `young`?"),
        ("relevel(factor(k * 100000), '2e+05')", "'2e+05'", "has no level"),
        ("I(b == T)", "T", "write TRUE"),
        ("acosh(x)", "acosh", "Make it a column"),
        ("x + cluster(g)", "cluster", "`group`"),
        ("relevel(k, '2')", "k", "a factor"),
        ("cut(x, 3, labels = FALSE)", "FALSE", "3 names"),
    ],
    ids=lambda value: value[:30],
)
def test_the_caret_marks_the_fault(right, marked, message):
    with pytest.raises(FormulaError) as caught:
        terms_of(right, DATA)
    said, shown, pointer = str(caught.value).splitlines()
    assert message in said
    assert shown[pointer.index("^") : len(pointer)] == marked


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("log(x)", r"`log\(x\)` is infinite or undefined in row 2\."),
        ("ns(sqrt(x - 2), 2)", r"`sqrt\(x - 2\)` is infinite or undefined in rows 1 and 2\."),
        ("offset(log(x))", "row 2"),
        ("(log(x) | g)", "row 2"),
        ("far", "`far` is infinite or undefined in row 4"),
        ("cut(x, c(0, 5))", "no level for row 2"),
        ("factor(g, levels = c('a'))", "no level for rows 2 and 4"),
    ],
)
def test_values_that_are_not_finite_are_refused_before_any_fit(right, message):
    data = table(x=[1, 0, None, 3], g=list("abab"), far=[1, 2, 3, np.inf])
    with pytest.raises(FormulaError, match=message):
        encode(right, data, [0], impute=True)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("(" * 10_000 + "x" + ")" * 10_000, "100 levels"),
        ("log(" * 10_000 + "x" + ")" * 10_000, "100 levels"),
        ("-" * 10_000 + "x", "100 levels"),
        ("x^" * 10_000 + "2", "100 levels"),
        ("(" * 90 + "x" + ":x*x+x>x&x|x)" * 90, "100 levels"),
        ("x + " * 300_000 + "x", "characters"),
        ("poly(x, 1000000)", "1 to 1,000"),
        ("ns(x, 9^9^9^9)", "finite"),
        ("cut(x, 1:1e9)", "1,000 values"),
        ("cut(x, seq(0, 1, 1e-300))", "1,000 values"),
        ("x+" * 400_000 + "x", "too many parts"),
        ("I(x %in% c(" + "1:999, " * 200 + "1))", "100,000 values in all"),
        (".^3", "too many terms"),
        ("*".join(f"v{i}" for i in range(40)), "too many terms"),
        (":".join(f"v{i}" for i in range(200)), "100 variables"),
        ("factor(x):factor(-x)", r"1,000,000 columns.*factor\(x\):factor\(-x\)"),
        ("poly(x, 100):poly(v1, 100):poly(v2, 100)", "1,000,000 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(right, message):
    values = np.arange(1000.0)
    with pytest.raises(FormulaError, match=message):
        encode(right, table(x=values, **{f"v{i}": values for i in range(200)}))


ATOMS = [*DATA, *DATA, "0", "1", "2", "3", "0.5", "1e308", "Inf", "TRUE", "pi", "NULL", "1:3"]
ATOMS += ["'a'", "'2020-02-01'", ".", "{p}", "Sum", "poly", "median(x)"]
OPERATORS = [*"+++-*:/^<&|", "%in%", "%%", "%/%", "==", "%ia%"]
KEYWORDS = [*[""] * 12, "df = ", "knots = ", "levels = ", "labels = ", "raw = ", "Bound = ", "x = "]
CALLS = [*(name for name in BUILTINS if "np." not in name), "offset", "strata", *["c", "I"] * 5]
CALLS += ["ns", "bs", "rcs", "cut", "poly", "factor", "scale", "C", "quantile", "te"] * 3


def random_expression(rng, depth):
    choice = rng.random() if depth else 0
    if choice < 0.35:
        return rng.choice(ATOMS)
    first = random_expression(rng, depth - 1)
    if choice < 0.55:
        return f"{first} {rng.choice(OPERATORS)} {random_expression(rng, depth - 1)}"
    if choice < 0.62:
        return rng.choice(["({})", "({})", "-{}", "!{}"]).format(first)
    others = [rng.choice(KEYWORDS) + random_expression(rng, depth - 1) for _ in range(2)]
    return f"{rng.choice(CALLS)}({', '.join([first, *others[: rng.choice([0, 0, 1, 1, 2])]])})"


def mutated(rng, text):
    place = rng.randrange(len(text))
    return text[:place] + rng.choice([*"()[]{}`'\"\\,=~%.\0\n é", ""]) + text[place + 1 :]


@pytest.mark.filterwarnings("error")
def test_any_text_gives_a_finite_matrix_or_our_error(seed=0, count=6000):
    rng, worked = random.Random(seed), 0
    for _ in range(count):
        right = random_expression(rng, 3)
        right = mutated(rng, right) if rng.random() < 0.2 else right
        try:
            terms = terms_of(right, DATA, p=rng.choice([2, -1, "x", "a", True, None, 10**400]))
            lags = {lag.name: DATA[lag.column] for lag in terms.lags}
            encoding = encode(terms.text, DATA.with_columns(lags), range(40))
            matrix = encoding.matrix(np.arange(60))
            encoding.describe(), encoding.state(), encoding.strata(np.arange(60))
        except NestreportError:
            continue
        assert encoding.terms.labels == terms.labels, right
        assert matrix.shape == (60, len(encoding.names)) and np.isfinite(matrix).all(), right
        worked += 1
    assert count / 10 < worked < count * 0.9

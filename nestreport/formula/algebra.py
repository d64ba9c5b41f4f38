"""R's algebra of terms: `+ - * : / ^ %in%`, the intercept, and the special terms."""

from nestreport.formula.arguments import match_arguments, unnamed
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import Resolver, is_basis
from nestreport.formula.series import variables_of
from nestreport.formula.smooths import without_by
from nestreport.formula.syntax import MisreadError, Node, brief, read_sides
from nestreport.formula.terms import RandomEffect, Terms, Variable
from nestreport.spec import limits
from nestreport.words import say

_Term = tuple[int, ...]  # the ascending positions of its variables, in order of first mention
_Sum = dict[_Term, None]  # an ordered set
_WORK = 5 * limits.DESIGN_COLUMNS  # products of two terms tried, at most


class _Expander:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.variables: list[Variable] = []
        self.positions: dict[str, int] = {}
        self.intercept = True
        self.offsets: dict[str, Expr] = {}
        self.strata: dict[str, Expr] = {}
        self.random_effects: dict[RandomEffect, None] = {}
        self._work = 0

    def expand(self, node: Node, sign: int) -> _Sum:
        """Expand a piece that is added (`sign` 1), removed (-1) or inside an interaction (0)."""
        if node.kind == "name":
            return self._variable(node)
        if node.kind == "dot":
            return self._dot(node)
        if node.kind == "number":
            if node.value not in (0, 1) or not sign:
                raise MisreadError(
                    node,
                    "A number can only be a 0 or 1 that is added outside any interaction. For "
                    "arithmetic, use `I()`.",
                )
            self.intercept = (node.value == 1) == (sign > 0)
            return {}
        if node.kind == "prefix" and node.value != "!":
            terms = self.expand(node.args[0], sign if node.value == "+" else -sign)
            return terms if node.value == "+" else {}
        if node.calls("strata", "strat") and sign >= 0:
            return self._strata(node)
        if node.calls("offset", "strata", "strat", "Error") or (
            node.kind == "brackets" and node.args[0].chains("|", "||")
        ):
            if sign <= 0:
                raise MisreadError(
                    node, f"{brief(node.text)} must be a term of its own, added with `+`."
                )
            self._special(node)
            return {}
        if node.calls("s") and not self.resolver.is_own(node):
            return self._smooth(node, sign)
        if node.kind == "brackets":
            inner = node.args[0]
            return self._variable(inner) if _is_computation(inner) else self.expand(inner, sign)
        if node.chains("|") and node.args[0].text == "1" and sign > 0:
            self._special(node._replace(kind="brackets", args=(node,)))
            return {}
        if _is_computation(node):
            hint = "a random effect in brackets, (1 | g)" if node.chains("|") else "it inside `I()`"
            raise MisreadError(node, f"This is not a term. Write {hint}.")
        if node.kind != "chain":
            return self._variable(node)
        if node.chains("^"):
            return self._power(node)
        if node.value == ("%ia%",):
            return self._restricted(node)
        return self._sum(node, sign) if node.chains("+", "-") else self._product(node)

    def _variable(self, node: Node) -> _Sum:
        terms: _Sum = {}
        for one, expr in variables_of(self.resolver, node):
            # Spellings of one column, such as lag(x) and lag(x, 1), are one variable.
            label = expr.text if expr.op == "column" and not one.calls("I") else one.text
            terms |= self._term(label, expr)
        return terms

    def _strata(self, node: Node) -> _Sum:
        """Alone it gives baselines and no column, but it can interact like any factor."""
        columns = {arg.text: self.resolver.variable(arg) for arg in unnamed(node)}
        self.strata |= columns
        return self._term(
            node.text, self.resolver.build(node, "strata", "label", [*columns.values()])
        )

    def _restricted(self, node: Node) -> _Sum:
        """rms's interaction, which leaves out the products of two non-linear columns."""
        if not any(arg.calls("strata", "strat") for arg in node.args):
            bases = [self.resolver.variable(arg) for arg in node.args]
            if all(map(is_basis, bases)):
                if not all(arg.calls("rcs", "pol", "lsp", "poly") for arg in node.args):
                    raise MisreadError(node, "`%ia%` needs a linear first column. Write `rcs()`.")
                return self._term(
                    node.text, self.resolver.build(node, "products", "number", bases, "restricted")
                )
        return self._product(node._replace(value=(":",)))

    def _term(self, label: str, expr: Expr) -> _Sum:
        if label not in self.positions:
            self.positions[label] = len(self.variables)
            self.variables.append(Variable(label, expr))
        return {(self.positions[label],): None}

    def _dot(self, node: Node) -> _Sum:
        """Do for thousands of columns at once what `_variable` does for one."""
        table, positions = self.resolver.table, self.positions
        self._spend(node, len(node.value))
        terms: _Sum = {}
        for name, label in node.value.items():
            if label not in positions:
                kind = self.resolver.kinds[name] = table[name].kind
                positions[label] = len(positions)
                self.variables.append(Variable(label, Expr("column", kind, label, name)))
            terms[(positions[label],)] = None
        return terms

    def _special(self, node: Node) -> None:
        if node.calls("offset"):
            inner = match_arguments(node, "object")["object"]
            self.resolver.variable(inner)
            offset = [self.resolver.numeric(inner)]
            self.offsets[node.text] = self.resolver.build(node, "number", "number", offset)
        elif node.calls("Error"):
            self.random_effects |= dict.fromkeys(self._error_strata(node))
        else:
            self.random_effects |= dict.fromkeys(self._random_effects(node.args[0]))

    def _smooth(self, node: Node, sign: int) -> _Sum:
        if not sign:
            raise MisreadError(
                node, "A smooth cannot be in an interaction. For one a level, write s(x, by = g)."
            )
        plain, by = without_by(node)
        curve = self._variable(plain)
        if by is None:
            return curve
        multiplier, expr = self._variable(by), self.resolver.variable(by)
        if expr.kind == "logical" or is_basis(expr) or (by.calls("C") and expr.op == "coded"):
            raise MisreadError(by, "`by` takes a factor, as factor(g), or one column of numbers.")
        # A number's smooth coefficient is not centred, so it includes the number's own term.
        return self._cross(node, curve, multiplier) | ({} if expr.kind == "label" else multiplier)

    def _groupings(self, node: Node) -> list[tuple[str, ...]]:
        """The columns of each grouping: a/b is a, and a:b."""
        node = node.unbracketed()
        if node.kind == "name":
            return [(self.resolver.column(node, node.value).detail,)]
        is_wrapped = node.calls("factor", "as.factor", "C") and len(node.args) == 1
        if (is_wrapped or node.calls("interaction")) and node.args and not any(node.keywords):
            nests = False
        elif node.kind == "chain" and {*node.value} in ({":"}, {"/"}):
            nests = node.chains("/")
        else:
            raise MisreadError(
                node,
                "A random effect's group must be one column, a:b or a/b. For crossed groups write "
                "(1 | a) + (1 | b); for `or`, use `I()`.",
            )
        found = self._groupings(node.args[0])
        for inner in map(self._groupings, node.args[1:]):
            self._spend(node, len(found) * len(inner))
            outer = found[-1:] if nests else found
            found = found * nests + [tuple(dict.fromkeys(a + b)) for a in outer for b in inner]
        return found

    def _error_strata(self, node: Node) -> list[RandomEffect]:
        """Each stratum of aov's `Error(a/b)` is a random intercept: (1 | a) + (1 | a:b)."""
        inner = match_arguments(node, "strata")["strata"]
        strata, constant = expand(inner, self.resolver), expand(read_sides("~ 1")[1], self.resolver)
        parts = [[expr for _, expr in term] for term in strata.products]
        if not parts or any(expr.op != "column" for term in parts for expr in term):
            raise MisreadError(inner, "Name the strata by columns, as in Error(block/plot).")
        return [RandomEffect(tuple(expr.detail for expr in term), constant) for term in parts]

    def _random_effects(self, bar: Node) -> list[RandomEffect]:
        if len(bar.args) != 2:
            raise MisreadError(bar, "Write a random effect with one bar, as (1 | g) or (x | g).")
        left, groupings = bar.args[0], self._groupings(bar.args[1])
        terms = expand(left, self.resolver)
        if (
            terms.offsets
            or terms.strata
            or terms.random_effects
            or terms.smooths
            or not (terms.intercept or terms.products)
        ):
            raise MisreadError(left, "A random effect needs an intercept or ordinary terms here.")
        blocks = [terms]
        if bar.chains("||"):  # as in lme4, each term is independent of the others
            sides = ["~ 1"] * terms.intercept + [f"~ 0 + {label}" for label in terms.labels]
            blocks = [expand(read_sides(side)[1], self.resolver) for side in sides]
        return [RandomEffect(columns, block) for columns in groupings for block in blocks]

    def _sum(self, node: Node, sign: int) -> _Sum:
        terms = self.expand(node.args[0], sign)
        for operator, arg in zip(node.value, node.args[1:], strict=True):
            if operator == "+":
                terms |= self.expand(arg, sign)
            else:
                for term in self.expand(arg, -sign):
                    terms.pop(term, None)
        return terms

    def _product(self, node: Node) -> _Sum:
        left = self.expand(node.args[0], 0)
        for operator, arg in zip(node.value, node.args[1:], strict=True):
            right = self.expand(arg, 0)
            if operator == "%ia%":
                raise MisreadError(node, "`%ia%` joins two terms. Add brackets.")
            if not (left and right):
                raise MisreadError(node, f"One side of this `{operator}` has no terms.")
            if operator == ":":
                left = self._cross(node, left, right)
            elif operator == "*":
                left = left | right | self._cross(node, left, right)
            elif operator == "/":
                left |= self._cross(node, _merged(left), right)
            else:
                left = self._cross(node, left, _merged(right))
        return left

    def _power(self, node: Node) -> _Sum:
        base, exponent = node.args[0], node.args[1].unbracketed()
        if exponent.kind != "number" or exponent.value < 1 or not exponent.value.is_integer():
            raise MisreadError(
                exponent, "Between terms, `^` takes a whole number. For a power, use `I()`."
            )
        terms = crossed = self.expand(base, 0)
        if len(terms) == 1:
            self.resolver.warnings.append(
                say("formulas.bare_power", text=node.text, base=base.text)
            )
        for _ in range(min(int(exponent.value), len(terms)) - 1):
            crossed = self._cross(node, terms, crossed)
        return crossed

    def _cross(self, node: Node, left: _Sum, right: _Sum) -> _Sum:
        degree = max(map(len, left)) + max(map(len, right))
        self._spend(node, len(left) * len(right) * (1 + degree // 10))
        terms = {tuple(sorted({*a, *b})): None for a in left for b in right}
        if max(map(len, terms)) > limits.FORMULA_NESTING:
            raise MisreadError(
                node, f"An interaction may join {limits.FORMULA_NESTING} variables at most."
            )
        return terms

    def _spend(self, node: Node, work: int) -> None:
        self._work += work
        if self._work > _WORK:
            raise _too_many(node)


def _too_many(node: Node) -> MisreadError:
    return MisreadError(
        node,
        f"This expands to too many terms; a model may have {limits.DESIGN_COLUMNS:,} columns. "
        "Use fewer interactions.",
    )


def _merged(terms: _Sum) -> _Sum:
    return {tuple({position for term in terms for position in term}): None}


def _is_computation(node: Node) -> bool:
    """Whether an operator has no meaning between terms."""
    if node.kind == "prefix":
        return bool(node.value == "!")
    return node.kind == "chain" and not {*node.value} <= {
        "+",
        "-",
        "*",
        "/",
        ":",
        "^",
        "%in%",
        "%ia%",
    }


def expand(node: Node, resolver: Resolver) -> Terms:
    found = _Expander(resolver)
    terms = sorted(found.expand(node, 1), key=len)
    if len(terms) > limits.DESIGN_COLUMNS:
        raise _too_many(node)
    strata = None
    if found.strata:
        terms = [one for one in terms if any(found.variables[i].expr.op != "strata" for i in one)]
        named = node._replace(text=f"strata({', '.join(found.strata)})")
        strata = resolver.build(named, "strata", "label", list(found.strata.values()))
    variable = found.variables.__getitem__
    return Terms(
        text=node.text,
        intercept=found.intercept,
        products=tuple([tuple(map(variable, term)) for term in terms]),
        offsets=tuple(found.offsets.values()),
        strata=strata,
        random_effects=tuple(found.random_effects),
        kinds=resolver.kinds,
        zones=resolver.zones,
        warnings=tuple(dict.fromkeys(resolver.warnings)),
    )

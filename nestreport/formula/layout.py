"""Which columns a formula makes, given the levels present, and how they are filled."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import FormulaError
from nestreport.formula.contrasts import contrast_of, fully_coded
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import is_basis, width_of
from nestreport.formula.rowwise import product_columns, recoded
from nestreport.formula.source import Source
from nestreport.formula.splines import RestrictedCubic
from nestreport.formula.syntax import brief
from nestreport.formula.terms import Terms, Variable, is_factor
from nestreport.formula.training import Fills, Training
from nestreport.spec import limits

_CHUNK_ROWS = 1000  # not a power of two, whose strides collide in the processor's cache
MANY_COLUMNS = 100  # of one factor, from which its codes are worth using in their place
LEAST_SHARE = 1 / 3  # of all the columns; below it, codes would save no memory
Levels = Mapping[str, tuple[str, ...]]  # by the factor's text
Widths = Mapping[str, int]  # by the basis's text


class Part:
    """One variable within a term, as a block of columns."""

    def __init__(self, variable: Variable, levels: Levels, widths: Widths, full: bool) -> None:
        self.label, self.expr = variable
        self.levels = levels[self.expr.text] if is_factor(self.expr) else ()
        self.full, self.contrast = full, contrast_of(self.expr)
        if self.levels:
            self.width = self.contrast.width(len(self.levels), full)
        else:
            self.width = width_of(self.expr, widths)

    def names(self) -> list[tuple[str, str]]:
        """Name each column as R does, and for a reader."""
        label, plain = self.label, _readable(self.expr, self.label)
        if self.levels:
            names = self.contrast.names(self.levels, self.full)
            return [(label + suffix, f"{plain}: {words}") for suffix, words in names]
        if self.width == 1:
            return [(label, plain)]
        numbers = range(1, self.width + 1)
        if isinstance(self.expr.detail, RestrictedCubic):
            stem = label + self.expr.leaves()[0].raw_name
            return [(stem + "'" * (j - 1), f"{plain}: basis {j}") for j in numbers]
        if self.expr.op == "products" and isinstance(self.expr.detail, int):
            picks = product_columns(self.expr.detail, [0] * len(self.expr.args))
            degrees = [".".join(map(str, powers)) for powers in picks]
            return [(label + one, f"{plain}: degrees {one}") for one in degrees]
        return [(f"{label}{j}", f"{plain}: basis {j}") for j in numbers]

    @property
    def is_large(self) -> bool:
        """Whether it is an indicator for each of many levels but the reference."""
        return (
            self.contrast.scheme == "Treatment"
            and MANY_COLUMNS <= self.width == len(self.levels) - 1
        )

    def _coding(self, source: Source) -> Floats:
        levels = self.levels if self.expr.op == "coded" else len(self.levels)
        return source.matrices.fetch(
            f"coding {self.contrast, levels, self.full}",
            lambda: Column("number", self.contrast.matrix(self.levels, self.full)),
        ).values

    def block(self, training: Training, rows: Rows) -> Floats:
        if not self.levels:
            return training.finite(self.expr, rows).values.reshape(len(rows), self.width)
        coding, codes = self._coding(training.source), training.codes(self.expr, rows)
        if codes.max(initial=0) == len(coding):
            coding = np.vstack([coding, (training.shares(self.expr)[:, None] * coding).sum(axis=0)])
        return coding.take(codes, axis=0)

    def reader(self, source: Source) -> Callable[[slice], Floats]:
        """Read blocks without a training set: NaN where a value is missing or a level unseen."""
        if not self.levels:
            values = source.whole(self.expr).values.reshape(source.table.n_rows, self.width)
            return values.__getitem__
        coding = np.vstack([self._coding(source), np.full(self.width, np.nan)])
        codes = recoded(source.labels(self.expr), self.levels).values
        return lambda span: coding.take(
            np.fmin(codes[span], len(self.levels)).astype(np.intp), axis=0
        )


def _readable(expr: Expr, label: str) -> str:
    while expr.op in ("factor", "relevel", "coded"):
        expr = expr.args[0]
        label = expr.text
    return str(expr.detail) if expr.op == "column" else label if is_basis(expr) else expr.text


def _interact(blocks: Sequence[Floats]) -> Floats:
    """Multiply out the blocks, the first varying fastest as in R."""

    def pair(a: Floats, b: Floats) -> Floats:
        return (b[:, :, None] * a[:, None, :]).reshape(len(a), a.shape[1] * b.shape[1])

    with np.errstate(all="ignore"):
        return reduce(pair, blocks)


class Product:
    """One term."""

    def __init__(self, position: int, parts: list[Part]) -> None:
        self.position, self.parts = position, parts
        self.width = math.prod(part.width for part in parts)
        self.learned = any(part.expr.learned for part in parts)

    def identity(self) -> str:
        return repr([(part.expr.text, part.levels, part.full) for part in self.parts])

    def columns(self) -> Iterator[tuple[str, str, int]]:
        for backwards in product(*(part.names() for part in reversed(self.parts))):
            names, readable = zip(*reversed(backwards), strict=True)
            yield ":".join(names), " × ".join(readable), self.position

    def block(self, training: Training, rows: Rows) -> Floats:
        block = _interact([part.block(training, rows) for part in self.parts])
        if len(self.parts) > 1 and not np.isfinite(block).all():
            label = ":".join(part.label for part in self.parts)
            raise training.error(f"{brief(label)} overflows. Rescale its columns.")
        return block

    def reader(self, source: Source) -> Callable[[slice], Floats]:
        readers = [part.reader(source) for part in self.parts]
        return lambda span: _interact([read(span) for read in readers])


class Plain:
    """Neighbouring terms that are each a numeric column, handled together for speed."""

    learned = False

    def __init__(self, position: int, variables: list[Variable]) -> None:
        self.position, self.variables, self.width = position, variables, len(variables)

    def identity(self) -> str:
        return "+".join([expr.text for _, expr in self.variables])

    def columns(self) -> Iterator[tuple[str, str, int]]:
        for position, (label, expr) in enumerate(self.variables, self.position):
            yield label, expr.detail, position

    def block(self, training: Training, rows: Rows) -> Floats:
        return np.array([training.finite(expr, rows).values for _, expr in self.variables]).T

    def reader(self, source: Source) -> Callable[[slice], Floats]:
        columns = [source.table[expr.detail].values for _, expr in self.variables]
        if source.table.n_rows <= _CHUNK_ROWS:
            return lambda span: np.array(columns).T
        return lambda span: np.array([values[span] for values in columns]).T


class Stretch:
    """Neighbouring terms that learn only levels, so that one matrix serves many training sets."""

    def __init__(self, pieces: list[Plain | Product], alone: bool) -> None:
        self._pieces, self._alone = pieces, alone
        self._key = "\n".join(piece.identity() for piece in pieces)
        self._width = sum(piece.width for piece in pieces)
        self._irregular_key = f"irregular {self._key}"

    def block(self, training: Training, rows: Rows) -> Floats:
        if self._alone:
            return self._gather(training, rows)

        # Formulas that differ only in a learned term, such as a spline, have this part in common.
        def gather() -> Column:
            return Column("number", np.asfortranarray(self._gather(training, rows)))

        return training.shared(f"stretch {self._key}", rows, gather).values

    def _gather(self, training: Training, rows: Rows) -> Floats:
        source = training.source
        cells = source.table.n_rows * self._width
        if cells > source.matrices.limit:
            return self._in_chunks(len(rows), lambda span: self._blocks(training, rows[span]))
        whole = source.matrices.fetch(self._key, lambda: self._whole(source), cells).values
        block = whole.take(rows, axis=0)
        # Rows with a missing value or an unseen level are the only ones that differ by fold.
        irregular = source.matrices.fetch(self._irregular_key, lambda: _irregular(whole)).values
        flags = irregular[rows] if len(irregular) else irregular
        if training.fills and flags.any():
            flags = self._patched(block, training.fills, rows)
        if len(redo := np.flatnonzero(flags)):
            block[redo] = self._in_chunks(
                len(redo), lambda s: self._blocks(training, rows[redo[s]])
            )
        return block

    def _patched(self, block: Floats, fills: Fills, rows: Rows) -> Floats:
        """Write an imputation into the plain columns, and flag the rows that still have gaps."""
        start = 0
        for piece in self._pieces:
            for at, (_, expr) in enumerate(piece.variables if isinstance(piece, Plain) else ()):
                if given := fills.get(expr.detail):
                    own = block[:, start + at]
                    np.fmax(own, given.values.take(rows), out=own)
            start += piece.width
        return _irregular(block).values

    def _blocks(self, training: Training, rows: Rows) -> Iterator[Floats]:
        return (piece.block(training, rows) for piece in self._pieces)

    def _whole(self, source: Source) -> Column:
        readers = [piece.reader(source) for piece in self._pieces]
        matrix = self._in_chunks(source.table.n_rows, lambda span: (read(span) for read in readers))
        return Column("number", matrix)

    def _in_chunks(self, n_rows: int, blocks: Callable[[slice], Iterator[Floats]]) -> Floats:
        matrix = np.empty((n_rows, self._width))
        for start in range(0, n_rows, _CHUNK_ROWS):
            span = slice(start, start + _CHUNK_ROWS)
            np.concatenate(list(blocks(span)), axis=1, out=matrix[span])
        return matrix


def _irregular(matrix: Floats) -> Column:
    """Flag the rows that are not finite, or give no flags at all if there are none."""
    with np.errstate(all="ignore"):
        flags = ~np.isfinite(matrix.sum(axis=1))
    return Column("logical", flags.astype(np.float64) if flags.any() else np.empty(0))


def _is_plain(term: tuple[Variable, ...]) -> bool:
    expr = term[0].expr
    return len(term) == 1 and expr.op == "column" and expr.kind in ("number", "date")


class Columns(NamedTuple):
    names: tuple[str, ...]
    readable_names: tuple[str, ...]
    terms: tuple[int, ...]


class Layout:
    def __init__(self, terms: Terms, levels: Levels, widths: Widths) -> None:
        self._terms = terms
        self.pieces: list[Plain | Product] = []
        full = set(fully_coded(terms))
        position = 0
        for plain, run in groupby(terms.products, _is_plain):
            found = list(run)
            if plain:
                self.pieces.append(Plain(position, [term[0] for term in found]))
            else:
                self.pieces += [
                    Product(i, [Part(v, levels, widths, (i, v.label) in full) for v in term])
                    for i, term in enumerate(found, position)
                ]
            position += len(found)

    @cached_property
    def width(self) -> int:
        return sum(piece.width for piece in self.pieces)

    @cached_property
    def is_learned(self) -> bool:
        return any(piece.learned for piece in self.pieces)

    def check_size(self, n_rows: int) -> None:
        width = self.width
        if width > limits.DESIGN_COLUMNS or width * n_rows > limits.DESIGN_CELLS:
            widest = max(self.pieces, key=lambda piece: piece.width)
            raise FormulaError(
                f"The formula makes {width:,} columns on {n_rows:,} rows; the limits are "
                f"{limits.DESIGN_COLUMNS:,} columns and {limits.DESIGN_CELLS:,} cells. Simplify "
                f"it, starting at {brief(self._terms.labels[widest.position])}."
            )

    @cached_property
    def columns(self) -> Columns:
        columns = [column for piece in self.pieces for column in piece.columns()]
        return Columns(*zip(*columns, strict=True)) if columns else Columns((), (), ())

    @cached_property
    def contrasted(self) -> set[str]:
        """The factors that are compared with a reference level somewhere."""
        parts = [
            part for piece in self.pieces if isinstance(piece, Product) for part in piece.parts
        ]
        return {part.expr.text for part in parts if part.levels and not part.full}

    @cached_property
    def large_factor(self) -> tuple[Part, slice, "Layout"] | None:
        """The widest such main effect beside an intercept, its columns, and the other terms."""
        found = [
            (piece.parts[0], at)
            for at, piece in enumerate(self.pieces)
            if isinstance(piece, Product) and len(piece.parts) == 1 and piece.parts[0].is_large
        ]
        if not found or not self._terms.intercept:
            return None
        part, at = max(found, key=lambda pair: pair[0].width)
        if part.width < LEAST_SHARE * self.width:
            return None
        start, others = sum(piece.width for piece in self.pieces[:at]), Layout.__new__(Layout)
        others._terms, others.pieces = self._terms, self.pieces[:at] + self.pieces[at + 1 :]
        return part, slice(start, start + part.width), others

    @cached_property
    def sections(self) -> list[Plain | Product | Stretch]:
        sections: list[Plain | Product | Stretch] = []
        for learned, run in groupby(self.pieces, lambda piece: piece.learned):
            pieces = list(run)
            sections += pieces if learned else [Stretch(pieces, len(pieces) == len(self.pieces))]
        return sections

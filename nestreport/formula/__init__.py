"""R's model formulas: parsed without running code, and learned from training rows alone."""

from nestreport.formula.designer import Designer
from nestreport.formula.encoding import Encoding
from nestreport.formula.expression import Functions, Lag
from nestreport.formula.formula import Formula, Response, parse
from nestreport.formula.inverse import Inverse
from nestreport.formula.terms import RandomEffect, Terms
from nestreport.formula.written import Piece, UnwritableError

__all__ = [
    "Designer",
    "Encoding",
    "Formula",
    "Functions",
    "Inverse",
    "Lag",
    "Piece",
    "RandomEffect",
    "Response",
    "Terms",
    "UnwritableError",
    "parse",
]

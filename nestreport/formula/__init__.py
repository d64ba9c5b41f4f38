"""R's model formulas: parsed without running code, and learned from training rows alone."""

from nestreport.formula.designer import Designer
from nestreport.formula.encoding import Encoding
from nestreport.formula.expression import Functions, Lag
from nestreport.formula.formula import Formula, Response, parse
from nestreport.formula.inverse import Inverse
from nestreport.formula.terms import RandomEffect, Terms

__all__ = [
    "Designer",
    "Encoding",
    "Formula",
    "Functions",
    "Inverse",
    "Lag",
    "RandomEffect",
    "Response",
    "Terms",
    "parse",
]

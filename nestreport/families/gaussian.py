"""Any number."""

from nestreport.families.base import Family


class Gaussian(Family):
    name = "gaussian"
    criteria = "continuous"

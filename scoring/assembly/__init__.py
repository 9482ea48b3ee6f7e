"""Optimal test assembly by mixed-integer programming (van der Linden, 2005)."""

from ninthcell.scoring.assembly.result import Assembly
from ninthcell.scoring.assembly.run import assemble
from ninthcell.scoring.assembly.specification import FeatureCount, Specification

__all__ = ["Assembly", "FeatureCount", "Specification", "assemble"]

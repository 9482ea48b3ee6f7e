"""Adaptive testing: its rules, item selection, and the simulation of designs."""

from ninthcell.scoring.adaptive.rules import AdaptiveRules
from ninthcell.scoring.adaptive.selector import Selector

__all__ = ["AdaptiveRules", "Selector"]

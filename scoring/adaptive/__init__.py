"""Adaptive testing: its rules, item selection, and the simulation of designs."""

from ninthcell.scoring.adaptive.result import Costs, Simulation
from ninthcell.scoring.adaptive.rules import AdaptiveRules
from ninthcell.scoring.adaptive.selector import Selector
from ninthcell.scoring.adaptive.simulation import simulate
from ninthcell.scoring.reports.simulation import (
    comparison_sections,
    comparison_table,
    comparison_warnings,
)

__all__ = [
    "AdaptiveRules",
    "Costs",
    "Selector",
    "Simulation",
    "comparison_sections",
    "comparison_table",
    "comparison_warnings",
    "simulate",
]

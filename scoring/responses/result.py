"""What is read from a response file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ninthcell.scoring.irt import Floats
from ninthcell.scoring.trials import Trials


@dataclass(frozen=True, eq=False)
class Responses:
    """Trials, with what else the file says of their people."""

    trials: Trials
    source: str
    labels: Mapping[str, list[str]] = field(default_factory=dict)
    """Each person's participant, wave and block, where the file holds several waves or blocks."""
    focus_losses: Floats | None = None
    may_name_templates: bool = False
    """No column `item_id` names the items. In MaRs-IB files `item` is the template."""
    families: Mapping[str, str] = field(default_factory=dict)
    """Each item's template, where the file says. Scoring has no use for it, and leaves it out."""
    without_parameters: frozenset[str] = frozenset()
    """Items that the file says had none. They may be missing from the parameters."""

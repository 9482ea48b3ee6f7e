"""Banks: where they come from, what they hold, and who may change them.

Each of the sources exported here returns a draft for `bank_store.save_bank`.
"""

from ninthcell.assessments.domain.banks.fetch import TERMS, fetch_mars
from ninthcell.assessments.domain.banks.generated import (
    MAX_TEMPLATES,
    USUAL_TEMPLATES,
    generate_bank,
)
from ninthcell.assessments.domain.banks.importing import read_bank

__all__ = ["MAX_TEMPLATES", "TERMS", "USUAL_TEMPLATES", "fetch_mars", "generate_bank", "read_bank"]

"""Where banks come from. Each source returns a draft for `bank_store.save_bank`."""

from ninthcell.assessments.domain.banks.generated import MAX_TEMPLATES, generate_bank

__all__ = ["MAX_TEMPLATES", "generate_bank"]

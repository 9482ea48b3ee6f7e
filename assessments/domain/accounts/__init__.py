"""Researchers: their accounts, how they sign in, and the teams of studies."""

from ninthcell.assessments.domain.accounts.links import (
    first_sign_in_link,
    redeem_link,
    sign_in_link,
)
from ninthcell.assessments.domain.accounts.users import (
    create_account,
    find_account,
    remove_access,
    restore_access,
)

__all__ = [
    "create_account",
    "find_account",
    "first_sign_in_link",
    "redeem_link",
    "remove_access",
    "restore_access",
    "sign_in_link",
]

"""Researchers: their accounts, how they sign in, and the teams of studies."""

from ninthcell.assessments.domain.accounts.links import (
    first_sign_in_link,
    redeem_link,
    sign_in_link,
)
from ninthcell.assessments.domain.accounts.users import (
    create_account,
    find_account,
    is_guest,
    kind_of,
    list_accounts,
    make_guest,
    make_researcher,
    remove_access,
    restore_access,
)

__all__ = [
    "create_account",
    "find_account",
    "first_sign_in_link",
    "is_guest",
    "kind_of",
    "list_accounts",
    "make_guest",
    "make_researcher",
    "redeem_link",
    "remove_access",
    "restore_access",
    "sign_in_link",
]

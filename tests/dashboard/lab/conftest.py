import pytest

from ninthcell.assessments.domain.bank_store import save_bank
from ninthcell.assessments.domain.banks import generate_bank
from tests.dashboard.editing import colleague


@pytest.fixture(scope="session")
def small_draft():
    return generate_bank(seed=3, templates=10, minimal_difference=True)


@pytest.fixture
def own_bank(researcher, small_draft):
    return save_bank("own", small_draft, researcher)


@pytest.fixture
def shared_bank(db, small_draft):
    return save_bank("common", small_draft)


@pytest.fixture
def other_lab(db):
    return colleague("grace")


@pytest.fixture
def administrator(db):
    return colleague("root", is_superuser=True)

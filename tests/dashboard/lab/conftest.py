import pytest
from django.contrib.auth.models import User
from django.test import Client

from ninthcell.assessments.domain.bank_store import save_bank
from ninthcell.assessments.domain.banks import generate_bank


@pytest.fixture(scope="session")
def small_draft():
    return generate_bank(seed=3, templates=10)


@pytest.fixture
def own_bank(researcher, small_draft):
    return save_bank("own", small_draft, researcher)


@pytest.fixture
def shared_bank(db, small_draft):
    return save_bank("common", small_draft)


def _client_of(user):
    client = Client()
    client.force_login(user)
    client.user = user
    return client


@pytest.fixture
def other_lab(db):
    return _client_of(User.objects.create_user("grace"))


@pytest.fixture
def administrator(db):
    return _client_of(User.objects.create_superuser("root"))

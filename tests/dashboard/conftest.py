import pytest
from django.contrib.auth.models import User


@pytest.fixture
def researcher(db):
    return User.objects.create_user("ada")


@pytest.fixture
def signed_in(client, researcher):
    client.force_login(researcher)
    return client

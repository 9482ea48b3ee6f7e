"""Researchers' accounts. Nobody starts with a password: they follow a link that works once."""

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator


def sign_in_link(user: User) -> str:
    """Signing in changes `last_login`, which the token depends on, so it cannot be used again."""
    return f"{settings.PUBLIC_URL}/sign-in/{user.pk}/{default_token_generator.make_token(user)}/"


def first_sign_in_link() -> str:
    """For the server's administrator, whose account is made on first start."""
    admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    return sign_in_link(admin or User.objects.create_superuser("admin"))

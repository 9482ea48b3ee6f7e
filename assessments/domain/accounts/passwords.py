"""Checking passwords, with limits on guessing that hold across processes and need no IP address."""

from datetime import timedelta

from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.crypto import salted_hmac

from ninthcell.assessments.domain.accounts import find_account
from ninthcell.assessments.models import PasswordAttempt
from ninthcell.scoring.errors import InputError

WINDOW = timedelta(minutes=15)
FAILURES_PER_NAME = 5
# Hashing is slow on purpose, so guesses at many names could starve a running study.
FAILURES_PER_MINUTE = 30


def check_password(name: str, password: str, known_browser: str = "") -> User:
    """The account, or an InputError that does not say whether the name exists.

    A browser that has signed in to this account before is counted alone, by its id, so that
    strangers' guesses cannot lock the account's owner out.
    """
    account = find_account(name)
    username = account.username if account else User.normalize_username(name.strip())
    counted = f"{username.casefold()} {known_browser}"
    key = salted_hmac("password-attempt", counted, algorithm="sha256").hexdigest()
    now = timezone.now()
    attempts = PasswordAttempt.objects.all()
    attempts.filter(at__lt=now - WINDOW).delete()
    # Stored before counting, so that simultaneous guesses see one another.
    attempt = attempts.create(key=key)
    if attempts.filter(key=key).count() > FAILURES_PER_NAME:
        attempt.delete()
        raise InputError("Too many wrong passwords. Try again in 15 minutes.")
    lately = attempts.filter(at__gte=now - timedelta(minutes=1))
    if not known_browser and lately.count() > FAILURES_PER_MINUTE:
        attempt.delete()
        raise InputError("Too many wrong passwords on this server. Try again in a minute.")
    user = authenticate(username=username, password=password)
    if not isinstance(user, User):
        raise InputError("That name and password do not match an account.")
    attempts.filter(key=key).delete()
    return user

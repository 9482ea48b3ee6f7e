"""The ways in and out: a password, a link that works once, or an invitation."""

import secrets
import time
from datetime import timedelta

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.dashboard.accounts.forms import ChangePasswordForm, JoinForm, SignInForm
from ninthcell.assessments.dashboard.posting import form_for, refusals_as_messages, refusals_on
from ninthcell.assessments.domain import accounts
from ninthcell.assessments.domain.accounts import team
from ninthcell.assessments.domain.accounts.passwords import check_password

_BROWSER_COOKIE = "browser"
_LINK_USED_AT = "link_used_at"
# For this long after following a link, a forgotten password can be replaced.
_RECOVERY_SECONDS = 3600


@login_not_required
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    target = request.GET.get("next", "")
    if not (target.startswith("/") and url_has_allowed_host_and_scheme(target, None)):
        target = "studies"
    form = form_for(request, SignInForm)
    if form.is_valid():
        name, password = form.cleaned_data["name"], form.cleaned_data["password"]
        with refusals_on(form):
            user = check_password(name, password, _known_browser(request, name))
            return _start_session(request, user, target)
    elif request.user.is_authenticated and not form.is_bound:
        return redirect(target)
    return render(request, "dashboard/accounts/sign_in.html", {"form": form})


@login_not_required
@never_cache
@require_GET
def follow_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    if user := accounts.redeem_link(user_id, token):
        response = _start_session(request, user, "studies")
        request.session[_LINK_USED_AT] = time.time()
        return response
    if request.user.pk == user_id:
        return redirect("studies")
    messages.error(request, "That sign-in link has been used or has expired.")
    return redirect("sign-in")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


@login_not_required
@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = team.find_invitation(token)
    form = form_for(request, JoinForm)
    if invitation and request.method == "POST":
        if request.user.is_authenticated:
            with refusals_as_messages(request):
                team.accept(invitation, current_user(request))
            return redirect("studies")
        if form.is_valid():
            with refusals_on(form, "name"):
                user = team.join(
                    invitation, form.cleaned_data["name"], form.cleaned_data["password"]
                )
                return _start_session(request, user, "studies")
    context = {"form": form, "invitation": invitation}
    return render(
        request, "dashboard/accounts/join.html", context, status=200 if invitation else 404
    )


def account(request: HttpRequest) -> HttpResponse:
    user = current_user(request)
    is_recovering = time.time() - request.session.get(_LINK_USED_AT, 0) < _RECOVERY_SECONDS
    needs_current = user.has_usable_password() and not is_recovering
    form = form_for(request, ChangePasswordForm, user=user, needs_current=needs_current)
    if form.is_valid():
        with refusals_on(form, "current"):
            if needs_current:
                browser = _known_browser(request, user.username)
                check_password(user.username, form.cleaned_data["current"], browser)
            user.set_password(form.cleaned_data["password"])
            user.save(update_fields=["password"])
            auth.update_session_auth_hash(request, user)
            request.session.pop(_LINK_USED_AT, None)
            messages.success(request, "Your password is set, and other browsers are signed out.")
            return redirect("account")
    return render(request, "dashboard/accounts/account.html", {"form": form})


def _start_session(request: HttpRequest, user: User, target: str) -> HttpResponse:
    auth.login(request, user)
    response = redirect(target)
    response.set_signed_cookie(
        _BROWSER_COOKIE,
        secrets.token_hex(8),
        salt=user.username.casefold(),
        max_age=timedelta(days=365),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _known_browser(request: HttpRequest, name: str) -> str:
    """This browser's id, if it has signed in to the named account before."""
    return request.get_signed_cookie(_BROWSER_COOKIE, "", salt=name.casefold()) or ""

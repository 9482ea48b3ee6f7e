"""The administrator's list of accounts."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from ninthcell.assessments.dashboard.access import current_user
from ninthcell.assessments.dashboard.accounts.forms import InviteForm
from ninthcell.assessments.dashboard.posting import form_for, refusals_as_messages
from ninthcell.assessments.domain import accounts
from ninthcell.assessments.domain.accounts import team


def _administrator(request: HttpRequest) -> User:
    user = current_user(request)
    if not user.is_superuser:
        raise PermissionDenied("Only an administrator of this server manages its accounts.")
    return user


@never_cache
def list_accounts(request: HttpRequest) -> HttpResponse:
    admin = _administrator(request)
    form, link = form_for(request, InviteForm), ""
    if form.is_valid():
        form, link = InviteForm(), team.invite(admin, form.cleaned_data["note"])
    context = {
        "accounts": accounts.list_accounts(),
        "invitations": team.pending_invitations(),
        "form": form,
        "link": link,
    }
    return render(request, "dashboard/accounts/accounts.html", context)


@require_POST
def promote_guest(request: HttpRequest, user_id: int) -> HttpResponse:
    _administrator(request)
    user = get_object_or_404(User, pk=user_id)
    accounts.make_researcher(user)
    messages.success(request, f"{user.username} can now create studies and invite guests to them.")
    return redirect("accounts")


@require_POST
def remove_account(request: HttpRequest, user_id: int) -> HttpResponse:
    _administrator(request)
    user = get_object_or_404(User, pk=user_id)
    with refusals_as_messages(request):
        accounts.remove_access(user)
        messages.success(request, f"{user.username} is signed out and cannot sign in again.")
    return redirect("accounts")


@require_POST
def withdraw_invitation(request: HttpRequest, invitation_id: int) -> HttpResponse:
    _administrator(request)
    team.pending_invitations().filter(pk=invitation_id).delete()
    return redirect("accounts")

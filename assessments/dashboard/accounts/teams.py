"""A study's team, and invitations to it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from ninthcell.assessments.dashboard.access import (
    Role,
    StudyRequest,
    current_user,
    require,
    role_of,
    study_view,
)
from ninthcell.assessments.dashboard.accounts.forms import InviteToStudyForm, MemberForm
from ninthcell.assessments.dashboard.posting import refusals_as_messages, refusals_on
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.accounts import team
from ninthcell.assessments.models import Study


@never_cache
@study_view(Role.VIEWER)
def show_team(request: StudyRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        require(request, Role.OWNER)
    user, action, link = current_user(request), request.POST.get("action"), ""
    member_form = MemberForm(request.POST if action == "add" else None, prefix="member")
    invite_form = InviteToStudyForm(request.POST if action == "invite" else None)
    if member_form.is_valid():
        with refusals_on(member_form):
            given = member_form.cleaned_data
            team.add_member(study, given["name"], given["role"], user)
            messages.success(request, f"{given['name'].username} is on the team.")
            return redirect("study-team", study.name)
    if invite_form.is_valid():
        with refusals_on(invite_form):
            given = invite_form.cleaned_data
            link = team.invite(user, given["note"], study, given["role"])
            invite_form = InviteToStudyForm()
    context = {
        "study": study,
        "members": study.memberships.select_related("user").order_by("-role", "user__username"),
        "roles": Role.choices,
        "invitations": team.pending_invitations().filter(study=study),
        "member_form": member_form,
        "invite_form": invite_form,
        "link": link,
    }
    return render(request, "dashboard/accounts/team.html", context)


@study_view(Role.OWNER)
@require_POST
def change_member(request: StudyRequest, study: Study, user_id: int) -> HttpResponse:
    user, member = current_user(request), get_object_or_404(study.memberships, user=user_id).user
    role = {str(role.value): role for role in Role}.get(request.POST.get("role", ""))
    with refusals_as_messages(request):
        if "remove" in request.POST:
            team.set_role(study, member, None, user)
            messages.success(request, f"{member.username} is off the team.")
        elif role:
            team.set_role(study, member, role, user)
            messages.success(request, f"{member.username} is now {role.label.lower()}.")
    return redirect("study-team", study.name) if role_of(user, study) else redirect("studies")


@study_view(Role.OWNER)
@require_POST
def withdraw_invitation(request: StudyRequest, study: Study, invitation_id: int) -> HttpResponse:
    if invitation := team.pending_invitations().filter(study=study, pk=invitation_id).first():
        invitation.delete()
        studies.log(study, current_user(request), f"Withdrew the invitation for {invitation.note}")
    return redirect("study-team", study.name)

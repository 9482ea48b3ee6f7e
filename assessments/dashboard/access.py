"""Who may see and change which study. Every study page, download and socket asks here."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import user_passes_test
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from ninthcell.assessments.domain.accounts import is_guest
from ninthcell.assessments.models import Membership, Study

Role = Membership.Role
View = Callable[..., HttpResponseBase]


class StudyRequest(HttpRequest):
    """What a view under `study_view` receives."""

    role: Role


def current_user(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def _is_no_guest(user: User | AnonymousUser) -> bool:
    if isinstance(user, User) and is_guest(user):
        raise PermissionDenied(
            "Yours is a guest account, for the studies that you are added to. An administrator "
            "can make you a researcher, with studies, banks and calibrations of your own."
        )
    return True


not_for_guests = user_passes_test(_is_no_guest)


def role_of(user: User | AnonymousUser, study: Study) -> Role | None:
    """An administrator owns every study."""
    if not (isinstance(user, User) and user.is_active):
        return None
    if user.is_superuser:
        return Role.OWNER
    role = study.memberships.filter(user=user).values_list("role", flat=True).first()
    return Role(role) if role else None


def visible_studies(user: User, at_least: Role = Role.VIEWER) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    return Study.objects.filter(memberships__user=user, memberships__role__gte=at_least)


def require(request: StudyRequest, at_least: Role) -> None:
    """For a page that a lower role may read but not post to."""
    if request.role < at_least:
        raise PermissionDenied(
            f"This needs the {at_least.label.lower()} role, and yours in this study is "
            f"{request.role.label.lower()}. An owner of the study can change that."
        )


def study_view(at_least: Role) -> Callable[[View], View]:
    """Turn the route's `name` into a study. To outsiders, the study does not exist."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: StudyRequest, name: str, **parameters: Any) -> HttpResponseBase:
            study = get_object_or_404(Study, name=name)
            role = role_of(current_user(request), study)
            if role is None:
                raise Http404
            request.role = role
            require(request, at_least)
            return view(request, study, **parameters)

        return guarded

    return decorate

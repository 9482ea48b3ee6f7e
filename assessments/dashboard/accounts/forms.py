from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password

from ninthcell.assessments.domain.accounts import find_account
from ninthcell.assessments.models import Membership

Role = Membership.Role


def _name_field(label: str = "Account name", help_text: str = "") -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "username", "autocapitalize": "none"})
    return forms.CharField(label=label, help_text=help_text, max_length=150, widget=widget)


def _password_field(label: str, purpose: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": f"{purpose}-password"})
    return forms.CharField(
        label=label, help_text=help_text, max_length=1000, strip=False, widget=widget
    )


def _role_field() -> forms.TypedChoiceField:
    return forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class SignInForm(forms.Form):
    name = _name_field()
    password = _password_field("Password", "current")


class NewPasswordForm(forms.Form):
    password = _password_field(
        "New password", "new", "At least 8 characters, and not a common one."
    )
    again = _password_field("New password again", "new")

    def owner(self) -> User:
        raise NotImplementedError

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        validate_password(password, self.owner())
        return password

    def clean_again(self) -> str:
        again: str = self.cleaned_data["again"]
        if again != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")
        return again


class ChangePasswordForm(NewPasswordForm):
    current = _password_field("Current password", "current")
    field_order = ["current"]

    def __init__(self, user: User, needs_current: bool, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._user = user
        if not needs_current:
            del self.fields["current"]

    def owner(self) -> User:
        return self._user


class JoinForm(NewPasswordForm):
    name = _name_field(help_text="Colleagues see it in teams and logs. An email address will do.")
    field_order = ["name"]

    def owner(self) -> User:
        return User(username=self.cleaned_data.get("name", ""))


class InviteForm(forms.Form):
    note = forms.CharField(
        label="Who is it for?", help_text="A reminder for the list of invitations.", max_length=100
    )


class InviteToStudyForm(InviteForm):
    role = _role_field()


class MemberForm(forms.Form):
    name = forms.CharField(
        label="Account name", help_text="They see it at the top of every page.", max_length=150
    )
    role = _role_field()

    def clean_name(self) -> User:
        user = find_account(self.cleaned_data["name"])
        if user is None or not user.is_active:
            raise forms.ValidationError("No account has that name. Invite them with a link.")
        return user

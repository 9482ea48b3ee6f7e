from django.urls import path

from ninthcell.assessments.dashboard.accounts import administration, log, signing_in, teams

urlpatterns = [
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-in/<int:user_id>/<slug:token>/", signing_in.follow_link, name="sign-in-link"),
    path("sign-out/", signing_in.sign_out, name="sign-out"),
    path("join/<slug:token>/", signing_in.join, name="join"),
    path("account/", signing_in.account, name="account"),
    path("accounts/", administration.list_accounts, name="accounts"),
    path("accounts/<int:user_id>/promote/", administration.promote_guest, name="account-promote"),
    path("accounts/<int:user_id>/remove/", administration.remove_account, name="account-remove"),
    path(
        "accounts/invitations/<int:invitation_id>/withdraw/",
        administration.withdraw_invitation,
        name="account-withdraw",
    ),
    path("studies/<slug:name>/team/", teams.show_team, name="study-team"),
    path("studies/<slug:name>/team/<int:user_id>/", teams.change_member, name="study-member"),
    path(
        "studies/<slug:name>/team/invitations/<int:invitation_id>/withdraw/",
        teams.withdraw_invitation,
        name="study-withdraw",
    ),
    path("studies/<slug:name>/log/", log.show_log, name="study-log"),
]

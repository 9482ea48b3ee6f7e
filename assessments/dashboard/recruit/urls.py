from django.urls import include, path

from ninthcell.assessments.dashboard.recruit import allowlist, waves

_wave = [
    path("", waves.edit_wave, name="recruit-wave"),
    path("remove/", waves.remove_wave, name="recruit-remove-wave"),
    path("allowlist/", allowlist.edit_allowlist, name="recruit-allowlist"),
    path("allowlist/clear/", allowlist.clear_allowlist, name="recruit-clear"),
    path("admitted/", allowlist.show_admitted, name="recruit-admitted"),
    path("links.csv", allowlist.download_links, name="recruit-links"),
]

urlpatterns = [
    path("studies/<slug:name>/recruit/", waves.show_recruiting, name="study-recruit"),
    path("studies/<slug:name>/recruit/new-wave/", waves.add_wave, name="recruit-add-wave"),
    path("studies/<slug:name>/recruit/<int:number>/", include(_wave)),
]

from django.urls import path

from ninthcell.assessments.dashboard.lab import banks, calibrations, jobs, plans, puzzles, versions

urlpatterns = [
    path("banks/", banks.index, name="banks"),
    path("banks/add/fetch/", banks.fetch, name="bank-fetch"),
    path("banks/add/import/", banks.upload, name="bank-upload"),
    path("banks/add/generate/", banks.generate, name="bank-generate"),
    path("banks/add/<int:pk>/", banks.adding, name="bank-job"),
    path("banks/<slug:bank_name>/", banks.overview, name="bank"),
    path("banks/<slug:bank_name>/delete/", banks.delete, name="bank-delete"),
    path("banks/<slug:bank_name>/puzzles/", puzzles.browse, name="bank-puzzles"),
    path("banks/<slug:bank_name>/versions/new/", versions.upload, name="version-upload"),
    path("banks/<slug:bank_name>/versions/<int:number>/", versions.show, name="version"),
    path(
        "banks/<slug:bank_name>/versions/<int:number>/parameters.csv",
        versions.download,
        name="version-download",
    ),
    path("calibrations/", calibrations.index, name="calibrations"),
    path("calibrations/new/", calibrations.new, name="calibration-new"),
    path("calibrations/compare/", calibrations.compare, name="calibration-compare"),
    path("calibrations/<int:pk>/", calibrations.show, name="calibration"),
    path("plans/", plans.index, name="plans"),
    path("plans/assemble/", plans.assemble, name="plan-assemble"),
    path("plans/simulate/", plans.simulate, name="plan-simulate"),
    path("plans/<int:pk>/", plans.show, name="plan"),
    path("jobs/<int:pk>/", jobs.show, name="job"),
    path("jobs/<int:pk>/state/", jobs.state, name="job-state"),
    path("jobs/<int:pk>/cancel/", jobs.cancel, name="job-cancel"),
    path("jobs/<int:pk>/delete/", jobs.delete, name="job-delete"),
    path("jobs/<int:pk>/files/<str:file_name>", jobs.download, name="job-file"),
]

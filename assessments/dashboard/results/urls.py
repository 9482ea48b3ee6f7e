from django.urls import path

from ninthcell.assessments.dashboard.results import data, pay, report

urlpatterns = [
    path(f"studies/<slug:name>/{route}", view, name=name)
    for route, view, name in (
        ("pay/", pay.page, "study-pay"),
        ("pay/copied/", pay.copied, "study-pay-copied"),
        ("pay/discard/", pay.discard, "study-pay-discard"),
        ("pay/mark/", pay.mark, "study-pay-mark"),
        ("pay/undo/", pay.undo, "study-pay-undo"),
        ("pay/forget/", pay.forget, "study-pay-forget"),
        ("report/", report.page, "study-report"),
        ("report/report.html", report.file, "study-report-file"),
        ("report/changes.csv", report.changes, "study-report-changes"),
        ("data/", data.page, "study-data"),
        ("data/export.zip", data.export, "study-data-export"),
        ("data/ids.csv", data.ids, "study-data-ids"),
    )
]

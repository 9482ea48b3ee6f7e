from django.apps.registry import Apps
from django.db import migrations


def recount(apps: Apps, schema_editor: object) -> None:
    """The totals of items have other cells, so workers must make them again."""
    for name in ("SummaryShare", "WaveSummary"):
        apps.get_model("assessments", name).objects.all().delete()
    apps.get_model("assessments", "Sitting").objects.update(needs_scoring=True)


class Migration(migrations.Migration):
    dependencies = [("assessments", "0003_simulated_versions")]
    operations = [migrations.RunPython(recount)]

from pathlib import Path

import click
from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q

from ninthcell.assessments.domain import recruiters, studies
from ninthcell.assessments.domain.cautions import cautions
from ninthcell.assessments.domain.presets import PRESETS, preset_spec
from ninthcell.assessments.domain.study_file import MAX_FILE_BYTES, from_toml, to_toml
from ninthcell.assessments.domain.texts import Texts
from ninthcell.assessments.models import Sitting, Study

_STOCK_CONSENT = (
    "The study opened with the stock consent text, which is now frozen. To use your own, create it "
    "with --draft and edit it in the dashboard, or create it --from a study file."
)


@click.group()
def command() -> None:
    """Create, list and show studies."""


@command.command(
    epilog="\b\nPresets:\n" + "\n".join(f"  {n:17}{p.description}" for n, p in PRESETS.items())
)
@click.argument("name")
@click.option("--preset", type=click.Choice(list(PRESETS)), metavar="PRESET")
@click.option("--bank", default="", help="Use this bank in place of the preset's own.")
@click.option(
    "--from",
    "path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A study file, as `study show` writes it.",
)
@click.option("--draft", is_flag=True, help="Do not open it yet, so that it can still be edited.")
def create(name: str, preset: str | None, bank: str, path: Path | None, draft: bool) -> None:
    """Open a study. The last line printed is its participant link."""
    if preset and not path:
        spec = preset_spec(preset, bank)
    elif path and not (preset or bank):
        with path.open("rb") as file:
            spec = from_toml(file.read(MAX_FILE_BYTES + 1), path.name)
    else:
        raise click.UsageError("Give either --preset, perhaps with --bank, or --from.")
    with transaction.atomic():
        study = studies.create_study(name, spec)
        if not draft:
            studies.set_status(study, Study.Status.OPEN, None)
    for caution in cautions(study):
        click.echo(f"Note: {caution}", err=True)
    if not draft and spec.texts.consent == Texts().consent:
        click.echo(f"Note: {_STOCK_CONSENT}", err=True)
    _print_links(study)
    click.echo(recruiters.participant_link(study.waves.all()[0]))


@command.command("list")
def list_studies() -> None:
    """Each study with its real sittings."""
    real = Q(sittings__kind=Sitting.Kind.REAL)
    counted = Study.objects.order_by("name").annotate(
        arrived=Count("sittings", filter=real),
        finished=Count("sittings", filter=real & Q(sittings__status=Sitting.Status.FINISHED)),
    )
    if not counted:
        click.echo("There are no studies yet. `ninthcell study create` opens one.", err=True)
    for study in counted:
        counts = f"{study.arrived} arrived, {study.finished} finished"
        link = recruiters.participant_link(study.waves.all()[0])
        click.echo(f"{study.name}\t{study.status}\t{counts}\t{link}")


@command.command()
@click.argument("name")
def show(name: str) -> None:
    """Print a study as TOML, for preregistration or `study create --from`."""
    click.echo(to_toml(studies.spec_of(studies.find_study(name))), nl=False)


@command.command()
@click.argument("name")
def links(name: str) -> None:
    """Print the address and codes to give the recruiter, for each wave."""
    _print_links(studies.find_study(name))


@command.command("set")
@click.argument("name")
@click.argument("status", type=click.Choice(["open", "paused", "closed"]))
def set_status(name: str, status: str) -> None:
    """Open, pause or close a study. People who have consented can always finish."""
    studies.set_status(studies.find_study(name), status, None)


def _print_links(study: Study) -> None:
    spec = studies.spec_of(study)
    recruitment, waves = spec.recruitment, list(study.waves.all())
    if not settings.IS_PUBLIC:
        click.echo("Note: Until NINTHCELL_URL is set, links work only on this computer.", err=True)
    for wave, rules in zip(waves, spec.waves, strict=True):
        which = f" for wave {wave.number}" if len(waves) > 1 else ""
        if recruitment.source == "personal":
            click.echo(f"Personal links{which}: make them on the dashboard's Recruit page")
        else:
            click.echo(f"Address to paste{which}: {recruiters.address_to_paste(wave, recruitment)}")
        code, _ = recruiters.way_back(recruitment, rules, "completion", "")
        click.echo(f"Completion code{which}: {code}")
    click.echo(f"Code for no consent: {recruitment.no_consent_code}")
    click.echo(f"Code for an unfit device: {recruitment.unfit_device_code}")

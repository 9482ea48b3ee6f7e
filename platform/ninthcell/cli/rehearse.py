import json
from urllib.parse import urlsplit

import click
from django.conf import settings

from ninthcell.assessments.domain.rehearsal import DROPOUTS, GUESSERS, rehearse
from ninthcell.assessments.domain.rehearsal.crowd import Pace
from ninthcell.assessments.domain.studies import find_study
from ninthcell.cli.progress import progress_bar
from ninthcell.startup import allow_many_connections

SHARE = click.FloatRange(0, 1)


@click.command(context_settings={"show_default": True})
@click.argument("name")
@click.option("--url", help="The server's address. By default, where `serve` last listened.")
@click.option("--participants", type=click.IntRange(1, 1_000_000), default=100)
@click.option("--wave", type=click.IntRange(1), default=1)
@click.option("--concurrency", type=click.IntRange(1, 10_000), default=200, help="People at once.")
@click.option(
    "--pause",
    type=(click.FloatRange(0), click.FloatRange(0)),
    default=(0, 0),
    help="The least and most seconds before each answer.",
)
@click.option("--guessers", type=SHARE, default=GUESSERS, help="The share who guess rapidly.")
@click.option("--dropouts", type=SHARE, default=DROPOUTS, help="The share who leave partway.")
@click.option("--seed", type=int, help="Repeats the people's abilities and behaviour.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    name: str,
    url: str | None,
    participants: int,
    wave: int,
    concurrency: int,
    pause: tuple[float, float],
    guessers: float,
    dropouts: float,
    seed: int | None,
    as_json: bool,
) -> None:
    """Send simulated participants of known θ through a study, over HTTP.

    Their data is marked as simulated, and takes no real person's place.
    """
    address = urlsplit(url or settings.INTERNAL_URL)
    if address.scheme not in ("http", "https"):
        raise click.BadParameter("must start with http:// or https://", param_hint="--url")
    allow_many_connections()
    with progress_bar() as progress:
        result = rehearse(
            find_study(name),
            f"{address.scheme}://{address.netloc}",
            participants,
            wave=wave,
            pace=Pace(concurrency, pause, arrive_within=pause[1]),
            seed=seed,
            guessers=guessers,
            dropouts=dropouts,
            progress=progress,
        )
    click.echo(
        json.dumps(result)
        if as_json
        else f"{result['completed']} of {participants} finished. {result['acknowledged']} answers "
        f"were acknowledged, {result['answers_per_second']:.0f} a second."
    )

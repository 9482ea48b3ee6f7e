import click

from ninthcell.assessments.tasks import JOBS_QUEUE, SCORES_QUEUE
from ninthcell.processes import exit_with_parent, run_worker


@click.command()
@click.option(
    "--queue",
    "queues",
    type=click.Choice([SCORES_QUEUE, JOBS_QUEUE]),
    multiple=True,
    default=[SCORES_QUEUE, JOBS_QUEUE],
    help="Take only this work. Give long jobs their own worker, or scores wait behind them.",
)
@click.option("--child", is_flag=True, hidden=True)
def command(queues: tuple[str, ...], child: bool) -> None:
    """Run a Celery worker. `serve` starts its own unless it is given --web-only."""
    if child:
        exit_with_parent()
    run_worker(queues)

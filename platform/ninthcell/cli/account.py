import click
from django.contrib.auth.models import User

from ninthcell.assessments.domain import accounts
from ninthcell.scoring.errors import InputError


@click.command()
@click.argument("name", required=False)
@click.option("--create", is_flag=True, help="Make the account, as a researcher's.")
@click.option("--admin", is_flag=True, help="Make it an administrator, who owns every study.")
@click.option("--remove", is_flag=True, help="End its access and its sessions.")
@click.option("--restore", is_flag=True, help="Give a removed account its access back.")
@click.option("--list", "list_all", is_flag=True, help="List the accounts.")
def command(
    name: str | None, create: bool, admin: bool, remove: bool, restore: bool, list_all: bool
) -> None:
    """Print a sign-in link that works once, for NAME or else for the first administrator.

    Whoever follows it can set a new password, so this also recovers a forgotten one.
    """
    if create + remove + restore + list_all > 1 or (admin and (remove or list_all)):
        raise click.UsageError("Those options cannot be used together.")
    if list_all:
        for user, kind in accounts.list_accounts():
            click.echo(f"{user.username}\t{kind}")
    elif name is None:
        if create or admin or remove or restore:
            raise click.UsageError("Give the account's NAME.")
        click.echo(accounts.first_sign_in_link())
    elif remove:
        accounts.remove_access(_existing(name))
    else:
        user = accounts.create_account(name) if create else _existing(name)
        if restore:
            accounts.restore_access(user)
        if not user.is_active:
            raise InputError(f"The access of {name} was removed. --restore gives it back.")
        if admin:
            User.objects.filter(pk=user.pk).update(is_superuser=True)
        click.echo(accounts.sign_in_link(user))


def _existing(name: str) -> User:
    if user := accounts.find_account(name):
        return user
    raise InputError(f"There is no account named {name!r}. See --list, or make it with --create.")

"""The table of commands in docs/accounts.md, run in its order on a new installation."""

import shlex
from itertools import pairwise

from tests.docs.manual import tokens
from tests.servers import fresh_environment, ninthcell
from tests.shared import REPOSITORY


def commands_in_cells():
    found = tokens(REPOSITORY / "docs" / "accounts.md")
    cells = [cell.content for start, cell in pairwise(found) if start.tag == "td"]
    return [cell.strip("`") for cell in cells if cell.startswith("`ninthcell ")]


def test_accounts(tmp_path):
    environment, printed = fresh_environment(tmp_path), {}
    for command in commands_in_cells():
        # The second row is for an account that exists, and the third makes one.
        name = "grace" if "--" in command else "admin"
        _, *arguments = shlex.split(command.replace("NAME", name))
        printed[arguments[-1]] = ninthcell(*arguments, environment=environment).stdout

    assert printed.pop("--list") == "admin\tadministrator\ngrace\tadministrator\n"
    assert printed.pop("--remove") == ""
    whose = {last: link.partition("/sign-in/")[2].split("/")[0] for last, link in printed.items()}
    assert whose == {
        "account": "1",
        "admin": "1",
        "--create": "2",
        "--admin": "2",
        "--restore": "2",
    }

#!/usr/bin/env python
"""Ninthcell's commands, and Django's own under their usual names."""

import sys

from django.core.management import execute_from_command_line

from ninthcell.cli import SUBCOMMANDS, main
from ninthcell.startup import configure_django

if __name__ == "__main__":
    if len(sys.argv) == 1 or sys.argv[1] in SUBCOMMANDS or sys.argv[1].startswith("-"):
        main()
    configure_django()
    execute_from_command_line()

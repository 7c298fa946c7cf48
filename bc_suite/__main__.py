"""`python -m bc_suite`."""

from bc_suite.cli import main

main(prog_name="bc-suite")

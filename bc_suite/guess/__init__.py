"""Working out inputs for an archive's methods: from its code and weights, and then by trial."""

from bc_suite.guess.examples import Guess, GuessedCall, Unguessed, guess, public_methods, record_command, suggest
from bc_suite.guess.search import UNINFORMATIVE

__all__ = ["UNINFORMATIVE", "Guess", "GuessedCall", "Unguessed", "guess", "public_methods", "record_command", "suggest"]

"""Working out inputs for an archive's methods: from its code and weights, and then by trying them."""

from bc_suite.guess.aim import aimed
from bc_suite.guess.calls import GuessedCall, GuessedExample
from bc_suite.guess.examples import Guess, Unguessed, guess, public_methods, record_command, suggest
from bc_suite.guess.rejections import Raised, Rejection, Uninformative, Unusable

__all__ = [
    "Guess", "GuessedCall", "GuessedExample", "Raised", "Rejection", "Unguessed", "Uninformative", "Unusable", "aimed",
    "guess", "public_methods", "record_command", "suggest",
]  # fmt: skip

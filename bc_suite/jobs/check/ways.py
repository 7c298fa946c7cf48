"""The ways in which `check` loads an archive, and one run in such a way."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bc_suite.golden.record import Golden
from bc_suite.readers.observation import Observation


class Way(NamedTuple):
    """One way to load an archive. `id` is that of all its findings, if they have no ids of their own."""

    loader: Literal["source", "bytecode", "resaved"]
    id: str | None = None
    lead: str = ""


SOURCE = Way("source")
BYTECODE = Way("bytecode", "bytecode-error", "in the lite interpreter, ")
RESAVED = Way("resaved", "round-trip-error", "once this torch has saved it, ")


@dataclass(frozen=True)
class LoaderRun:
    """What was `seen`, or None if the worker died. `golden` has the calls that were made, and what they should give."""

    way: Way
    golden: Golden | None
    seen: Observation | None

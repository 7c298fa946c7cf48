"""The operator cases that a release is to write."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from bc_suite import releases
from bc_suite.files import write_file
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Value
from bc_suite.readers.envs import cache_folder
from bc_suite.readers.requests import Job
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.schemas.schema import Schema, parse
from generators.operators import exemptions, guesses, invariants
from generators.operators.attempts import JOBS
from generators.operators.choosing import Chosen, Family
from generators.operators.samples import Invocation, Sample

GROUP = "operators"
WRITERS = ("1.4.0", "1.6.0", "1.8.1", "1.10.2", "1.12.1", "2.0.1", "2.5.1", releases.REFERENCE, "2.16.0")
_CAPTURE = Path(JOBS).with_name("capture.py")
_CAPTURE_SECONDS = 1200


@dataclass(frozen=True)
class OperatorCase:
    """Every call of one operator. A release writes those that it can run."""

    name: str
    invocations: list[Invocation]
    tolerance: Tolerance | None


class Samples(msgspec.Struct):
    """By overload, the calls that torch's own tests make: the best few, and a wider variety that is read on demand."""

    best: dict[str, list[dict[str, Value]]]
    variety: dict[str, msgspec.Raw]


def case_name(operator: str) -> str:
    """`op-add`, `op-quantized.add`. `Size` and `size` must differ on a disk that ignores case."""
    name = operator.removeprefix("aten::").replace("::", ".")
    return f"op-{name}-builtin" if name[0].isupper() else f"op-{name}"


def public_schemas(worker: Worker) -> dict[str, list[Schema]]:
    """By operator, the overloads that this torch has."""
    schemas = defaultdict(list)
    for text in worker.run(Job(JOBS, "schemas"), list[str]):
        if exemptions.needs_fixture(text.partition("(")[0].partition(".")[0]):
            schema = parse(text)
            schemas[schema.operator].append(schema)
    return dict(schemas)


@dataclass
class Planner:
    """Chooses calls under one torch, for a family of operators at a time and only when asked."""

    worker: Worker
    _chosen: dict[str, list[Chosen]] = field(default_factory=dict)

    @cached_property
    def schemas(self) -> dict[str, list[Schema]]:
        """Of the operators that get a case of their own."""
        return {
            operator: overloads
            for operator, overloads in public_schemas(self.worker).items()
            if not exemptions.reason(operator) and not exemptions.IN_OTHER_CASES.fullmatch(operator)
        }

    @cached_property
    def _families(self) -> dict[str, list[Schema]]:
        families: dict[str, list[Schema]] = defaultdict(list)
        for overloads in self.schemas.values():
            families[guesses.family(overloads[0])] += [s for s in overloads if s.full_name not in exemptions.LEFT_OUT]
        return families

    @cached_property
    def _samples(self) -> Samples:
        """Running torch's sample databases takes a minute, so what they gave is kept in the user's cache."""
        torch = self.worker.torch
        job = Job(str(_CAPTURE), "capture", {"private": exemptions.IN_SAVED_MODELS})
        recipe = hashlib.sha256(_CAPTURE.read_bytes() + msgspec.json.encode(job.arguments)).hexdigest()[:12]
        path = cache_folder() / "samples" / f"{torch.build.version}-{recipe}.json"
        if not path.exists():
            with Worker(torch.shared(RunSettings(timeout=_CAPTURE_SECONDS))) as patient:
                write_file(path, msgspec.json.encode(patient.run(job, object)))
        return msgspec.json.decode(path.read_bytes(), type=Samples)

    def variety(self, operator: str) -> list[Sample]:
        samples = []
        for schema in self.schemas[operator]:
            calls = msgspec.json.decode(self._samples.variety.get(schema.full_name, b"[]"), type=list[dict[str, Value]])
            samples += [Sample(schema, arguments) for arguments in calls]
        return samples

    def chosen_in_family(self, operator: str) -> list[Chosen]:
        family = guesses.family(self.schemas[operator][0])
        if family not in self._chosen:
            self._chosen[family] = Family(self.worker, self._samples.best).choose(self._families[family])
        return self._chosen[family]

    def chosen(self, operator: str) -> list[Chosen]:
        return [call for call in self.chosen_in_family(operator) if call.sample.schema.operator == operator]

    def case(self, operator: str) -> OperatorCase | None:
        """None if no call of it could be found."""
        invocations = [call.invocation for call in self.chosen(operator)]
        tolerance = invariants.tolerance(self.schemas[operator][0])
        return OperatorCase(case_name(operator), invocations, tolerance) if invocations else None

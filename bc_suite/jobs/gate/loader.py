"""Asking a real loader about witnesses: against torch's own operators, or copies in a scratch namespace."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec

from bc_suite import releases
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.read import CURRENT, LEGACY
from bc_suite.jobs.gate import scratch
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker
from bc_suite.schemas.schema import Schema, parse
from bc_suite.schemas.witnesses import Witness, format_version


class _Resolution(msgspec.Struct):
    error: str | None = None
    schemas: dict[str, list[str]] = {}


class _Resolve(Request[_Resolution], frozen=True):
    handler = "witnesses.resolve"
    answer = _Resolution

    path: str
    operator: str


@dataclass(frozen=True)
class Loaded:
    """The loader's answer on a witness: its reason for a rejection, or else the overload it chose, if it can say."""

    witness: Witness
    rejection: str | None = None
    overload: Schema | None = None


class Loader:
    """Loads witnesses of the given format version, or of the newest that its torch reads, against that torch."""

    def __init__(self, worker: Worker, wanted_version: int) -> None:
        build = worker.torch.build
        self.worker = worker
        self.format_version = min(wanted_version, format_version(build.version, build.operator_version))

    def archive(self, methods: list[Method]) -> bytes:
        container = LEGACY if releases.minor(self.worker.torch.build.version) < (1, 3) else CURRENT
        return craft(methods, container=container, format_version=self.format_version)

    def load(self, witnesses: list[Witness]) -> list[Loaded]:
        """Witnesses of one schema. They share an archive, and get one each only if that is rejected."""
        if not witnesses:
            return []
        schema = witnesses[0].schema
        methods = [self._method(witness, f"call{number}") for number, witness in enumerate(witnesses)]
        resolution = self._resolve(methods, f"{self._namespace(schema)}::{schema.name}")
        if resolution.error is None:
            chosen = [resolution.schemas.get(method.name, []) for method in methods]
            return [
                Loaded(witness, overload=self._overload(texts[0]) if len(texts) == 1 else None)
                for witness, texts in zip(witnesses, chosen, strict=True)
            ]
        if len(witnesses) == 1:
            return [Loaded(witnesses[0], rejection=self._reason(resolution.error, schema))]
        return [loaded for witness in witnesses for loaded in self.load([witness])]

    def refusal(self, schema: Schema) -> str | None:
        """Why this loader does not know a schema that it should."""
        return None

    def _resolve(self, methods: list[Method], operator: str) -> _Resolution:
        with self.worker.torch.scratch_file() as path:
            path.write_bytes(self.archive(methods))
            try:
                return self.worker.ask(_Resolve(str(path), operator))
            except WorkerDied as died:
                return _Resolution(error=str(died))

    def _namespace(self, schema: Schema) -> str:
        return schema.namespace

    def _method(self, witness: Witness, name: str) -> Method:
        return witness.method(self._namespace(witness.schema), name=name)

    def _overload(self, text: str) -> Schema:
        return parse(text)

    def _reason(self, error: str, schema: Schema) -> str:
        return messages.reason(error)


class ScratchLoader(Loader):
    """Its calls go to `schemas`, which it registers in order, in namespaces that start with `prefix`."""

    def __init__(self, worker: Worker, wanted_version: int, prefix: str, schemas: Iterable[Schema]) -> None:
        super().__init__(worker, wanted_version)
        self._prefix = prefix
        self._registered = {f"o{number}": schema for number, schema in enumerate(dict.fromkeys(schemas))}
        self._refusals: dict[Schema, str] = {}
        by_namespace: dict[str, dict[str, Schema]] = defaultdict(dict)
        for overload, schema in self._registered.items():
            by_namespace[self._namespace(schema)][overload] = schema
        for namespace, named in by_namespace.items():
            request = scratch.Register(
                namespace, [scratch.scratch_text(schema, name) for name, schema in named.items()]
            )
            answers = zip(named.values(), worker.ask(request), strict=True)
            self._refusals.update({schema: refusal for schema, refusal in answers if refusal})
            worker.on_restart.append(request)

    def refusal(self, schema: Schema) -> str | None:
        return messages.reason(self._refusals[schema])[:200] if schema in self._refusals else None

    def _namespace(self, schema: Schema) -> str:
        return f"{self._prefix}_{schema.namespace}"

    def _method(self, witness: Witness, name: str) -> Method:
        method = super()._method(witness, name)
        parameters = [(parameter, scratch.code_with_stand_ins(kind)) for parameter, kind in method.parameters]
        return replace(method, parameters=parameters, returns=scratch.code_with_stand_ins(method.returns or "None"))

    def _overload(self, text: str) -> Schema:
        return self._registered[text.partition("(")[0].partition(".")[2]]

    def _reason(self, error: str, schema: Schema) -> str:
        overloads = [overload for overload in self._registered.values() if overload.operator == schema.operator]
        error = scratch.without_stand_ins(error, [schema, *overloads])
        return messages.reason(error).replace(f"{self._prefix}_", "")

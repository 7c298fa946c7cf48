"""Asking a real loader about witnesses: against torch's own operators, or trial ones in a scratch namespace."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bc_suite import releases
from bc_suite.archive.craft import craft
from bc_suite.archive.read import CURRENT, LEGACY
from bc_suite.readers.workers import Worker
from bc_suite.schemas.requests import RegisterSchemas
from bc_suite.schemas.schema import Argument, Schema
from bc_suite.schemas.witnesses import Witness, concrete

SCRATCH_SINCE = (2, 0)


def _registrable(argument: Argument) -> Argument:
    """Without alias marks, which the loader ignores and a scratch namespace is strict about."""
    length = re.search(r"\[\d+\]", argument.written_type)
    kind = concrete(argument.type.replace("[]", length[0], 1) if length else argument.type)
    default = argument.written_default
    if default and argument.type.startswith("int") and not default.startswith("["):
        default = argument.default
    return Argument(argument.name, kind, default, argument.keyword)


def scratch_text(schema: Schema, overload: str) -> str:
    arguments = list(map(_registrable, schema.arguments))
    # A positional argument without a default can't follow one with; no archive could have omitted that one.
    for index in reversed(range(len(schema.positional) - 1)):
        if arguments[index + 1].written_default is None:
            arguments[index] = replace(arguments[index], written_default=None)
    returns = f"({', '.join(map(concrete, schema.return_types))})"
    return str(replace(schema, overload=overload, arguments=tuple(arguments), returns=returns)).partition("::")[2]


@dataclass
class Loader:
    """With a `namespace`, calls go to the schemas registered there; without, to torch's own."""

    worker: Worker
    format_version: int
    namespace: str | None = None
    refusals: dict[Schema, str] = field(default_factory=dict)
    _registered: dict[str, Schema] = field(default_factory=dict)

    def register(self, schemas: Iterable[Schema]) -> None:
        numbered = {f"o{number}": schema for number, schema in enumerate(schemas)}
        texts = [scratch_text(schema, overload) for overload, schema in numbered.items()]
        request = RegisterSchemas(str(self.namespace), texts)
        refusals = self.worker.ask(request)
        self.refusals = {
            schema: refusal for schema, refusal in zip(numbered.values(), refusals, strict=True) if refusal
        }
        self._registered = numbered
        self.worker.on_restart.append(request)

    def archive(self, witness: Witness, *, scratch: bool = True) -> bytes:
        container = LEGACY if releases.minor(self.worker.torch.build.version) < (1, 3) else CURRENT
        method = witness.method(self.namespace_for(witness) if scratch else witness.schema.namespace)
        return craft([method], container=container, format_version=self.format_version)

    def namespace_for(self, witness: Witness) -> str:
        return self.namespace or witness.schema.namespace

    def original(self, resolved: Schema) -> Schema:
        """The schema that a scratch one stands for."""
        return self._registered.get(resolved.overload, resolved) if self.namespace else resolved

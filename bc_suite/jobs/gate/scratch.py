"""Scratch namespaces, where any recent torch can try out schemas that it was not built with."""

import re
import zlib
from dataclasses import replace

from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker
from bc_suite.schemas.schema import CLASS_TYPE, Argument, Schema
from bc_suite.schemas.witnesses import concrete

SCRATCH_SINCE = (2, 0)


class Register(Request[list[str | None]], frozen=True):
    handler = "schemas.register"
    answer = list[str | None]

    namespace: str
    schemas: list[str]


class ParseSchemas(Request[list[str | None]], frozen=True):
    handler = "schemas.parse"
    answer = list[str | None]

    schemas: list[str]


class _Compatible(Request[bool], frozen=True):
    handler = "schemas.compatible"
    answer = bool

    old: str
    new: str


def _stand_in_items(name: str) -> str:
    """This torch may lack a custom class, so a type that nothing else uses stands for it, spelled from its hash."""
    return ", ".join("int" if bit == "1" else "str" for bit in f"{zlib.crc32(name.encode()):032b}")


def schema_with_stand_ins(text: str) -> str:
    return CLASS_TYPE.sub(lambda match: f"Future(({_stand_in_items(match[0])}))", text)


def code_with_stand_ins(text: str) -> str:
    return CLASS_TYPE.sub(lambda match: f"Future[Tuple[{_stand_in_items(match[0])}]]", text)


def without_stand_ins(message: str, schemas: list[Schema]) -> str:
    for match in CLASS_TYPE.finditer(" ".join(map(str, schemas))):
        message = message.replace(code_with_stand_ins(match[0]), match[0])
    return message


def _registrable(argument: Argument) -> Argument:
    """Without alias marks, which the loader ignores and a scratch namespace is strict about."""
    kind = argument.type.replace("[]", f"[{argument.length}]", 1) if argument.length else argument.type
    default = argument.written_default
    if default and argument.type.startswith("int") and not default.startswith("["):
        default = argument.default
    return Argument(argument.name, concrete(kind), default, argument.keyword)


def scratch_text(schema: Schema, overload: str) -> str:
    """The schema as a scratch namespace takes it."""
    arguments = list(map(_registrable, schema.arguments))
    # A positional argument without a default can't follow one with; no archive could have omitted that one.
    for index in reversed(range(len(schema.positional) - 1)):
        if arguments[index + 1].written_default is None:
            arguments[index] = replace(arguments[index], written_default=None)
    returns = f"({', '.join(map(concrete, schema.return_types))})"
    registrable = replace(schema, overload=overload, arguments=tuple(arguments), returns=returns)
    return schema_with_stand_ins(str(registrable).partition("::")[2])


def upstream_accepts(worker: Worker, old: Schema, new: Schema) -> bool:
    """What torch's `is_backward_compatible_with` says, on which PyTorch's own schema check rests."""
    texts = [re.sub(r"\bDimname\b", "str", schema_with_stand_ins(str(schema))) for schema in (old, new)]
    return worker.ask(_Compatible(*texts))


def fits(worker: Worker, value: str, parameter: str) -> bool:
    """Whether every value of the first type is one of the second, with no conversion."""
    if value == parameter:
        return True
    texts = [f"f({schema_with_stand_ins(concrete(kind))} x) -> ()" for kind in (value, parameter)]
    return worker.ask(_Compatible(*texts))

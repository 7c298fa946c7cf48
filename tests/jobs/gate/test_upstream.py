"""Real schemas, edited at random, against the predicate on which PyTorch's own check rests."""

import random
import re
from dataclasses import replace

import pytest

from bc_suite.readers.requests import Job
from bc_suite.schemas import difference
from bc_suite.schemas.schema import Argument, parse

UPSTREAM = """
import torch

def verdicts(pairs):
    answers = []
    for old, new in pairs:
        try:
            answers.append(torch._C.parse_schema(new).is_backward_compatible_with(torch._C.parse_schema(old)))
        except RuntimeError:
            answers.append(None)
        except IndexError:
            answers.append(False)
    return answers
"""
TYPES = ["Tensor", "int", "float", "bool", "str", "Scalar", "int[]", "int[2]", "Tensor[]", "Tensor?[]", "Device"]
TYPES += ["SymInt", "SymInt[]", "ScalarType", "Layout?", "Any", "Storage", "Generator?", "(int, int)", "t"]
DEFAULTS = ["None", "0", "1", "1.", "-1", "True", "False", "[]", "[1, 1]", None]
MARKS = ["", "(a)", "(a!)", "(z)", "(z!)", "(a -> *)"]
PROOFS = {"edit-harmless", "overload-replaced", "schema-upgraded"}


def edited_value(value, rng):
    kind = value.written_type
    return rng.choice(
        [
            replace(value, name=f"{value.name}x"),
            replace(value, written_type=rng.choice(TYPES)),
            replace(value, written_type=kind.removesuffix("?") if kind.endswith("?") else f"{kind}?"),
            replace(value, written_type=re.sub(r"\[\d*\]", rng.choice(["[]", "[3]"]), kind)),
            replace(value, written_type=re.sub(r"Tensor(\([^)]*\))?", f"Tensor{rng.choice(MARKS)}", kind)),
        ]
    )


def edited_list(values, rng, extra):
    values, at = list(values), rng.randrange(len(values) + 1)
    action = rng.choice(["insert", "drop", "swap", "edit", "edit", "edit"])
    if action == "insert" or at == len(values):
        values.insert(at, extra)
    elif action == "drop":
        del values[at]
    elif action == "swap":
        values[at], values[at - 1] = values[at - 1], values[at]
    else:
        values[at] = edited_value(values[at], rng)
    return values


def edited(schema, rng):
    part = rng.choice(["arguments"] * 5 + ["results"] * 2 + ["default", "star", "overload", "variadic"])
    arguments, star = list(schema.arguments), len(schema.positional)
    if part == "overload":
        return replace(schema, overload=f"{schema.overload}_renamed")
    if part == "variadic":
        return replace(schema, variadic=not schema.variadic)
    if part == "results":
        results = edited_list(schema.results, rng, Argument("", "Tensor"))
        return replace(schema, returns=f"({', '.join(str(result).strip() for result in results)})")
    if part == "arguments" or not arguments:
        arguments = edited_list(arguments, rng, Argument("extra", "int?", rng.choice(["None", None])))
    elif part == "default":
        at = rng.choice([at for at, argument in enumerate(arguments) if argument.default] or [len(arguments) - 1])
        arguments[at] = replace(arguments[at], written_default=rng.choice(DEFAULTS))
    else:
        star = rng.randrange(len(arguments) + 1)
    return replace(
        schema, arguments=tuple(replace(argument, keyword=at >= star) for at, argument in enumerate(arguments))
    )


def rejected_and_unexplained(seed, count, schemas, edit, worker, folder):
    """The edits that upstream rejects, and those of them on which the gate has neither an error nor a proof."""
    rng = random.Random(seed)
    overloads = difference.by_operator(map(parse, schemas))
    edits = {}
    for operator in rng.sample(sorted(overloads), count):
        old = rng.choice(overloads[operator])
        new = edited(edited(old, rng) if rng.random() < 0.2 else old, rng)
        if len(new.by_name) == len(new.arguments):
            edits[old] = new
    (folder / "upstream.py").write_text(UPSTREAM)
    pairs = [(str(old), str(new)) for old, new in edits.items()]
    verdicts = worker.run(Job(str(folder / "upstream.py"), "verdicts", {"pairs": pairs}), list[bool | None])
    parsed = {old: verdict for old, verdict in zip(edits, verdicts, strict=True) if verdict is not None}
    baseline = [schema for old in parsed for schema in overloads[old.operator]]
    candidate = [edits[schema] if schema in parsed else schema for schema in baseline]
    report = edit("\n".join(map(str, baseline)), "\n".join(map(str, candidate)))
    answered = {finding.operator for finding in report.findings if finding.severity == "error" or finding.id in PROOFS}
    rejected = [old for old, verdict in parsed.items() if not verdict]
    return rejected, [f"{old}\n{edits[old]}" for old in rejected if old.full_name not in answered]


@pytest.mark.parametrize("seed", [0])
@pytest.mark.slow
def test_the_gate_is_never_silent_where_upstream_says_incompatible(seed, own_schemas, edit, worker, tmp_path):
    rejected, unexplained = rejected_and_unexplained(seed, 400, own_schemas, edit, worker, tmp_path)
    assert len(rejected) > 200 and unexplained == []

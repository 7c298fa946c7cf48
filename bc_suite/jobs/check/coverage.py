"""Saying what a result rests on: the conditions that it holds under, and what was not compared."""

import ast

from bc_suite.archive.read import Archive
from bc_suite.golden.record import Golden
from bc_suite.steps.trial import Trial


def conditions(trial: Trial) -> list[str]:
    """Only those that a plain load and call would not have."""
    under, named = trial.conditions, []
    if under.device not in (None, "cpu"):
        named.append(f"device {under.device}")
    if under.eval:
        named.append("eval()")
    if under.engine_chosen:
        named.append(f"engine {under.engine}")
    if trial.comparison.tolerance:
        named += [f"{name.replace('_', '-')} {value:g}" for name, value in trial.comparison.tolerance.stated.items()]
    return named


def _uncalled(archive: Archive, golden: Golden) -> list[str]:
    """The module's methods that no example calls, itself or through another of them."""
    _, definition = archive.definitions.get(archive.root.type, (None, None))
    bodies = {node.name: node for node in definition.body if isinstance(node, ast.FunctionDef)} if definition else {}
    reached = {call.method for call in golden.calls}
    pending = [bodies[name] for name in reached if name in bodies]
    while pending:
        method = pending.pop()
        receiver = method.args.args[0].arg if method.args.args else None
        for node in ast.walk(method):
            is_own = isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == receiver
            if is_own and isinstance(node, ast.Attribute) and node.attr in bodies and node.attr not in reached:
                reached.add(node.attr)
                pending.append(bodies[node.attr])
    return [name for name in archive.root.methods if name not in reached and not name.startswith("__")]


def not_compared(archive: Archive, golden: Golden | None, compared: list[str]) -> list[str]:
    if golden is None or "outputs" not in compared:
        return ["outputs"]
    parts = [f"method {name}" for name in _uncalled(archive, golden)]
    if "graph" not in compared:
        parts.append("graph")
    if not all("grad" in example.modes for example in golden.examples):
        parts.append("runs with grad on")
    if not all("no_grad" in example.modes for example in golden.examples):
        parts.append("runs under no_grad")
    if not golden.has_gradients:
        parts.append("gradients")
    return parts

"""The public surface as plain data, in the form in which `released/` keeps it."""

import dataclasses
import inspect
import json
from importlib.metadata import entry_points
from pathlib import Path

import click

import bc_suite

HERE = Path(__file__).parent
RELEASES = ["8dcc579", "56835d3"]


def released(release, name):
    return json.loads((HERE / "released" / release / f"{name}.json").read_text())


def _commands(command, words):
    yield words, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{words} {name}")


def command_lines():
    """A line for each thing that can be typed. A flag that may be repeated has a line with it twice."""
    (script,) = entry_points(group="console_scripts", name="bc-suite")
    lines = []
    for words, command in _commands(script.load(), "bc-suite"):
        lines.append(words)
        for option in (parameter for parameter in command.params if isinstance(parameter, click.Option)):
            for flag in option.opts:
                if option.is_flag:
                    lines.append(f"{words} {flag}")
                    continue
                lines += [f"{words} {flag} {value}" for value in getattr(option.type, "choices", ["X"])]
                if option.multiple:
                    lines.append(f"{words} {flag} X {flag} X")
    return lines


def parameters(name):
    """How each parameter of a public name is passed, and its default if that is plain data."""
    described = {}
    for position, parameter in enumerate(inspect.signature(getattr(bc_suite, name)).parameters.values()):
        facts = {"required": parameter.default is parameter.empty}
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            facts["position"] = position
        if isinstance(parameter.default, str | int | float | tuple | None):
            facts["default"] = repr(parameter.default)
        described[parameter.name] = facts
    return described


def fields(name):
    kind = getattr(bc_suite, name)
    return [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []


def json_keys(value, path=""):
    """Each path of a report with the type of what it holds, as in `.results[].verdict: str`."""
    keys = {f"{path}: {type(value).__name__}"} if value is not None else set()
    if isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'RELEASE' if key[0].isdigit() else key}"
            keys |= {inner} | json_keys(item, inner)
    elif isinstance(value, list):
        for item in value:
            keys |= json_keys(item, f"{path}[]")
    return keys

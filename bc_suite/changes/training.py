"""Layers whose training mode is fixed in the code, as tracing before `eval()` leaves them, and turning it off."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite.archive.read import Archive
from bc_suite.findings import Finding, make
from bc_suite.model.analysis import Analysis, analyse
from bc_suite.script import edit
from bc_suite.script.source import Invocation, Source, keyword_argument

_LAYERS = ("dropout", "rrelu", "lstm", "gru", "rnn_", "batch_norm", "scaled_dot_product_attention")


@dataclass(frozen=True)
class _FixedLayer:
    """A call that `eval()` has no effect on. It would be as after `eval()` with `off` in place of its `switch`."""

    call: Invocation
    switch: ast.expr
    off: str
    is_random: bool


def finding(archive: Archive) -> Finding | None:
    """For the first that makes the model's results random."""
    for layer in _fixed_layers(archive):
        if layer.is_random:
            message = "its results are random: its code fixes dropout on, and eval() can't turn that off"
            return make("fixed-dropout", message, place=f"{layer.call.place}  {layer.call.text[:160]}")
    return None


def turned_off(archive: Archive) -> dict[str, Source]:
    """The code files that change, with every such layer as it is after `eval()`."""
    layers = list(_fixed_layers(archive))
    switches = {layer.switch: layer.off for layer in layers}
    edited = {}
    for source in dict.fromkeys(layer.call.source for layer in layers):
        text = edit.rewrite(source, lambda node, _: switches.get(node))
        edited[source.name] = Source(source.name, text, source.bare_methods)
    return edited


def _fixed_layers(archive: Archive) -> Iterator[_FixedLayer]:
    for call in archive.operators:
        is_layer = call.name.startswith("aten::") and any(part in call.name for part in _LAYERS)
        if is_layer and call.function and analyse(archive).constants_as_saved.root_may_run(call):
            layer = _fixed(call, analyse(archive))
            if layer:
                yield layer


def _fixed(call: Invocation, analysis: Analysis) -> _FixedLayer | None:
    given = _arguments(call, analysis)
    constants = analysis.constants_as_saved.of
    if "dropout_p" in given:
        rates = constants(given["dropout_p"])
        is_on = all(isinstance(rate, float) and rate > 0 for rate in rates)
        return _FixedLayer(call, given["dropout_p"], "0.", is_random=True) if rates and is_on else None
    switch = given.get("train") or given.get("training")
    if switch is None or constants(switch) != {True}:
        return None
    if "running_mean" in given:
        # Without running statistics, a batch norm takes the batch's in either mode.
        has_statistics = None not in constants(given["running_mean"])
        return _FixedLayer(call, switch, "False", is_random=False) if has_statistics else None
    rate = given.get("p") or given.get("dropout")
    if rate and constants(rate) == {0}:
        return None
    return _FixedLayer(call, switch, "False", is_random=True)


def _arguments(call: Invocation, analysis: Analysis) -> dict[str, ast.expr]:
    """By the names of their parameters."""
    given = {}
    for schema in analysis.overloads(call)[:1]:
        for position, parameter in enumerate(schema.arguments):
            is_positional = position < len(call.node.args)
            node = call.node.args[position] if is_positional else keyword_argument(call.node, parameter.name)
            if node:
                given[parameter.name] = node
    return given

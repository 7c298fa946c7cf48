"""Quantized layers from before 1.6, which declared their packed weights as tensors."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from bc_suite.archive.read import Archive
from bc_suite.changes.change import ArchiveChange, Edit, Sample
from bc_suite.changes.draft import Draft
from bc_suite.model.analysis import analyse
from bc_suite.script.flow import Flow, Slot, is_cast
from bc_suite.script.source import Member, Source, unmangled

_CLASSES = {
    "quantized::conv_prepack": "Conv2dPackedParamsBase",
    "quantized::conv2d_prepack": "Conv2dPackedParamsBase",
    "quantized::conv3d_prepack": "Conv3dPackedParamsBase",
    "quantized::linear_prepack": "LinearPackedParamsBase",
    "quantized::linear_prepack_fp16": "LinearPackedParamsBase",
}
# torch's loader knows these by name, and gives their `_packed_params` the right type itself.
_MENDED_BY_TORCH = {
    f"__torch__.torch.nn.{name}"
    for name in (
        "quantized.modules.linear.LinearPackedParams",
        "quantized.modules.linear.Linear",
        "quantized.dynamic.modules.linear.Linear",
        "quantized.modules.conv.Conv2d",
        "quantized.modules.conv.Conv3d",
        "intrinsic.quantized.modules.conv_relu.ConvReLU2d",
        "intrinsic.quantized.modules.conv_relu.ConvReLU3d",
    )
}


class _Mistyped(NamedTuple):
    """The word `Tensor` in a declaration, and the class that it should name."""

    source: Source
    word: ast.expr
    packed_class: str


def _holders(flow: Flow) -> dict[Slot, str]:
    """Everything that packed weights are put in, with their class."""
    pending: list[tuple[ast.expr, str]] = [
        (call.node, packed_class)
        for operator, packed_class in _CLASSES.items()
        for call in flow.program.calls.get(operator, ())
        # Recurrent layers are the change packed-lstm.
        if call.function and ".quantized.dynamic.modules.rnn." not in call.function.name
    ]
    holders: dict[Slot, str] = {}
    while pending:
        node, packed_class = pending.pop()
        taker = flow.takers.get(node)
        if isinstance(taker, Slot) and taker not in holders:
            holders[taker] = packed_class
            pending += [(reader, packed_class) for reader in taker.readers]
        elif isinstance(taker, ast.Call) and is_cast(taker):
            pending.append((taker, packed_class))
    return holders


def _annotations(flow: Flow) -> Iterator[tuple[Slot | None, Source, ast.expr | None]]:
    for source in flow.program.sources.values():
        for owner, definition in source.definitions.items():
            for statement in definition.body if isinstance(definition, ast.ClassDef) else ():
                match statement:
                    case ast.AnnAssign(ast.Name("_packed_params")) if unmangled(owner) in _MENDED_BY_TORCH:
                        continue
                    case ast.AnnAssign(ast.Name(name), annotation):
                        yield flow.attributes.get(Member(owner, name)), source, annotation
    for frame in flow.frames.values():
        function = frame.function
        yield frame.result, function.source, function.node.returns
        for parameter in function.node.args.args:
            yield frame.parameters[parameter.arg], function.source, parameter.annotation


def _mistyped(flow: Flow) -> Iterator[_Mistyped]:
    holders = _holders(flow)
    for slot, source, annotation in _annotations(flow):
        match annotation:
            case (ast.Name("Tensor") as word) | ast.Subscript(ast.Name("Optional"), ast.Name("Tensor") as word):
                if slot in holders:
                    yield _Mistyped(source, word, holders[slot])


def _repair(draft: Draft) -> None:
    declarations = list(_mistyped(draft.flow()))
    types = {mistyped.word: f"__torch__.torch.classes.quantized.{mistyped.packed_class}" for mistyped in declarations}
    for source in {mistyped.source for mistyped in declarations}:
        draft.rewrite(source, lambda node, _: types.get(node))


def _place(mistyped: _Mistyped) -> str:
    line = mistyped.source.text.split("\n")[mistyped.word.lineno - 1]
    return f"{mistyped.source.name}:{mistyped.word.lineno}  {line.strip()[:160]}"


def spot(archive: Archive) -> Iterator[Edit]:
    packing = {operator.source for operator in archive.operators if operator.name in _CLASSES}
    if all("PackedParamsBase" in source.text for source in packing):
        return
    if places := list(map(_place, _mistyped(analyse(archive).flow))):
        yield Edit(places, _repair)


CHANGE = ArchiveChange(
    id="packed-weights",
    effect="load",
    since="1.6",
    explanation="a quantized layer's packed weights are an object, where they used to be a tensor; torch allows for "
    "that only in the layers that it knows by name.",
    spot=spot,
    example=Sample("packed : Tensor", "packed : __torch__.torch.classes.quantized.LinearPackedParamsBase"),
    cases=("break-packed-weights",),
)

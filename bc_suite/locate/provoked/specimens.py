"""An archive's calls, each described by its text and by what its operands can be. Those that are alike count once."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from bc_suite.archive.elements import elements
from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.changes.call_repairs import CallRepairs
from bc_suite.locate import sites
from bc_suite.locate.lone import LoneCall, operand_name
from bc_suite.locate.provoked import bounds
from bc_suite.model.analysis import KnownInput, analyse
from bc_suite.model.branching import TORCHS_OWN
from bc_suite.releases import Minor
from bc_suite.schemas import overloads
from bc_suite.script import operators, types
from bc_suite.script.constants import VARIABLE, Constants, literal
from bc_suite.script.contents import Contents
from bc_suite.script.source import Invocation, called_name, dotted, without_in_place
from bc_suite.script.traits import Traits
from bc_suite.script.types import Type

_MADE_UP = (types.TENSOR, types.INT, types.FLOAT, types.BOOL, types.NUMBER, types.STR, Type("Device"))
# The others take packed weights, or are the user's own, and may do anything with what they are given.
_PLAIN_NAMESPACES = ("aten::", "prim::")
_TAKE_APART = ("__getitem__", "select", "slice", "list", "add", "get", "keys", "values", "items")
_JOIN_TEXT = ("add", "join")
_NEVER_NEGATIVE = ("running_var", "var", "std")
_CONTAINERS = ("List", "Dict", "Tuple")


@dataclass(frozen=True)
class Operand:
    """What the model can pass in one place of a call. `role` is the parameter's name in the operator's schema.

    A saved tensor has its `rank`, and a `number` if that is all that it holds.
    """

    type: Type
    role: str
    contents: Contents
    traits: Traits = Traits.NONE
    constants: Constants = frozenset({VARIABLE})
    rank: int | None = None
    number: float | None = None

    @property
    def is_tensor(self) -> bool:
        return self.type.may_hold_tensors


@dataclass(frozen=True)
class Specimen:
    """A call as it was written, and as it is once repaired, with the code of the repair's `helpers`.

    `literals` are the numbers in its text, and `unused` the positions of the results that the model never reads.
    One that `is_run` is made whenever its method is called. One that `is_torchs` lies in torch's own Python code.
    One that `takes_flat_input` picks among values that have ties only if the model's input is the same all over.
    """

    written: LoneCall
    repaired: LoneCall
    operands: tuple[Operand, ...]
    literals: tuple[float, ...]
    unused: frozenset[int]
    is_run: bool
    is_torchs: bool
    takes_flat_input: bool


@dataclass
class Collected:
    """The calls that each specimen stands for, and those whose operands can't be made up."""

    calls: dict[Specimen, list[Invocation]] = field(default_factory=lambda: defaultdict(list))
    passed_over: list[Invocation] = field(default_factory=list)


class _Describer:
    def __init__(self, archive: Archive, old: Minor, inputs: Collection[KnownInput], call_repairs: CallRepairs) -> None:
        self._archive = archive
        self._analysis = analyse(archive)
        self._traits = self._analysis.traits(old, inputs)
        self._old = old
        self._call_repairs = call_repairs

    def calls(self) -> Iterator[Invocation]:
        """Those that a method of the root module may make, and whose values may matter."""
        constants = self._analysis.constants_as_saved
        for call in self._archive.operators:
            if sites.computes(call) and constants.root_may_run(call) and not self._is_dull(call):
                yield call

    def _is_dull(self, call: Invocation) -> bool:
        """Whether it only steers the program, or the golden's run of it says all that made-up operands could."""
        name, flow = without_in_place(called_name(call.node)), self._analysis.flow
        given = [flow.type_of(node) for node in call.node.args]
        if name in operators.COMPARISONS:
            return not any(held.may_hold_tensors for held in given)
        if name in _TAKE_APART and given and given[0].name in _CONTAINERS:
            return True
        if name in _JOIN_TEXT and types.STR in given:
            return True
        if not self._analysis.constants_as_saved.must_run(call):
            return False
        has_weights = any(map(self._analysis.saved_tensor, call.node.args))
        return name in operators.VIEW or (name in operators.WEIGH and has_weights)

    def specimen(self, call: Invocation) -> Specimen | None:
        schemas = self._analysis.overloads(call) if call.name.startswith(_PLAIN_NAMESPACES) else []
        # A release that only stands in for the writer can't judge a repair that goes back to before it.
        if not schemas or self._call_repairs.undoes(call.node, self._old):
            return None
        if call.node in self._call_repairs.made_earlier:
            return None
        roles = {node: name for name, node in overloads.named_arguments(call.node, schemas[0]).items()}
        operands: list[Operand] = []
        texts = []
        for argument in sites.arguments(call.node):
            parts = list(sites.operands(call.source, [argument]))
            names = [self._named(part, roles.get(argument, ""), operands) for part in parts]
            texts.append(sites.joined(sites.around(call.source, argument, parts), names))
        if not all(map(_can_be_made_up, operands)):
            return None

        if self._has_ordered_bounds(roles):
            operands = list(map(_kept_in_order, operands))
        picks = called_name(call.node) in operators.GIVE_INDICES | operators.GIVE_VALUES_AND_INDICES
        takes_flat_input = picks and bool(operands) and Contents.TIES not in operands[0].contents
        if takes_flat_input:
            operands[0] = replace(operands[0], contents=operands[0].contents | Contents.TIES)
        written = LoneCall(
            operator=call.name,
            text=_call_text(call.node, texts),
            types=tuple(str(operand.type) for operand in operands),
            format_version=self._archive.format_version,
            in_function=not (call.function and call.function.is_method),
        )
        repaired = written.respelled(self._call_repairs.of(call.node, texts))
        return Specimen(
            written,
            repaired,
            tuple(operands),
            _literals(call.node),
            self._unused(call.node),
            is_run=self._analysis.constants_as_saved.must_run(call),
            is_torchs=call.source.name.startswith(TORCHS_OWN),
            takes_flat_input=takes_flat_input,
        )

    def _has_ordered_bounds(self, roles: dict[ast.expr, str]) -> bool:
        lower = [node for node, role in roles.items() if role in bounds.LOWER_ROLES]
        upper = [node for node, role in roles.items() if role in bounds.UPPER_ROLES]
        return bool(lower and upper) and bounds.are_in_order(self._analysis, lower[0], upper[0])

    def _named(self, node: ast.expr, role: str, operands: list[Operand]) -> str:
        """How the lone call spells the operand, which joins `operands` unless it can only be None."""
        if self._analysis.constants_as_saved.of(node) == {None}:
            return "None"
        operands.append(self._operand(node, role))
        return operand_name(len(operands) - 1)

    def _operand(self, node: ast.expr, role: str) -> Operand:
        analysis = self._analysis
        held = analysis.flow.type_of(node)
        contents = analysis.contents.of(node)
        if role in _NEVER_NEGATIVE:
            contents &= ~Contents.NEGATIVE
        if not held.may_hold_tensors:
            return Operand(held, role, contents, constants=analysis.constants_as_saved.of(node))
        traits = self._traits.of(node) & ~Traits.ORDER
        if analysis.uses.need_floats(analysis.flow.reads.get(node, node)):
            traits = (traits & ~Traits.WHOLE) | Traits.FLOAT
        saved = analysis.saved_tensor(node)
        if saved is None:
            return Operand(held, role, contents, traits)
        return Operand(held, role, contents, traits, rank=len(saved.shape), number=self._only_number(saved))

    def _only_number(self, tensor: StoredTensor) -> float | None:
        numbers = elements(self._archive.container, tensor) if set(tensor.shape) <= {1} else None
        return numbers[0] if numbers else None

    def _unused(self, node: ast.Call) -> frozenset[int]:
        flow = self._analysis.flow
        results = flow.type_of(node)
        if results.name != "Tuple":
            return frozenset()
        match flow.takers.get(node):
            case list() as slots:
                return frozenset(at for at, slot in enumerate(slots) if not slot.readers)
            case ast.Subscript(_, ast.Constant(int() as position)):
                return frozenset(range(len(results.items))) - {position % len(results.items)}
        return frozenset()


def _kept_in_order(operand: Operand) -> Operand:
    """A bound that is a number stays on its own side of zero."""
    if operand.role not in bounds.LOWER_ROLES + bounds.UPPER_ROLES or VARIABLE not in operand.constants:
        return operand
    size = 2 if operand.type.required == types.INT else 0.5
    return replace(operand, constants=frozenset({-size if operand.role in bounds.LOWER_ROLES else size}))


def _can_be_made_up(operand: Operand) -> bool:
    held = operand.type.required
    if held.name == "List":
        held = held.item().required
    # What becomes of an `out` of another shape than the result's has changed often, and no model passes one.
    return operand.role != "out" and held in _MADE_UP and operand.traits & Traits.DTYPE != Traits.QUANTIZED


def _call_text(node: ast.Call, arguments: list[str]) -> str:
    positional, named = arguments[: len(node.args)], arguments[len(node.args) :]
    keywords = [f"{keyword.arg}={text}" for keyword, text in zip(node.keywords, named, strict=True)]
    return f"{dotted(node.func)}({', '.join(positional + keywords)})"


def _literals(node: ast.Call) -> tuple[float, ...]:
    numbers: list[float] = []
    for value in map(literal, sites.arguments(node)):
        items = value if isinstance(value, tuple) else (value,)
        numbers += [item for item in items if isinstance(item, int | float) and not isinstance(item, bool)]
    return tuple(dict.fromkeys(numbers))


def collect(archive: Archive, old: Minor, inputs: Collection[KnownInput], call_repairs: CallRepairs) -> Collected:
    describer = _Describer(archive, old, inputs, call_repairs)
    collected = Collected()
    for call in describer.calls():
        specimen = describer.specimen(call)
        if specimen:
            collected.calls[specimen].append(call)
        else:
            collected.passed_over.append(call)
    return collected

"""Replacing some of a pickle's inert objects, wherever they lie in it."""

from collections.abc import Callable

from bc_suite.archive.objects import TYPE_TAG, Instance, Pairs, PickledCall


def replaced(root: object, replacement: Callable[[object], object]) -> object:
    """A copy in which each object is what `replacement` makes of it, innermost first. What was shared stays so."""
    done: dict[int, object] = {}

    def copy(value: object) -> object:
        match value:
            case list():
                return list(map(visit, value))
            case tuple():
                return tuple(map(visit, value))
            case Pairs(items):
                return Pairs([(visit(key), visit(item)) for key, item in items])
            case PickledCall(function, arguments):
                return PickledCall(function, tuple(map(visit, arguments)))
            case Instance(kind, state):
                return Instance(kind, visit(state))
        return value

    def visit(value: object) -> object:
        if id(value) not in done:
            done[id(value)] = replacement(copy(value))
        return done[id(value)]

    return visit(root)


def retagged(value: object, respell: Callable[[str], str]) -> object:
    """A list or dict that is stored with the text of its type, with that text respelled. Anything else is itself."""
    match value:
        case PickledCall(function, (container, str() as tag)) if function == TYPE_TAG:
            return PickledCall(function, (container, respell(tag)))
    return value

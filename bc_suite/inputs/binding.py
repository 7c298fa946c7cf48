"""Which parameter each array of a lone .npz file, or each named part of a request, is for."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

from bc_suite.findings import BcSuiteError
from bc_suite.script.types import UNKNOWN, Type

_RENAME = "Name each array after its parameter, or give each input by itself as FILE.npz:NAME."


class Wanted(NamedTuple):
    """One parameter of a method. A server's config may have another name for it, which it is `served_as`."""

    name: str
    type: Type = UNKNOWN
    default: ast.expr | None = None
    served_as: str | None = None


def bind(
    file: str, arrays: Mapping[str, object], parameters: list[Wanted], rename: str = _RENAME, *, is_ordered: bool = True
) -> list[object]:
    """The call's inputs in order. A parameter that is skipped on the way to a later one gets its default.

    `rename` is the next step for names that don't fit. If the file `is_ordered`, its order may stand in for them.
    """
    if is_ordered and _order_is_plain(list(arrays), parameters):
        return list(arrays.values())
    by_parameter = _by_parameter(file, arrays, parameters, rename)
    inputs = []
    for parameter in parameters:
        if parameter.name in by_parameter:
            inputs.append(by_parameter.pop(parameter.name))
        elif by_parameter or parameter.default is None:
            inputs.append(_default(file, parameter, rename))
    return inputs


def _places(parameters: list[Wanted]) -> dict[str, str]:
    names = [parameter.name for parameter in parameters]
    # numpy.savez calls an array that is given no name arr_0, arr_1 and so on.
    return {f"arr_{place}": name for place, name in enumerate(names)} | {name: name for name in names}


def _by_parameter(file: str, arrays: Mapping[str, object], parameters: list[Wanted], rename: str) -> dict[str, object]:
    places = _places(parameters)
    strangers = [key for key in arrays if key not in places]
    if strangers:
        raise BcSuiteError(f"{file} has an array {strangers[0]!r}, and no parameter has that name", next_step=rename)
    by_parameter = {}
    for key, array in arrays.items():
        if places[key] in by_parameter:
            raise BcSuiteError(f"{file} has two arrays for the parameter {places[key]!r}", next_step=rename)
        by_parameter[places[key]] = array
    return by_parameter


def _order_is_plain(keys: list[str], parameters: list[Wanted]) -> bool:
    """Whether arrays with other names, as a traced model's often are, can only be meant in the file's order."""
    names = [parameter.name for parameter in parameters]
    required = [parameter for parameter in parameters if parameter.default is None]
    if set(keys) <= _places(parameters).keys() or len(keys) not in (len(required), len(parameters)):
        return False
    return all(key == name or key not in names for key, name in zip(keys, names, strict=False))


def _default(file: str, parameter: Wanted, rename: str) -> object:
    if parameter.default is None:
        raise BcSuiteError(f"{file} has no array for the parameter {parameter.name!r}", next_step=rename)
    try:
        return ast.literal_eval(parameter.default)
    except ValueError:
        message = f"{file} skips the parameter {parameter.name!r}, whose default is no plain value"
        raise BcSuiteError(message, next_step="Add an array for it, or give each input by itself.") from None

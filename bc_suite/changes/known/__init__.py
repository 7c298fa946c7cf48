"""One module per known change. A module is found by being here, and defines `CHANGE`."""

import importlib
import pkgutil
from functools import cache

from bc_suite.changes.change import Change


@cache
def changes() -> list[Change]:
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    # Strides are mended last, on whatever the other repairs have made of a call.
    return sorted((module.CHANGE for module in modules), key=lambda change: (change.effect == "order", change.id))

"""One module per known change. A module is found by being here, and defines `CHANGE`."""

import importlib
import pkgutil
from functools import cache

from bc_suite.changes.change import Change


@cache
def changes() -> list[Change]:
    found = [importlib.import_module(f"{__name__}.{module.name}").CHANGE for module in pkgutil.iter_modules(__path__)]
    # Strides are mended last, on whatever the other repairs have made of a call.
    return sorted(found, key=lambda change: (change.effect == "order", change.id))

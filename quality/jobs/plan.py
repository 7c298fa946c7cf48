"""Builds the bare process's inputs beforehand, so that it does not pay for them."""

from __future__ import annotations

import pickle
from typing import Any

from bc_worker import values


def write(archives: list[Any], path: str) -> None:
    plan = [
        (name, [(call.get("method", "forward"), values.decode(call.get("inputs", []))) for call in calls])
        for name, calls in archives
    ]
    with open(path, "wb") as file:
        pickle.dump(plan, file)

"""Saving an archive again for the lite interpreter, which compiles its bytecode from its code."""

from __future__ import annotations

from . import build, replay, stage


def for_mobile(path: str, target: str) -> str | None:
    """torch's error, if it can't."""
    build.reset()
    stage.enter("save")
    try:
        build.load(path)._save_for_lite_interpreter(target)
    except Exception as error:
        return replay.message(error)
    return None

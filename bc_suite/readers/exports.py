"""Asking a worker to open a torch.export program or an ONNX model, which the loader "export" then replays."""

import msgspec

from bc_suite.readers.requests import Request


class ExportInput(msgspec.Struct, frozen=True):
    """One input of an export.

    It `is_fixed` if it holds a number, flag, text or None that was built in. A tensor has a `dtype` and a `rank`.
    """

    name: str
    is_keyword: bool = False
    is_fixed: bool = False
    dtype: str | None = None
    rank: int = 0


class Interface(msgspec.Struct, frozen=True):
    """What an export takes, the names of an ONNX model's `outputs`, and what runs it; or why it does not load."""

    runtime: str = ""
    inputs: list[ExportInput] = []
    outputs: list[str] = []
    error: str | None = None
    lacks_runtime: bool = False


class OpenExport(Request[Interface], frozen=True):
    handler = "exports.open_export"
    answer = Interface

    path: str
    is_onnx: bool

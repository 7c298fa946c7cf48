"""The calls of a replay as a worker is sent them: without their results, and with each distinct input only once."""

import msgspec

from bc_suite.golden.record import Action, Example, GradMode, RecordedCall, RequestFile
from bc_suite.golden.values import Value, map_tensors
from bc_suite.readers.bulk import BulkFile


class SentCall(msgspec.Struct, omit_defaults=True):
    """`inputs` are places in the request's table. A result that has one of the `checksums` comes back as that alone."""

    method: str
    inputs: list[int]
    metadata_only: bool = False
    checksums: list[int] = []
    on_cpu: list[int] | None = None
    request: RequestFile | None = None


class SentExample(msgspec.Struct):
    seed: int
    modes: list[GradMode]
    after_loading: list[Action]
    once: bool
    calls: list[SentCall]


class InputTable:
    """The inputs of one request. Their large tensors go in its bulk file."""

    def __init__(self, bulk_file: BulkFile) -> None:
        self._bulk_file = bulk_file
        self._places: dict[bytes, int] = {}

    def place_of(self, value: Value) -> int:
        encoded = msgspec.json.encode(map_tensors(value, self._bulk_file.sent))
        return self._places.setdefault(encoded, len(self._places))

    def encoded(self) -> list[msgspec.Raw]:
        return list(map(msgspec.Raw, self._places))


def sent(example: Example, inputs: InputTable, *, abridged: bool) -> SentExample:
    """If `abridged`, each call has the checksums of its recorded results' digests."""
    calls = []
    for call in example.calls:
        places = list(map(inputs.place_of, call.inputs))
        checksums = _checksums(call) if abridged else []
        calls.append(SentCall(call.method, places, call.metadata_only, checksums, call.on_cpu, call.request))
    return SentExample(example.seed, example.modes, example.after_loading, example.once, calls)


def _checksums(call: RecordedCall) -> list[int]:
    return [tensor.digest.crc for tensor in call.result_tensors if tensor.digest]

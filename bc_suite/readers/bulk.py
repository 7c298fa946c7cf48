"""The file in which a replay's large tensors travel to a worker and back; `worker/bulk.py` is the other end."""

from pathlib import Path

from msgspec.structs import replace

from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Tensor

# Of the distinct tensors that one replay gives, gradients included.
MOST_RESULT_BYTES = 4 << 30


class BulkFile:
    """The file is made only if there is something to put in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._starts: dict[int, int] = {}
        self._inputs: list[bytes] = []
        self._length = 0
        self._read: dict[tuple[int, int], bytes] = {}

    def sent(self, tensor: Tensor) -> Tensor:
        """The tensor with its place in the file instead of its data, which `write_inputs` then puts there."""
        if tensor.data is None:
            return tensor
        # By identity: calls that share an input share its bytes, which their golden keeps alive.
        if id(tensor.data) not in self._starts:
            self._starts[id(tensor.data)] = self._length
            self._length += len(tensor.data)
            self._inputs.append(tensor.data)
        return replace(tensor, drawn=None, data=None, stored_at=(self._starts[id(tensor.data)], len(tensor.data)))

    def write_inputs(self) -> None:
        if not self._inputs:
            return
        try:
            with self.path.open("wb") as file:
                file.writelines(self._inputs)
        except OSError as error:
            message = f"cannot write the inputs to {self.path.parent}: {error.strerror}"
            raise BcSuiteError(message, id="worker-error", next_step="Make room there, or set TMPDIR.") from None

    @property
    def has_results(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > self._length

    def fill(self, tensor: Tensor) -> None:
        """Gives a tensor from the worker its data."""
        place = tensor.stored_at
        if place is None:
            return
        if place not in self._read:
            start, length = place
            with self.path.open("rb") as file:
                file.seek(start)
                self._read[place] = file.read(length)
        tensor.data, tensor.stored_at = self._read[place], None


def too_much() -> BcSuiteError:
    message = f"the results are over the limit of {MOST_RESULT_BYTES >> 20:,} MiB"
    return BcSuiteError(message, id="limit-exceeded", next_step="Record smaller inputs, or fewer of them.")

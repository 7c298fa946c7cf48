"""Why a file can't be read, and the limits that bound the work of reading one."""

from bc_suite.findings import BcSuiteError

MAX_ENTRIES = 200_000
MAX_CODE_BYTES = 16 << 20
MAX_PICKLE_BYTES = 128 << 20
MAX_PICKLE_STEPS = 5_000_000
MAX_NESTING = 100
# All records together may expand to this size, or to this multiple of the file's if that is more.
MAX_EXPANDED_BYTES = 2 << 30
MAX_EXPANSION = 100


class Checkpoint(BcSuiteError):
    """A file that torch.save wrote. Its zip looks much like an archive's."""


class TorchExport(BcSuiteError):
    """A program that torch.export saved."""


class OnnxModel(BcSuiteError):
    """A file that starts as an ONNX model does."""


def damaged(cause: str, next_step: str = "Copy or download the file again.") -> BcSuiteError:
    return BcSuiteError(f"damaged archive: {cause}", id="damaged-archive", next_step=next_step)


def foreign(what: str, next_step: str | None = None, kind: type[BcSuiteError] = BcSuiteError) -> BcSuiteError:
    return kind(f"not a TorchScript archive: {what}", id="not-torchscript", next_step=next_step)


def over_limit(what: str, limit: int) -> BcSuiteError:
    return BcSuiteError(f"{what} is over the limit of {limit:,}", id="limit-exceeded")

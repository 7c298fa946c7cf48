"""The file beside a known-breaks file: what each release gives where a declared break keeps it from the golden."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from bc_suite import files, releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden import jsontext, versioned
from bc_suite.golden.record import Expected
from bc_suite.golden.values import tensors_in
from bc_suite.releases import Minor

FORMAT = 1
SUFFIX = ".results.json"
_Position = Annotated[int, msgspec.Meta(ge=0)]
_Release = Annotated[str, msgspec.Meta(pattern=r"^\d{1,6}\.\d{1,6}$")]


class _Struct(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    pass


class KnownCall(_Struct, kw_only=True):
    """One of a golden's calls, by its place there, with the results that take the place of the recorded ones.

    `backward_raises` has phrases of the error that now comes in place of its gradients.
    """

    method: str
    example: _Position = 0
    step: _Position = 0
    results: Annotated[list[Expected | None], msgspec.Meta(min_length=1)]
    no_grad_results: list[Expected | None] = []
    backward_raises: list[str] = []


class KnownRun(_Struct, kw_only=True):
    """One loader's run: the worker `dies`, or loading is `rejected` with one of these phrases, or some calls differ."""

    dies: bool = False
    rejected: list[str] = []
    calls: list[KnownCall] = []


# A loader that is left out gives what the golden says.
KnownResult = dict[Literal["source", "bytecode", "resaved"], KnownRun]


class _Shared(_Struct, kw_only=True):
    readers: list[_Release]
    gives: KnownResult


class _File(_Struct, kw_only=True):
    format: int
    archives: dict[str, list[_Shared]]


def path_beside(known_breaks: Path) -> Path:
    return known_breaks.with_name(known_breaks.name.removesuffix(".toml") + SUFFIX)


@dataclass
class KnownResults:
    """For each archive, the result under each release for which one was frozen."""

    path: Path
    archives: dict[str, dict[Minor, KnownResult]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "KnownResults":
        """Empty if there is no such file."""
        if not path.exists():
            return cls(path)
        try:
            return cls(path, _parsed(files.read_text(path)))
        except versioned.NewerFormat as newer:
            raise BcSuiteError(f"the known results {path} have {newer}", next_step="Upgrade bc-suite.") from None
        except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            step = "Restore it; or move it away, and freeze the results again."
            raise BcSuiteError(f"the known results {path} cannot be used: {error}", next_step=step) from None

    def save(self, mode: int = files.PUBLIC) -> None:
        archives = {name: _grouped(by_reader) for name, by_reader in sorted(self.archives.items()) if by_reader}
        document = msgspec.to_builtins(_File(format=FORMAT, archives=archives))
        files.write_file(self.path, jsontext.dumps(document) + "\n", mode)


def nearest(by_reader: dict[Minor, KnownResult], reader: Minor) -> list[Minor]:
    """The releases whose results `reader` may give: itself, or else the frozen one before it and the one after."""
    if reader in by_reader:
        return [reader]
    earlier = sorted(release for release in by_reader if release < reader)
    later = sorted(release for release in by_reader if release > reader)
    return earlier[-1:] + later[:1]


def _parsed(text: str) -> dict[str, dict[Minor, KnownResult]]:
    archives: dict[str, dict[Minor, KnownResult]] = {}
    for name, groups in versioned.decode(text, _File, FORMAT).archives.items():
        archives[name] = {}
        for group in groups:
            _validate(group.gives)
            archives[name].update(dict.fromkeys(map(releases.minor, group.readers), group.gives))
    return archives


def _validate(known: KnownResult) -> None:
    """Raises ValueError for a tensor whose elements don't fit it."""
    calls = [call for run in known.values() for call in run.calls]
    for call in calls:
        for result in filter(None, call.results + call.no_grad_results):
            for tensor in tensors_in(result.output, *result.mutated.values(), *result.gradients.values()):
                if tensor.has_elements:
                    tensor.array()


def _grouped(by_reader: dict[Minor, KnownResult]) -> list[_Shared]:
    """Each distinct result once."""
    groups: list[_Shared] = []
    for reader, known in sorted(by_reader.items()):
        for group in groups:
            if group.gives == known:
                group.readers.append(releases.show(reader))
                break
        else:
            groups.append(_Shared(readers=[releases.show(reader)], gives=known))
    return groups

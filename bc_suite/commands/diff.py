"""`diff`: what differs between two archives in code, calls, structure and weights."""

import ast
import difflib
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bc_suite.archive.code import Operator, unmangled
from bc_suite.archive.normalise import normalised
from bc_suite.archive.objects import Global, Storage, Tensor
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, Finding

# Larger records are compared by their hash alone.
_MOST_BYTES_COMPARED = 256 << 20


def _difference(id: str, message: str, place: str | None = None, detail: str | None = None) -> Finding:
    return Finding(id, "warning", message, place=place, detail=detail)


def _code(archive: Archive) -> dict[str, str]:
    """Each function's normal form. A module's methods go by its path, so that class names don't matter."""
    owners = defaultdict(list)
    for module in archive.root.walk():
        owners[module.code or module.type].append(module.path)
    found = defaultdict(set)
    for source in archive.sources.values():
        if source.tree is None:
            found[source.name].add(source.text)
        for name, node in source.definitions.items():
            is_class = isinstance(node, ast.ClassDef)
            for function in (each for each in (node.body if is_class else [node]) if isinstance(each, ast.FunctionDef)):
                try:
                    text = normalised(function, is_method=is_class or archive.legacy is not None)
                except RecursionError:
                    text = source.segment(function) + "\n"
                paths = [f"{path}.{function.name}".lstrip(".") for path in owners[name if is_class else source.name]]
                for key in paths or [unmangled(f"{name}.{function.name}" if is_class else name)]:
                    found[key].add(text)
    return {key: "".join(sorted(texts)) for key, texts in found.items()}


def _code_differences(left: Archive, right: Archive) -> Iterator[Finding]:
    before, after = _code(left), _code(right)
    places = defaultdict(list)
    for key in before | after:
        if before.get(key) != after.get(key):
            places[before.get(key, ""), after.get(key, "")].append(key)
    for (old, new), keys in places.items():
        lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2))[2:]
        place = ", ".join(keys[:3]) + (f" and {len(keys) - 3} more" if len(keys) > 3 else "")
        yield _difference(
            "code-differs", "changed" if old and new else "only in A" if old else "only in B", place, "\n".join(lines)
        )


def _keywords(operators: list[Operator]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for operator in operators:
        for keyword in operator.node.keywords:
            is_constant = not any(isinstance(n, ast.Name) and n.id != "torch" for n in ast.walk(keyword.value))
            found[operator.name].add(operator.source.segment(keyword) if is_constant else f"{keyword.arg}=...")
    return found


def _call_differences(left: Archive, right: Archive) -> Iterator[Finding]:
    counts = [Counter(operator.name for operator in archive.operators) for archive in (left, right)]
    keywords = [_keywords(archive.operators) for archive in (left, right)]
    for name in sorted(counts[0] | counts[1]):
        parts = [f"{counts[0][name]} in A, {counts[1][name]} in B"] * (counts[0][name] != counts[1][name])
        if counts[0][name] and counts[1][name]:
            parts += [f"- {text}" for text in sorted(keywords[0][name] - keywords[1][name])]
            parts += [f"+ {text}" for text in sorted(keywords[1][name] - keywords[0][name])]
        if parts:
            yield _difference("calls-differ", ", ".join(parts), name)


def _digest(archive: Archive, record: str) -> str:
    digest = hashlib.sha256()
    for chunk in archive.container.chunks(record):
        digest.update(chunk)
    return digest.hexdigest()


def _described(value: object) -> str:
    if isinstance(value, Tensor):
        return (
            f"{value} on {value.storage.device}, strides {list(value.strides)}"
            + ", requires grad" * value.requires_grad
        )
    return "a storage" if isinstance(value, Storage) else str(value) if isinstance(value, Global) else repr(value)


def _structure(archive: Archive, leaves: dict[str, object], *, types: bool) -> dict[str, str]:
    sharers: dict[str, str] = {}
    found = {"container": f"{archive.kind}, format version {archive.format_version}"}
    found |= {"mobile bytecode": "present"} if "bytecode.pkl" in archive.container else {}
    found |= {f"module {m.path or '(root)'}": unmangled(m.type) if types else "a module" for m in archive.root.walk()}
    for name, value in sorted(leaves.items()):
        first = sharers.setdefault(value.storage.record, name) if isinstance(value, Tensor) else name
        found[name] = _described(value) + (f", shares memory with {first}" if first != name else "")
    return found | {
        name: f"{archive.container.size(name):,} bytes, SHA-256 {_digest(archive, name)[:12]}"
        for name in archive.extra_files
    }


def _elements(archive: Archive, tensor: Tensor) -> "np.ndarray[tuple[int, ...], np.dtype[np.generic]]":
    kind, data = tensor.storage.dtype, archive.container.read(tensor.storage.record, _MOST_BYTES_COMPARED)
    dtype = np.dtype(kind.name if kind.name in np.sctypeDict else f"u{kind.size}")
    return np.ndarray(
        tensor.shape, dtype, data, tensor.offset * kind.size, [step * kind.size for step in tensor.strides]
    )


def _weights(left: Archive, old: Tensor, right: Archive, new: Tensor) -> str | None:
    if (old.shape, old.storage.dtype) != (new.shape, new.storage.dtype) or not (old.bytes_needed and new.bytes_needed):
        return None
    same_view = (old.offset, old.strides) == (new.offset, new.strides)
    if same_view and _digest(left, old.storage.record) == _digest(right, new.storage.record):
        return None
    sizes = (
        left.container.size(old.storage.record),
        right.container.size(new.storage.record),
        np.prod(old.shape, dtype=float),
    )
    if max(sizes) > _MOST_BYTES_COMPARED or "x" in old.storage.dtype.name[-2:]:
        return "the bytes differ"
    a, b = _elements(left, old), _elements(right, new)
    wrong = (a != b) & ((a == a) | (b == b))
    if not wrong.any():
        return None
    with np.errstate(all="ignore"):
        most = (
            f", by at most {np.abs(a[wrong].astype(complex) - b[wrong]).max():.3g}"
            if old.storage.dtype.name in np.sctypeDict
            else ""
        )
    return f"{int(wrong.sum()):,} of {wrong.size:,} values differ{most}"


def diff(first: Path, second: Path) -> list[Finding]:
    """Empty if the two are the same but for value names, debug records and zip order."""
    with ExitStack() as stack:
        archives = []
        for path in (first, second):
            try:
                archives.append(stack.enter_context(Archive.open(path)))
                archives[-1].verify()
            except BcSuiteError as error:
                raise BcSuiteError(f"{path}: {error}", id=error.id, next_step=error.next_step) from None
        left, right = archives
        found = [*_call_differences(left, right), *_code_differences(left, right)]
        leaves = dict(left.leaves()), dict(right.leaves())
        # A legacy module's only type is the name of the file that it was saved to.
        before, after = (
            _structure(archive, values, types=not (left.legacy or right.legacy))
            for archive, values in zip(archives, leaves, strict=True)
        )
        for key in (key for key in before | after if before.get(key) != after.get(key)):
            old, new = (side.get(key, "nothing")[:200] for side in (before, after))
            found.append(_difference("structure-differs", f"A has {old}; B has {new}", key))
        for name, value in leaves[0].items():
            other = leaves[1].get(name)
            if (
                isinstance(value, Tensor)
                and isinstance(other, Tensor)
                and (message := _weights(left, value, right, other))
            ):
                found.append(_difference("weights-differ", message, name))
        return found

"""Schema snapshots: a release's schemas, one a line, whole or as changes to another snapshot."""

import functools
import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bc_suite import releases
from bc_suite.files import read_text, write_file
from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus, bundled, is_corpus
from bc_suite.schemas.schema import Schema, parse

# Format 1 holds aten's operators alone.
FORMAT = 2
FOLDER = "schemas"
# Generated and JIT-only overloads. Without the mark, one deleted from the YAML would seem never to have been there.
UNDECLARED = "  # not in yaml"
# The share of its lines that a dump must have in common with a release, to be taken for one of its time.
_ALIKE = 0.8

_HEADER = re.compile(
    r"# bc-suite schemas (?P<format>\d{1,9}): torch (?P<release>\d+\.\d+[^\s,]*), "
    r"operator version (?P<operator_version>\d{1,9})(?:, as changes to (?P<base>[^\s/]+))?"
)
_RELEASE = re.compile(r"v?\d+\.\d+[\w.+]*")
_LINE = re.compile(r"^([+-] |)((\w+::\w+).*)", re.MULTILINE)
_BACKEND_METHOD = re.compile(r"(compile|execute|is_available|preprocess)\(Any self[,)]")
_METHOD = re.compile(r"(\w+)::(\w+)\.\w+\(__torch__\.torch\.classes\.\1\.\2 ")


def _operator_of(line: str) -> str:
    name = line.partition("(")[0].partition(".")[0].strip()
    return name if "::" in name else f"aten::{name}"


def is_aten_operator(line: str) -> bool:
    return line.startswith("aten::") and not _METHOD.match(line)


def is_backend_method(line: str) -> bool:
    """torch prints the methods of a delegate's back end with no class, so nothing says whose they are."""
    return bool(_BACKEND_METHOD.match(line))


@dataclass(frozen=True)
class Snapshot:
    """The schemas of one torch. `lines` maps each line to where it was read; a plain list has no `release`."""

    release: str | None
    operator_version: int
    lines: dict[str, str]

    def located(self, operators: Container[str] | None = None) -> dict[Schema, str]:
        """Each schema with its place. Parsing takes time, which naming the `operators` that matter saves."""
        places = {}
        for line, place in self.lines.items():
            if operators is not None and _operator_of(line) not in operators:
                continue
            try:
                places[parse(re.sub(r"\s+#[^\"']*$", "", line))] = place
            except ValueError as error:
                raise BcSuiteError(f"{place}: not a schema: {error}\n  {line[:200]}") from None
        return places

    def parsed(self, operators: Container[str] | None = None) -> list[Schema]:
        return list(self.located(operators))

    def namespaces(self) -> set[str]:
        return {_operator_of(line).partition("::")[0] for line in self.lines}

    def option_operators(self) -> set[str]:
        """The operators that may have an overload which takes TensorOptions."""
        return {_operator_of(line) for line in self.lines if " layout" in line}

    def options(self) -> list[Schema]:
        return [schema for schema in self.parsed(self.option_operators()) if schema.takes_options]

    def likely_release(self) -> str | None:
        """Its own; or for a dump, the bundled one that has most of its lines. That tells how calls were saved."""
        if self.release:
            return self.release
        own = set(filter(is_aten_operator, self.lines))
        likeness = {release: len(own & lines) / len(own | lines) for release, lines in _aten_lines()}
        nearest = max(reversed(likeness), key=likeness.__getitem__)
        return nearest if likeness[nearest] > _ALIKE else None

    def undeclared(self) -> set[str]:
        """The overloads that this release's native_functions.yaml does not declare; empty if it shipped none."""
        return {line.partition("(")[0] for line in self.lines if line.endswith(UNDECLARED)}


def stored(corpus: Path) -> list[str]:
    return sorted((path.stem for path in (corpus / FOLDER).glob("[0-9]*.txt")), key=releases.order)


def path_of(release: str, corpus: Path) -> Path:
    return corpus / FOLDER / f"{release}.txt"


def nearest_stored(release: str, corpus: Path) -> Snapshot | None:
    """The snapshot of that release, or of the last one before it."""
    older = [name for name in stored(corpus) if releases.order(name) <= releases.order(release)]
    return read(path_of(older[-1], corpus)) if older else None


def _base_lines(path: Path, header: re.Match[str], above: tuple[str, ...]) -> dict[str, str]:
    base = header["base"]
    if base in above:
        raise BcSuiteError(f"{path}:1: the snapshot is based on itself")
    beside = path.with_name(f"{base}.txt")
    lines = read(beside if beside.exists() else path_of(base, bundled()), (*above, base)).lines
    if int(header["format"]) == 1:
        # Its base may have gained other namespaces since, of which it says nothing.
        return {line: place for line, place in lines.items() if is_aten_operator(line)}
    return lines


def read(path: Path, _above: tuple[str, ...] = ()) -> Snapshot:
    text = read_text(path)
    header = _HEADER.match(text)
    if header and int(header["format"]) > FORMAT:
        message = f"{path} has format {header['format']}, newer than this bc-suite reads"
        raise BcSuiteError(message, next_step="Upgrade bc-suite.")
    base = header["base"] if header else None
    lines = _base_lines(path, header, _above) if header and base else {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if base and line.startswith("-"):
            if lines.pop(line[1:].strip(), None) is None:
                raise BcSuiteError(f"{path}:{number}: removes a schema that {base} does not have")
        elif line and not line.startswith("#") and not is_backend_method(line):
            lines[line.removeprefix("+").strip() if base else line] = f"{path}:{number}"
    if not lines:
        raise BcSuiteError(f"{path} holds no schemas")
    if not header:
        return Snapshot(None, 0, lines)
    return Snapshot(header["release"], int(header["operator_version"]), lines)


class _StoredFile(NamedTuple):
    """A bundled snapshot as it is stored: by operator, the lines that it adds to its base and removes."""

    release: str
    base: str | None
    added: dict[str, set[str]]
    removed: dict[str, set[str]]


@functools.cache
def _timeline() -> list[_StoredFile]:
    timeline = []
    for release in stored(bundled()):
        text = read_text(path_of(release, bundled()))
        header = _HEADER.match(text)
        file = _StoredFile(release, header["base"] if header else None, defaultdict(set), defaultdict(set))
        for sign, line, operator in _LINE.findall(text):
            lines = file.removed if sign == "- " else file.added
            lines[operator].add(line.removesuffix(UNDECLARED))
        timeline.append(file)
    return timeline


@functools.cache
def _aten_lines() -> list[tuple[str, set[str]]]:
    """Each bundled release, oldest first, with the schemas of its aten operators."""
    lines_of: dict[str, set[str]] = {}
    for file in _timeline():
        kept = lines_of[file.base] - set().union(*file.removed.values()) if file.base else set()
        lines_of[file.release] = kept | set(filter(is_aten_operator, set().union(*file.added.values())))
    return list(lines_of.items())


@functools.cache
def through_time(operator: str) -> dict[Schema, list[str]]:
    """Each schema that the operator has had, with the bundled releases that had it."""
    lines_of: dict[str | None, set[str]] = {None: set()}
    having = defaultdict(list)
    for file in _timeline():
        kept = lines_of[file.base] - file.removed.get(operator, set())
        lines_of[file.release] = kept | file.added.get(operator, set())
        for line in sorted(lines_of[file.release]):
            having[line].append(file.release)
    return {parse(line): its_releases for line, its_releases in having.items()}


def releases_with(schema: Schema) -> list[str]:
    """The bundled releases that had an overload of its name; one that had two is listed twice."""
    having = []
    for old, its_releases in through_time(schema.operator).items():
        if old.overload == schema.overload:
            having += its_releases
    return having


@functools.cache
def namespaces() -> set[str]:
    """Those that any bundled release has had."""
    return {operator.partition("::")[0] for file in _timeline() for operator in file.added}


def is_from_library(schema: Schema) -> bool:
    """Whether its namespace is one that no release of torch has had."""
    return schema.namespace not in namespaces()


def _of_release(release: str, corpus: Corpus) -> Snapshot:
    for folder in (corpus.folder, bundled()):
        # Patch releases change no schema, so any of a minor release will do.
        near = [name for name in stored(folder) if releases.minor(name) == releases.minor(release)]
        if near:
            return read(path_of(release if release in near else near[-1], folder))
    step = f"Choose from {releases.spans(stored(bundled()))}."
    raise BcSuiteError(f"there is no schema snapshot of torch {release}", next_step=step)


def baseline(choice: str | None, corpus: Corpus) -> Snapshot:
    """The snapshot that `--baseline` names: a file, a release, or by default the corpus's own baseline."""
    if not choice:
        own = corpus.index.baseline
        return read(corpus.folder / FOLDER / own) if own.endswith(".txt") else _of_release(own, corpus)
    if Path(choice).exists() or choice.endswith(".txt") or not _RELEASE.fullmatch(choice):
        return read(Path(choice))
    return _of_release(choice.removeprefix("v"), corpus)


def is_replaceable_file(path: Path) -> bool:
    """Whether it is a snapshot that bc-suite wrote, other than a corpus's, on which others there may be based."""
    folder = path.resolve().parent
    if not path.is_file() or (folder.name == FOLDER and is_corpus(folder.parent)):
        return False
    with path.open("rb") as file:
        return _HEADER.match(file.readline(1000).decode(errors="replace")) is not None


def require_replaceable(path: Path) -> None:
    if path.exists() and not is_replaceable_file(path):
        message = f"{path} exists, and is not a snapshot of your own that may be replaced"
        raise BcSuiteError(message, next_step="Choose another name.")


def write(path: Path, snapshot: Snapshot, base: Snapshot | None = None) -> None:
    """As changes to `base` where that is under half the size: neighbouring releases share nearly every line."""
    header = f"# bc-suite schemas {FORMAT}: torch {snapshot.release}, operator version {snapshot.operator_version}"
    lines = sorted(snapshot.lines)
    if base:
        changed = sorted(snapshot.lines.keys() ^ base.lines.keys())
        if 2 * len(changed) < len(lines):
            header += f", as changes to {base.release}"
            lines = [("+ " if line in snapshot.lines else "- ") + line for line in changed]
    write_file(path, "\n".join([header, *lines]) + "\n")

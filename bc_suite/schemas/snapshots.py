"""Schema snapshots: a release's aten schemas, one a line, whole or as changes to another snapshot."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bc_suite import releases
from bc_suite.files import read_text, write_file
from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus, bundled
from bc_suite.schemas.schema import Schema, parse

FORMAT = 1
FOLDER = "schemas"
_HEADER = re.compile(
    r"# bc-suite schemas (\d{1,9}): torch (\d+\.\d+[^\s,]*), operator version (\d{1,9})(?:, as changes to ([^\s/]+))?"
)
_LINE = re.compile(r"^([+-] |)((\w+::\w+).*)", re.MULTILINE)
# Generated and JIT-only overloads. Without the mark, one deleted from the YAML would seem never to have been there.
UNDECLARED = "  # not in yaml"


@dataclass(frozen=True)
class Snapshot:
    """`lines` maps each line to where it was read. `release` is None for a file that names none."""

    release: str | None
    operator_version: int
    lines: dict[str, str]

    def located(self, *, options_only: bool = False) -> dict[Schema, str]:
        """With `options_only`, only the overloads of operators that can take TensorOptions are parsed."""
        lines = list(self.lines)
        if options_only:
            names = {line.partition("(")[0].partition(".")[0] for line in lines if " layout" in line}
            lines = [line for line in lines if line.partition("(")[0].partition(".")[0] in names]
        found = {}
        for line in lines:
            try:
                found[parse(re.sub(r"\s+#[^\"']*$", "", line))] = self.lines[line]
            except ValueError as error:
                raise BcSuiteError(f"{self.lines[line]}: not a schema: {error}\n  {line[:200]}") from None
        return found

    def parsed(self) -> list[Schema]:
        return list(self.located())

    def options(self) -> list[Schema]:
        return [schema for schema in self.located(options_only=True) if schema.takes_options]

    def undeclared(self) -> set[str]:
        """The overloads that this release's native_functions.yaml does not declare; empty if it shipped none."""
        return {line.partition("(")[0] for line in self.lines if line.endswith(UNDECLARED)}


def stored(corpus: Path) -> list[str]:
    return sorted((path.stem for path in (corpus / FOLDER).glob("[0-9]*.txt")), key=releases.order)


def path_of(release: str, corpus: Path) -> Path:
    return corpus / FOLDER / f"{release}.txt"


def read(path: Path, _above: tuple[str, ...] = ()) -> Snapshot:
    text = read_text(path)
    header = _HEADER.match(text)
    if header and int(header[1]) > FORMAT:
        raise BcSuiteError(
            f"{path} has format {header[1]}, newer than this bc-suite reads", next_step="Upgrade bc-suite."
        )
    lines: dict[str, str] = {}
    if base := header[4] if header else None:
        if base in _above:
            raise BcSuiteError(f"{path}:1: the snapshot is based on itself")
        beside = path.with_name(f"{base}.txt")
        lines = read(beside if beside.exists() else path_of(base, bundled()), (*_above, base)).lines
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if base and line.startswith("-"):
            if lines.pop(line[1:].strip(), None) is None:
                raise BcSuiteError(f"{path}:{number}: removes a schema that {base} does not have")
        elif line and not line.startswith("#"):
            lines[line.removeprefix("+").strip() if base else line] = f"{path}:{number}"
    if not lines:
        raise BcSuiteError(f"{path} holds no schemas")
    return Snapshot(header[2], int(header[3]), lines) if header else Snapshot(None, 0, lines)


@functools.cache
def _timeline() -> list[tuple[str, str | None, dict[str, list[tuple[str, str]]]]]:
    """Per bundled release: its name, its base, and by operator the sign and text of each line."""
    found = []
    for release in stored(bundled()):
        text, lines = read_text(path_of(release, bundled())), defaultdict(list)
        for sign, line, operator in _LINE.findall(text):
            lines[operator].append((sign, line.removesuffix(UNDECLARED)))
        found.append((release, header[4] if (header := _HEADER.match(text)) else None, dict(lines)))
    return found


@functools.cache
def through_time(operator: str) -> dict[Schema, list[str]]:
    """Each schema that the operator has had, with the bundled releases that had it."""
    having: dict[str | None, set[str]] = {None: set()}
    found = defaultdict(list)
    for release, base, lines in _timeline():
        own = lines.get(operator, [])
        kept = having.get(base, set()) - {line for sign, line in own if sign == "- "}
        having[release] = kept | {line for sign, line in own if sign != "- "}
        for line in having[release]:
            found[line].append(release)
    return {parse(line): each for line, each in found.items()}


def baseline(choice: str | None, corpus: Corpus) -> Snapshot:
    """The snapshot that `--baseline` names: a file, a release, or by default the corpus's own baseline."""
    if choice and (Path(choice).exists() or not re.match(r"v?\d+\.\d+[\w.+]*$", choice) or choice.endswith(".txt")):
        return read(Path(choice))
    choice = (choice or corpus.index.baseline).removeprefix("v")
    for folder in (corpus.folder, bundled()):
        # Patch releases change no schema, so any of a minor release will do.
        near = [each for each in stored(folder) if releases.minor(each) == releases.minor(choice)]
        if near:
            return read(path_of(choice if choice in near else near[-1], folder))
    raise BcSuiteError(
        f"there is no schema snapshot of torch {choice}", next_step=f"Choose from {releases.spans(stored(bundled()))}."
    )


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

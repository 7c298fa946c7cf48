"""`locate`: naming the calls of an archive that changed since the release that recorded its golden."""

import hashlib
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from bc_suite import locate as locating
from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.files import StrPath, write_files
from bc_suite.findings import BcSuiteError, Finding, Verdict, exit_code
from bc_suite.golden import store
from bc_suite.golden.record import Golden, Tolerance
from bc_suite.readers.reader import Reader, loader_note
from bc_suite.readers.settings import RunSettings


@dataclass(frozen=True, kw_only=True)
class LocateOptions:
    """The old torch is that of `from_python`, or else the golden's release, and gets only the `from_` extensions."""

    from_python: StrPath | None = None
    from_imports: tuple[StrPath, ...] = ()
    from_libraries: tuple[StrPath, ...] = ()
    tolerance: Tolerance | None = None


@dataclass(frozen=True)
class LocateReport:
    """`calls` were made under both `old_torch` and `torch`, and `rounded` of them differ only by rounding."""

    archive: str
    old_torch: str
    torch: str
    verdict: Verdict
    calls: int
    rounded: int
    findings: list[Finding]

    @property
    def changed(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.id == "call-changed"]

    @property
    def exit_code(self) -> int:
        return exit_code([self.verdict])


def _golden(path: Path) -> Golden:
    if not store.golden_path(path).exists():
        step = f"bc-suite record {shlex.quote(str(path))} --auto --torch RELEASE, with the release that you trust"
        raise BcSuiteError(f"{path} has no golden, so there are no calls to follow", next_step=step)
    return store.load_for(path, store.sha256(path))


def _old_settings(new: RunSettings, golden: Golden, options: LocateOptions) -> RunSettings:
    return replace(
        new,
        torch=None if options.from_python else releases.release_of(golden.torch),
        python=options.from_python,
        imports=options.from_imports,
        load_libraries=options.from_libraries,
    )


def locate(reader: Reader, path: Path, options: LocateOptions) -> LocateReport:
    with Archive.open(path) as archive:
        archive.verify()
        golden = _golden(path)
        # Before a release is installed in vain.
        doubt = None if options.from_python else locating.obstacle(golden, golden.torch)
        if doubt:
            location = locating.Location(releases.release_of(golden.torch), reader.build.release, doubts=[doubt])
        else:
            with Reader(_old_settings(reader.settings, golden, options), reader.progress) as old:
                location = locating.locate(
                    archive,
                    path,
                    golden,
                    old.torch,
                    reader.torch,
                    tolerance=options.tolerance,
                    progress=reader.progress,
                )
    findings = locating.findings(location) + loader_note(reader.build)
    return LocateReport(
        str(path), location.old, location.new, location.verdict, location.compared, location.rounded, findings
    )


def write_repros(report: LocateReport, folder: Path) -> list[Path]:
    """Each is named by its content, so that no other file is replaced."""
    scripts = {}
    for finding in report.changed:
        if finding.repro and finding.operator:
            name = re.sub(r"\W", "", finding.operator.partition("::")[2], flags=re.ASCII)[:100]
            digest = hashlib.sha256(finding.repro.encode()).hexdigest()[:8]
            scripts[folder / f"repro_{name}_{digest}.py"] = finding.repro
    write_files(scripts)
    return list(scripts)

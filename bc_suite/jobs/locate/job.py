"""The `locate` command: choosing the old torch, and handing over the scripts that show each change."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from bc_suite import locate as locating
from bc_suite import releases
from bc_suite.files import StrPath, mode_for, sha256, write_files
from bc_suite.findings import BcSuiteError, Finding, Verdict, exit_code
from bc_suite.golden import store
from bc_suite.golden.record import Golden, Tolerance
from bc_suite.readers.reader import Reader, loader_note
from bc_suite.readers.settings import RunSettings
from bc_suite.steps.model_file import ModelFile, open_model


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


def _golden(model: ModelFile) -> Golden:
    golden = model.own_golden()
    if golden is None:
        command = f"bc-suite record {shlex.quote(str(model.path))} --auto --torch RELEASE"
        step = f"{command}, with the release that you trust"
        raise BcSuiteError(f"{model.path} has no golden, so there are no calls to follow", next_step=step)
    return golden


def _old_settings(new: RunSettings, golden: Golden, options: LocateOptions) -> RunSettings:
    return replace(
        new,
        torch=None if options.from_python else releases.release_of(golden.torch),
        python=options.from_python,
        imports=options.from_imports,
        load_libraries=options.from_libraries,
    )


def locate(reader: Reader, path: Path, options: LocateOptions) -> LocateReport:
    with open_model(path) as model:
        golden = _golden(model)
        # Before a release is installed in vain.
        doubt = None if options.from_python else locating.obstacle(golden, golden.torch)
        if doubt:
            location = locating.Location(releases.release_of(golden.torch), reader.build.release, doubts=[doubt])
        else:
            with Reader(_old_settings(reader.settings, golden, options), reader.progress) as old:
                location = locating.locate(
                    model.archive,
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
    """Each is named by its content, so one that is there already is left as the user has it."""
    scripts = {}
    for finding in report.changed:
        if finding.repro and finding.operator:
            name = re.sub(r"\W", "", finding.operator.partition("::")[2], flags=re.ASCII)[:100]
            digest = sha256(finding.repro)[:8]
            scripts[folder / f"repro_{name}_{digest}.py"] = finding.repro
    archive = Path(report.archive)
    missing = {path: script for path, script in scripts.items() if not os.path.lexists(path)}
    write_files(missing, mode_for([archive, *store.companions(archive)]))
    return list(scripts)

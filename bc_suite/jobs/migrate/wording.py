"""Summing up a model's findings for its row: a cause, a next step, conditions and caveats."""

import re
from dataclasses import replace

from bc_suite import releases
from bc_suite.compare.closeness import SINGLE
from bc_suite.findings import Finding, errors
from bc_suite.jobs.check import Result
from bc_suite.jobs.migrate.entry import as_toml
from bc_suite.jobs.migrate.model import Model
from bc_suite.jobs.migrate.trusted import Age
from bc_suite.jobs.upgrade import UpgradeReport
from bc_suite.readers.lacks import Lack

# These are about the steps of a migration, not about the model.
_BOOKKEEPING = ("graph-accepted", "graph-not-compared", "no-golden", "private-loader")
_DRIFT = ("output-values", "gradient-values")
_REMEDIES = {
    "missing-device": "add to_cpu = true; or run this on a machine with that device.",
    "missing-operator": 'add imports = ["ops.py"], or load_libraries = ["ops.so"] with trusted_libraries.',
    "result-varies": "add rtol and atol, if that much drift is acceptable.",
}
_MOST_NAMED = 4
RAISE_TIMEOUT = "If it is only slow, raise --timeout."


def remedy(model: Model, id: str) -> str | None:
    return model.in_manifest(_REMEDIES[id]) if id in _REMEDIES else None


def for_lack(model: Model, lack: Lack) -> str | None:
    """The releases that bc-suite installs have torch alone, so another package's operators need the user's own."""
    if package := re.search(r"\b(torchvision|torchaudio|torchtext)(::|\.)", lack.message):
        interpreters = "then name interpreters that have it, with --from-python and --python."
        return model.in_manifest(f'add imports = ["{package[1]}"]; {interpreters}')
    return remedy(model, lack.id)


def worth_showing(findings: list[Finding]) -> list[Finding]:
    """Each once. Advice to run another command is left out, as the migration has followed it."""
    shown = [finding for finding in findings if finding.id not in _BOOKKEEPING]
    return list(dict.fromkeys(replace(each, next_step=_own_step(each)) for each in shown))


def _own_step(finding: Finding) -> str | None:
    step = finding.next_step
    return None if step is None or "bc-suite " in step or " --" in step else step


def _summary(finding: Finding) -> str:
    first_line = finding.message.partition("\n")[0]
    return f"{finding.id}: {first_line}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def unchecked(model: Model, findings: list[Finding]) -> tuple[str, str | None]:
    """The cause and the next step for a model that the target could not check."""
    if not errors(findings):
        return "its outputs were not compared", model.in_manifest("give inputs.")
    first = errors(findings)[0]
    return _summary(first), remedy(model, first.id) or first.next_step


def blocked(model: Model, findings: list[Finding], unrepaired: list[Finding]) -> tuple[str, str]:
    """The cause and the next step for a model that no repair makes match. `unrepaired` are the original's findings."""
    failures = errors(findings) or findings
    first = failures[0]
    if first.id == "hang":
        return _summary(first), RAISE_TIMEOUT
    step = _own_step(first) or "No repair is known: export it again from its source, or keep its old torch."
    if {finding.id for finding in failures} <= set(_DRIFT):
        advice = next((each.next_step or "" for each in unrepaired if each.message == first.message), "")
        enough = re.search(r"--rtol (\S+) --atol (\S+)", advice)
        keys = f"rtol = {enough[1]} and atol = {enough[2]}" if enough else "rtol and atol, or min_cosine"
        step = model.in_manifest(f"add {keys}, if that much difference is acceptable.")
    return _summary(first), step


def repaired(repairs: list[Finding], symptoms: list[Finding]) -> str:
    """The repairs' ids. Those that checking the original pointed at come first."""
    named = {finding.id for finding in symptoms}
    return _listed(sorted(dict.fromkeys(repair.id for repair in repairs), key=lambda id: id not in named))


def conditions(result: Result) -> list[str]:
    """A tolerance tighter than the usual one asks nothing of the user."""
    named = [
        condition
        for condition in result.conditions
        if not ((atol := re.fullmatch(r"atol (\S+)", condition)) and float(atol[1]) < SINGLE.atol)
    ]
    if any(finding.id == "fixed-device" for finding in result.findings):
        named.append('map_location="cpu" where there is no GPU')
    return named


def changes_met(findings: list[Finding], age: Age) -> list[str]:
    return list(dict.fromkeys(each.id for each in findings if each.id in age.changes and each.severity != "note"))


def _not_run(result: Result) -> list[str]:
    methods = [part.removeprefix("method ") for part in result.not_compared if part.startswith("method ")]
    return [name for name in methods if not name.startswith("_")]


def left_open(result: Result, report: UpgradeReport | None, age: Age) -> list[str]:
    caveats = [f"not run: {_listed(methods)}"] if (methods := _not_run(result)) else []
    caveats += [f"no {part} were recorded" for part in result.not_compared if part.startswith("runs ")]
    if met := changes_met(result.findings, age):
        caveats.append(f"other inputs may meet {_listed(met)}")
    if report and any(finding.id == "bytecode-dropped" for finding in report.findings):
        caveats.append("its mobile bytecode was dropped")
    return caveats


def to_close(model: Model, result: Result, age: Age) -> str | None:
    """The next step for a model that matches, if something is left open."""
    if methods := _not_run(result):
        return model.in_manifest(f"add to examples: {{ method = {as_toml(methods[0])}, inputs = [...] }}")
    if changes_met(result.findings, age):
        return model.in_manifest("add real inputs, and set release to the one in production.")
    return None


def on_release(age: Age, release: str, repairs: list[Finding]) -> list[str]:
    """Doubts about a trusted release that was chosen from the file alone."""
    caveats = []
    if not age.could_have_written(release):
        caveats.append(f"torch {release} is later than its writer")
    if changed := age.changed_by(release):
        caveats.append(f"torch {release} may already have changed it ({_listed(changed)})")
    if unsure := {each.id for each in repairs if age.may_postdate(each.id) and each.id not in changed}:
        since = releases.show(min(age.changes[id] for id in unsure))
        caveats.append(f"if production runs {since} or later, say so with --from ({_listed(sorted(unsure))})")
    return caveats

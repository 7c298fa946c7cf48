"""The table of calls that archives spell with and without a field."""

from collections import defaultdict
from collections.abc import Iterator

from bc_suite.golden.corpus import CRAFTED
from bc_suite.jobs.check import Gap, Result
from bc_suite.report.terminal import Line
from bc_suite.report.text import table

_AGREEING = ("pass", "known-break")


def twin_table(results: list[Result]) -> Iterator[Line]:
    """A row for each call that real releases wrote with and without a field, and a column for each spelling."""
    groups = _groups(results)
    spellings = sorted({member.spells for members in groups for member in members if member.spells})
    if not groups:
        return
    rows = [["without", *spellings, "crafted twins"]]
    for members in groups:
        cells = [_cell(members, spelling) for spelling in [None, *spellings]]
        rows.append([*cells, _agreement(members)])
    yield [("Archives with and without the field, compared in graph and outputs", "bold")]
    yield from table(rows)
    yield ""


def _is_crafted(archive: str) -> bool:
    return archive.startswith(f"{CRAFTED}/")


def _groups(results: list[Result]) -> list[list[Result]]:
    """The twins of each crafted archive, where a real release wrote one with the field."""
    by_anchor: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.twin and _is_crafted(result.twin) and "twin" in result.compared:
            by_anchor[result.twin].append(result)
    groups = []
    for members in by_anchor.values():
        if any(member.spells and not _is_crafted(member.archive) for member in members):
            groups.append(members)
    return groups


def _cell(members: list[Result], spelling: str | None) -> str:
    """One archive stands for a spelling: one that is in trouble, or else a real one."""
    spelled = [member for member in members if member.spells == spelling]
    if not spelled:
        return ""
    shown = min(spelled, key=_precedence)
    return f"{shown.archive} {_fate(shown)}"


def _precedence(result: Result) -> tuple[bool, bool, int]:
    return result.verdict in _AGREEING, _is_crafted(result.archive), len(result.archive)


def _fate(result: Result) -> str:
    if Gap("outputs") in result.gaps:
        return "not run"
    return "ran" if result.verdict in _AGREEING else "DIFFERS"


def _agreement(members: list[Result]) -> str:
    fates = [_fate(member) for member in members if _is_crafted(member.archive)]
    skipped = fates.count("not run")
    agreement = f"{fates.count('ran')} of {len(fates) - skipped} agree"
    return f"{agreement}, {skipped} not run" if skipped else agreement

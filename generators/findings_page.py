"""`python -m generators.findings_page`: makes docs/findings.md from the catalogue."""

from pathlib import Path

from bc_suite.files import write_file
from bc_suite.findings.catalogue import AREAS
from bc_suite.findings.kind import FindingKind

PAGE = Path(__file__).parent.parent / "docs" / "findings.md"
_HEAD = """\
# Findings

<!-- Made by `python -m generators.findings_page` from bc_suite/findings/catalogue/. -->

A finding's id is stable; its wording is not. Each [known change](breaks.md) is an id too. The effect is the usual one:
an error makes the [verdict](reference.md#verdicts) `fail` or `unchecked`, and a warning or a note changes none.
"""


def _row(kind: FindingKind) -> str:
    effect = kind.verdict if kind.severity == "error" else kind.severity
    meaning = kind.meaning.replace("](#", "](reference.md#")
    return f"| `{kind.id}` | {effect} | {meaning} | {kind.next_step or ''} |\n"


def text() -> str:
    parts = [_HEAD]
    for title, kinds in AREAS.items():
        parts.append(f"\n## {title}\n\n| Id | Effect | Meaning | Usual next step |\n|---|---|---|---|\n")
        parts += map(_row, kinds)
    return "".join(parts)


if __name__ == "__main__":
    write_file(PAGE, text())

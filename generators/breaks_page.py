"""docs/breaks.md, made from known-breaks.toml and the corpus index."""

from pathlib import Path

from bc_suite import releases
from bc_suite.changes import known
from bc_suite.files import write_file
from bc_suite.golden.corpus import CRAFTED, Corpus
from bc_suite.known_breaks import Break, KnownBreaks

PATH = Path(__file__).parent.parent / "docs" / "breaks.md"
_INTRODUCTION = """\
# Known breaks

Every way in which a later torch is known to break an archive. `make archives` writes this page from
`archives/known-breaks.toml`.

**Writers** are the releases whose archives of the case are affected, and **readers** those that break them. A
**loud** break raises, on loading or when run; a **silent** one returns something else. `bc-suite upgrade` repairs all
but [a few](upgrading.md#what-cannot-be-repaired).
"""
_LOUD = {"legacy-container": "loud, on loading", "load-error": "loud, on loading", "run-error": "loud, when run"}


def _writers(entry: Break, corpus: Corpus) -> str:
    fixtures = [fixture for case in entry.cases for fixture in corpus.index.cases[case].fixtures.items()]
    real = {writer for name, writers in fixtures for writer in writers if not name.startswith(CRAFTED)}
    pool = releases.RELEASES if entry.container else real
    found = [each for each in pool if releases.within(each, "<1.3" if entry.container else entry.writers)]
    return releases.spans(found) or CRAFTED


def text(corpus: Corpus) -> str:
    entries = KnownBreaks.of(corpus).breaks
    explanations = {change.id: change.explanation for change in known.changes()}
    lines = [_INTRODUCTION]
    for label in dict.fromkeys(entry.label for entry in entries):
        same = [entry for entry in entries if entry.label == label]
        lines += [f"## {label}\n", f"What changed: {explanations.get(label, same[0].reason)}\n"]
        lines += ["| Writers | Readers | How it shows | Cases |", "|---|---|---|---|"]
        for entry in same:
            readers = releases.spans(each for each in releases.RELEASES if releases.within(each, entry.readers))
            shows = " or ".join(dict.fromkeys(_LOUD.get(id, "silent") for id in entry.findings))
            cases = ", ".join(f"`{case}`" for case in entry.cases) or f"every `{entry.container}` archive"
            lines.append(f"| {_writers(entry, corpus)} | {readers} | {shows} | {cases} |")
        lines.append("")
    return "\n".join(lines)


def write(corpus: Corpus) -> None:
    write_file(PATH, text(corpus))

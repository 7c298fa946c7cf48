"""A scratch corpus in which fixtures are made and tried, before a real one takes them."""

import copy
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bc_suite.files import write_files
from bc_suite.golden import store
from bc_suite.golden.corpus import FORMAT, Corpus, Entry, Index


def _files(entry: Entry) -> list[Path]:
    """Each archive of a case, with its golden and its graph, as paths within a corpus."""
    files = []
    for name in entry.fixtures:
        archive = Path(name)
        files += [archive, store.golden_path(archive), store.graph_path(archive)]
    return files


@contextmanager
def scratch_corpus(beside: Corpus) -> Iterator[Corpus]:
    """An empty corpus with the known breaks of another."""
    with tempfile.TemporaryDirectory(prefix="bc-suite-") as folder:
        for path in beside.folder.glob("known-breaks.*"):
            shutil.copy(path, folder)
        yield Corpus(Path(folder), Index(FORMAT))


def copy_cases(names: Iterable[str], source: Corpus, target: Corpus) -> None:
    """What the target had of these cases is removed last, once their new files and the index are written."""
    contents: dict[Path, bytes] = {}
    superseded: set[Path] = set()
    entries = {name: copy.deepcopy(source.index.cases[name]) for name in names}
    for name, entry in entries.items():
        for file in _files(entry):
            contents[target.folder / file] = (source.folder / file).read_bytes()
        for file in _files(target.index.cases.get(name, Entry())):
            superseded.add(target.folder / file)
    write_files(contents)
    target.index.cases.update(entries)
    target.save()
    for path in superseded - contents.keys():
        path.unlink(missing_ok=True)

"""docs/breaks.md, made from known-breaks.toml, the known changes and the corpus index."""

from pathlib import Path

from bc_suite import releases
from bc_suite.changes import known
from bc_suite.changes.change import Sample
from bc_suite.files import write_file
from bc_suite.golden.corpus import CRAFTED, Corpus
from bc_suite.known_breaks import Break, KnownBreaks

PATH = Path(__file__).parent.parent / "docs" / "breaks.md"
_INTRODUCTION = """\
# Known breaks

Every way in which a later torch is known to break an archive. `make archives` writes this page from
`archives/known-breaks.toml` and `bc_suite/changes/known/`.

**Writers** are the releases whose archives of the case are affected, and **readers** those that break them. A
**loud** break raises, on loading or when run; a **silent** one returns something else. Each example shows what
`bc-suite upgrade` makes of the saved code; `H.name` stands for a small function that it adds to the archive.
A break with [no repair](upgrading.md#what-cannot-be-repaired) says so. Operator cases, `op-NAME`, are written by
[nine releases](corpus.md#the-operators) and read by all.
"""
# Whether it shows depends on the CPU, so no fixture can be held to it.
_ENGINE = """\
## quantized-engine

What changed: on x86-64 the default quantized engine is `x86` since 2.0, where it was `fbgemm`. On some CPUs an int8
network then gives other results, silently. `check` says so when an archive matches only under its golden's engine.

`upgrade` has no repair: set `torch.backends.quantized.engine = "fbgemm"` before loading.
"""
_OTHERS = """\
## Corner cases

These were seen by comparing old releases with today's on awkward inputs, and have no case in the corpus. `upgrade`
neither names nor repairs them.

| Last writer seen | What differs today |
|---|---|
| 1.0 | `index_put` refuses a value of another dtype; `var` and `std` of a 0-dim tensor along a dimension |
| 1.3 | `index_add` took slices of any shape with as many elements |
| 1.4 | `binary_cross_entropy` of a probability of 0 or 1 was at most 27.6, and is now at most 100 |
| 1.4 | `%` by infinity gave NaN; in-place and `out=` comparisons of integers with a float; integer overflow in `pow` |
| 1.4 | NaN and infinity in `mode`, `unique_consecutive`, `gelu`, `hardshrink`, max pooling and same-size resizes |
| 1.6 | Norms, distances, rounding and floor division of complex numbers; `ne_` of NaN |
| 1.7 | `clamp` and `hardtanh` with crossed bounds on a short, transposed or 0-dim tensor; a negative bound on uint8 |
| 1.7 | Average pooling of a window past the end of an input that the caller has quantized |
| 1.7 | `index_put_` and `masked_fill_` now refuse values, integer indices or part of a mask that lie in their target |
| 1.8 | A bicubic resize by a factor that leaves the size as it is copied its input |
| 1.8 | A traced product with a Python bool, `x * True`, raises under 1.10 and later, whichever release traced it |
| 1.10 | A shift by a negative or infinite count; `matrix_rank` and spectral norms of a matrix with NaN now raise |
| 1.11 | `scatter_reduce` took no source tensor, and does not load |
| 1.12 | Integer overflow in a norm of uint8 |
| 2.1 | The strides of what `scaled_dot_product_attention` gives for a contiguous query |
| Various | The strides of results that no `memory-order` change lists, such as those of `rot90`, `stack` and `2 ** x` |
"""
# By break, the pull requests of torch that made it, or a report of it there.
_UPSTREAM = {
    "attention-mask-type": [81947],
    "ceil-mode-window": [46558],
    "cholesky": [186817],
    "clamp-gradient": [191142],
    "distance-dim": [64882],
    "eig": [70982],
    "floor-divide": [78411],
    "gradient-at-kink": [148049],
    "istft-length": [63469, 80031],
    "long-zero-points": [85525],
    "lstsq": [70980],
    "matrix-rank": [70981],
    "named-tensors": [173895],
    "nearest-voxel": [97000],
    "nll-loss-all-ignored": [64572],
    "nll-loss-weights": [64572],
    "packed-lstm": [34140],
    "packed-weights": [35923],
    "qr": [186815],
    "solve": [70986],
    "split-in-place": [56093],
    "sub-byte-storage": [183381],
    "symeig": [70988],
    "uint8-mask": [96594],
    "undeclared-buffers": [78207],
    "xnnpack": [185297],
}
_SHOWS = {
    "legacy-container": "loud, on loading",
    "load-error": "loud, on loading",
    "run-error": "loud, when run",
    "round-trip-error": "loud, once saved again",
    "bytecode-error": "in the lite interpreter",
    "gradient-values": "silent, in gradients",
}


def _writers(entry: Break, corpus: Corpus) -> str:
    if entry.container:
        legacy_writers = [release for release in releases.RELEASES if releases.within(release, "<1.3")]
        return releases.spans(legacy_writers, among=releases.RELEASES)
    tried: set[str] = set()
    for case in entry.cases:
        for name, writers in corpus.index.cases[case].fixtures.items():
            if not name.startswith(CRAFTED):
                tried.update(writers)
    affected = [release for release in tried if releases.within(release, entry.writers)]
    return releases.spans(affected, among=tried) or CRAFTED


def _table(entries: list[Break], corpus: Corpus) -> list[str]:
    lines = ["| Writers | Readers | How it shows | Cases |", "|---|---|---|---|"]
    for entry in entries:
        readers = releases.spans(release for release in releases.RELEASES if releases.within(release, entry.readers))
        shows = " or ".join(dict.fromkeys(_SHOWS.get(id, "silent") for id in entry.findings))
        cases = ", ".join(f"`{case}`" for case in entry.cases) or f"every `{entry.container}` archive"
        lines.append(f"| {_writers(entry, corpus)} | {readers} | {shows} | {cases} |")
    return [*lines, ""]


def _upstream(label: str) -> list[str]:
    # GitHub leads from an issue's address to a pull request of that number.
    links = [f"[{number}](https://github.com/pytorch/pytorch/issues/{number})" for number in _UPSTREAM.get(label, [])]
    return [f"In PyTorch's repository: {', '.join(links)}.\n"] if links else []


def _example(example: Sample) -> list[str]:
    if example.after is None:
        return ["`upgrade` names it, but has no repair.\n", "```python", example.before, "```", ""]
    before, after = example.before.splitlines(), example.after.splitlines()
    lines = [f"  {line}" if line in after else f"- {line}" for line in before]
    return ["```diff", *lines, *(f"+ {line}" for line in after if line not in before), "```", ""]


def text(corpus: Corpus) -> str:
    entries = KnownBreaks.of(corpus).breaks
    changes = {change.id: change for change in known.changes()}
    lines = [_INTRODUCTION]
    for label in dict.fromkeys([*(entry.label for entry in entries), *changes]):
        own = [entry for entry in entries if entry.label == label]
        change = changes.get(label)
        lines += [f"## {label}\n", f"What changed: {change.explanation if change else own[0].reason}\n"]
        lines += _upstream(label)
        if change:
            lines += _example(change.example)
        elif not own[0].container:
            lines.append("`upgrade` neither names nor repairs it.\n")
        if own:
            lines += _table(own, corpus)
    return "\n".join([*lines, _ENGINE, _OTHERS])


def write(corpus: Corpus) -> None:
    write_file(PATH, text(corpus))

"""Which schemas a corpus has twins for: an archive with a field, and one without it."""

from collections import defaultdict

from bc_suite.golden.corpus import Corpus
from bc_suite.schemas.schema import Schema


def case_name(schema: Schema) -> str:
    """That of the case which calls the schema and spells no field."""
    return "schema-" + schema.full_name.removeprefix("aten::").replace("::", ".")


class Coverage:
    """The fields that a corpus's twins spell."""

    def __init__(self, corpus: Corpus) -> None:
        self._frozen = {name for name, entry in corpus.index.cases.items() if entry.fixtures}
        self._anchors: dict[str, set[str]] = defaultdict(set)
        for name in self._frozen:
            twin = corpus.index.cases[name].twin
            if twin and twin.field and twin.of in self._frozen:
                self._anchors[twin.field].add(twin.of)

    def covers(self, schema: Schema, field: str) -> bool:
        anchors = self._anchors.get(field, set())
        if schema.namespace == "aten" and case_name(schema) not in self._frozen:
            # An overload that only other releases have is spoken for by the rest.
            return bool(anchors)
        return case_name(schema) in anchors

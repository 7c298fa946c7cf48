"""Reading schemas and snapshots."""

import pytest

from bc_suite import releases
from bc_suite.golden.corpus import bundled
from bc_suite.schemas import difference, snapshots
from bc_suite.schemas.schema import parse


def test_every_stored_schema_prints_as_it_was_read():
    for release in ("1.0.1", "1.6.0", releases.REFERENCE):
        schemas = snapshots.read(snapshots.path_of(release, bundled())).parsed()
        assert [parse(str(schema)) for schema in schemas] == schemas
        assert difference.changes(schemas, schemas) == []


@pytest.mark.parametrize("release", snapshots.stored(bundled()))
def test_a_bundled_snapshot_has_every_namespace_since_torch_can_list_them(release):
    lines = snapshots.read(snapshots.path_of(release, bundled())).lines
    namespaces = {line.partition("::")[0] for line in lines}
    assert namespaces == {"aten"} if releases.minor(release) < (1, 3) else namespaces >= {"aten", "prim", "quantized"}


def test_a_back_ends_methods_in_a_dump_are_not_taken_for_operators(tmp_path):
    (tmp_path / "dump.txt").write_text("aten::f() -> ()\nis_available(Any self) -> (bool available)\n")
    assert [schema.full_name for schema in snapshots.read(tmp_path / "dump.txt").parsed()] == ["aten::f"]

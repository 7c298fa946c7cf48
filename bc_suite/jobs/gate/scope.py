"""What two sets of schemas can be compared on, and telling a removed operator from one that a build leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bc_suite import releases
from bc_suite.findings import Finding, count
from bc_suite.golden.corpus import bundled
from bc_suite.jobs.gate.trial import about
from bc_suite.schemas import snapshots
from bc_suite.schemas.schema import Schema

_CLASSES = "custom classes"
_IN_EVERY_BUILD = ("aten", "prim", "quantized", "_quantized")


def area(schema: Schema) -> str:
    """A list of schemas covers an area wholly or not at all."""
    return _CLASSES if schema.is_method else f"{schema.namespace}::"


@dataclass(frozen=True)
class Side:
    """The baseline or the candidate. `release` is that of its torch, or the reference if it names none."""

    label: str
    release: str
    schemas: list[Schema]
    is_live: bool = False

    @cached_property
    def areas(self) -> set[str]:
        return set(map(area, self.schemas))

    @cached_property
    def _namespaces(self) -> set[str]:
        return {schema.namespace for schema in self.schemas}

    def covers(self, name: str) -> bool:
        """A list with both aten's and prim's operators is a whole dump, so it covers even what it lacks."""
        return name in self.areas or (name != _CLASSES and {"aten::", "prim::"} <= self.areas)

    def only_leaves_out(self, schema: Schema) -> bool:
        """Whether its release has a schema that it lacks, given the right build options and imports."""
        if schema.namespace in _IN_EVERY_BUILD:
            return False
        has_namespace = schema.namespace in self._namespaces
        if has_namespace and schema.namespace not in snapshots.namespaces():
            return False  # Someone's own library, which is loaded.
        history = snapshots.through_time(schema.operator)
        having = {releases.minor(each) for old in history if old.overload == schema.overload for each in history[old]}
        if not having:
            # No plain `import torch` ever had it, so another import registers it.
            return self.is_live or not has_namespace
        own = min(releases.minor(self.release), releases.minor(snapshots.stored(bundled())[-1]))
        if has_namespace and own in having:
            return False
        return min(having) <= own <= max(having)


def unavailable(schemas: list[Schema], candidate: Side) -> Iterator[Finding]:
    by_namespace = defaultdict(list)
    for schema in schemas:
        by_namespace[schema.namespace].append(schema.full_name)
    for namespace, names in by_namespace.items():
        message = (
            f"{count(len(names), 'schema')} of {namespace}:: could not be compared: "
            f"the build or the imports of {candidate.label} lack them, which is no sign of a removal"
        )
        detail = ", ".join(name.partition("::")[2] for name in names)
        yield about(names[0], "operator-unavailable", message, detail=detail)

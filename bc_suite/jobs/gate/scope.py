"""What two sets of schemas can be compared on, and telling a removed operator from one that a build leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bc_suite import releases
from bc_suite.findings import Finding, Severity, count
from bc_suite.golden.corpus import bundled
from bc_suite.jobs.gate.ruling import about
from bc_suite.readers.settings import RunSettings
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
    def namespaces(self) -> set[str]:
        return {schema.namespace for schema in self.schemas}

    def covers(self, name: str) -> bool:
        """A list with both aten's and prim's operators is a whole dump, so it covers even what it lacks."""
        return name in self.areas or (name != _CLASSES and {"aten::", "prim::"} <= self.areas)

    def only_leaves_out(self, schema: Schema) -> bool:
        """Whether its release has a schema that it lacks, given the right build options and imports."""
        if schema.namespace in _IN_EVERY_BUILD:
            return False
        has_namespace = schema.namespace in self.namespaces
        if has_namespace and snapshots.is_from_library(schema):
            return False  # Someone's own library, which is loaded.
        having = set(map(releases.minor, snapshots.releases_with(schema)))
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


def without_baseline(schemas: list[Schema], baseline: Side, settings: RunSettings) -> Iterator[Finding]:
    """`schemas` are the candidate's, in namespaces of which the baseline says nothing."""
    # Whoever loads a library is asking about it, so that question must not end in a pass.
    has_libraries = bool(settings.imports or settings.load_libraries)
    by_severity: dict[Severity, list[Schema]] = defaultdict(list)
    for schema in schemas:
        is_asked_about = has_libraries and snapshots.is_from_library(schema)
        by_severity["error" if is_asked_about else "warning"].append(schema)
    for severity, unjudged in by_severity.items():
        namespaces = ", ".join(sorted({f"{schema.namespace}::" for schema in unjudged}))
        message = (
            f"the baseline {baseline.label} has nothing of {namespaces}, "
            f"so {count(len(unjudged), 'schema')} could not be compared"
        )
        yield about(unjudged[0].full_name, "no-baseline", message, severity=severity)

"""Every finding id, declared once. A known change is an id too, which its own module in `changes/known/` declares."""

from bc_suite.findings.catalogue import archives, gate, locate, migrate, replacement, replay, upgrade

AREAS = {
    "Replaying an archive": replay.KINDS,
    "`check --replacement`": replacement.KINDS,
    "Files, `inspect` and `diff`": archives.KINDS,
    "`locate`": locate.KINDS,
    "`upgrade`": upgrade.KINDS,
    "`migrate` and `record --auto`": migrate.KINDS,
    "`gate`": gate.KINDS,
}
KINDS = {kind.id: kind for kinds in AREAS.values() for kind in kinds}

"""Choosing the releases whose results are trusted: old enough for each file, few in all, and installed if possible."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.changes import known
from bc_suite.releases import Minor

_LAST_TO_READ_LEGACY = (1, 10)


@dataclass(frozen=True)
class Age:
    """The releases that could have written a file, and the known changes that it meets after the oldest of them.

    Those in `remote` would take unusual inputs, of which its code shows no sign.
    """

    oldest: Minor
    newest: Minor
    changes: Mapping[str, Minor]
    remote: Sequence[str] = ()
    legacy: bool = False

    def could_have_written(self, release: str) -> bool:
        return self.oldest <= releases.minor(release) <= self.newest

    def changed_by(self, release: str) -> list[str]:
        return [id for id, since in self.changes.items() if self.oldest < since <= releases.minor(release)]

    def may_postdate(self, id: str) -> bool:
        """Whether this is a silent change that its writer may have had already, so that a repair could do harm."""
        is_silent = any(change.id == id and change.effect == "silent" for change in known.changes())
        return is_silent and id in self.changes and self.changes[id] <= self.newest

    def is_faithful(self, release: str) -> bool:
        """Whether the release reads the file as the oldest of its writers does, as far as is known."""
        return self.can_stand_in(release) and not self.changed_by(release)

    def can_stand_in(self, release: str) -> bool:
        """Whether it does for usual inputs."""
        newest = _LAST_TO_READ_LEGACY if self.legacy else releases.minor(release)
        return self.oldest <= releases.minor(release) <= newest and set(self.changed_by(release)) <= set(self.remote)


def choose(ages: Mapping[str, Age], installed: Iterable[str], target: str, *, install: bool) -> dict[str, list[str]]:
    """For each file, the releases to try in turn. Each is later than the one before."""
    ready = sorted({*installed, target}, key=releases.order)
    suitable = {name: _suitable(age, [*releases.RELEASES, *ready], target) for name, age in ages.items()}
    wanting = [each for each in suitable.values() if each and not set(each) & set(ready)]
    at_hand = sorted({*ready, *(_fewest(wanting) if install else [])}, key=releases.order)
    return {name: _in_turn(age, suitable[name], at_hand, target, install) for name, age in ages.items()}


def size(release: str) -> str:
    """Of a release once it is installed from PyPI, roughly. From 1.13 on, it brings CUDA's libraries as packages."""
    if releases.minor(release) < (1, 5):
        return "1.5 GB"
    return "2 GB" if releases.minor(release) < (1, 13) else "5 GB"


def _suitable(age: Age, known: list[str], target: str) -> list[str]:
    """Comparing the target with itself shows nothing, so it is suitable only if nothing older is."""
    alike = [
        release
        for release in sorted(set(known), key=releases.order)
        if age.could_have_written(release) and age.is_faithful(release)
    ]
    return [release for release in alike if releases.minor(release) < releases.minor(target)] or alike


def _fewest(choices: list[list[str]]) -> list[str]:
    """As few releases as give one from each of these runs of releases, and the oldest that do."""
    chosen: list[str] = []
    for choice in sorted(choices, key=lambda choice: releases.order(choice[0]), reverse=True):
        if not set(choice) & set(chosen):
            chosen.append(choice[0])
    return chosen


def _in_turn(age: Age, suitable: list[str], at_hand: list[str], target: str, install: bool) -> list[str]:
    first = [release for release in at_hand if release in suitable][:1]

    def may_follow(release: str) -> bool:
        if first and releases.order(release) <= releases.order(first[0]):
            return False
        if releases.minor(release) >= releases.minor(target):
            return bool(first) and release == target and age.could_have_written(release)
        return age.could_have_written(release) or age.can_stand_in(release)

    later = list(filter(may_follow, at_hand))
    # The newest writer runs the file if any does, so it is worth a download once the others have failed.
    newest = [release for release in releases.RELEASES if releases.minor(release) == age.newest and may_follow(release)]
    last = newest if install and not any(releases.minor(each) == age.newest for each in [*first, *later]) else []
    return sorted({*first, *later, *last}, key=releases.order)

"""Choosing the releases whose results are trusted: old enough for each file, few in all, and installed if possible."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bc_suite import releases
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

    def is_faithful(self, release: str) -> bool:
        """Whether the release reads the file as the oldest of its writers does, as far as is known."""
        return self.can_stand_in(release) and not self.changed_by(release)

    def can_stand_in(self, release: str) -> bool:
        """Whether it does for usual inputs."""
        newest = _LAST_TO_READ_LEGACY if self.legacy else releases.minor(release)
        return self.oldest <= releases.minor(release) <= newest and set(self.changed_by(release)) <= set(self.remote)


def choose(ages: Mapping[str, Age], installed: Iterable[str], target: str, *, install: bool) -> dict[str, list[str]]:
    """For each file, the releases to try in turn. Each is later than the one before."""
    at_hand = {*installed, target}
    suitable = {name: _suitable(age, {*releases.RELEASES, *at_hand}, target) for name, age in ages.items()}
    if install:
        unserved = [choices for choices in suitable.values() if choices and at_hand.isdisjoint(choices)]
        at_hand.update(_fewest(unserved))
    in_order = sorted(at_hand, key=releases.order)
    return {name: _in_turn(age, suitable[name], in_order, target, install) for name, age in ages.items()}


def size(release: str) -> str:
    """Of a release once it is installed from PyPI, roughly. From 1.13 on, it brings CUDA's libraries as packages."""
    if releases.minor(release) < (1, 5):
        return "1.5 GB"
    return "2 GB" if releases.minor(release) < (1, 13) else "5 GB"


def _suitable(age: Age, known: set[str], target: str) -> list[str]:
    """Comparing the target with itself shows nothing, so it is suitable only if nothing older is."""
    in_order = sorted(known, key=releases.order)
    alike = [release for release in in_order if age.could_have_written(release) and age.is_faithful(release)]
    older = [release for release in alike if releases.minor(release) < releases.minor(target)]
    return older or alike


def _fewest(choices: list[list[str]]) -> list[str]:
    """As few releases as give one from each of these runs of releases, and the oldest that do."""
    chosen: list[str] = []
    for choice in sorted(choices, key=lambda choice: releases.order(choice[0]), reverse=True):
        if not set(choice) & set(chosen):
            chosen.append(choice[0])
    return chosen


def _in_turn(age: Age, suitable: list[str], at_hand: list[str], target: str, install: bool) -> list[str]:
    turns = [release for release in at_hand if release in suitable][:1]
    first = turns[0] if turns else None
    turns += [release for release in at_hand if _may_follow(age, first, release, target)]
    # The newest writer runs the file if any does, so it is worth a download once the others have failed.
    if install and age.newest not in map(releases.minor, turns):
        for release in releases.RELEASES:
            if releases.minor(release) == age.newest and _may_follow(age, first, release, target):
                turns.append(release)
    return sorted(turns, key=releases.order)


def _may_follow(age: Age, first: str | None, release: str, target: str) -> bool:
    if first and releases.order(release) <= releases.order(first):
        return False
    if releases.minor(release) >= releases.minor(target):
        return first is not None and release == target and age.could_have_written(release)
    return age.could_have_written(release) or age.can_stand_in(release)

"""Which releases each model is tried under, and starting them. It goes release by release, so none starts twice."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from bc_suite import releases
from bc_suite.findings import BcSuiteError, Step, count
from bc_suite.jobs.migrate import trusted
from bc_suite.jobs.migrate.options import MigrateOptions
from bc_suite.jobs.migrate.setbacks import Setback
from bc_suite.readers import envs
from bc_suite.readers.reader import Reader


@dataclass
class Turns:
    """The releases that a model is still to be tried under, and its most telling setback so far."""

    left: list[str] = field(default_factory=list)
    setback: Setback | None = None

    def after_failure(self, setback: Setback, at_hand: set[str]) -> None:
        del self.left[0]
        is_most_telling = self.setback is None or (self.setback.stage == "load" and setback.stage != "load")
        if is_most_telling:
            self.setback = setback
        if setback.stage == "run" and is_most_telling:
            # It loads, so the inputs are the likelier fault: one more release is enough to tell.
            self.left = [release for release in self.left if release in at_hand][:1]
        elif setback.stage != "load":
            self.left = []

    def after_absence(self, setback: Setback, target: str) -> None:
        del self.left[0]
        if self.setback is None:
            self.setback = setback
            # With nothing older tried, the target's own results would prove nothing.
            self.left = [release for release in self.left if releases.minor(release) < releases.minor(target)]


class Releases:
    """Those that can be trusted in one run. `production` is the one that the command names, if it names one."""

    def __init__(self, target: Reader, options: MigrateOptions, lifetime: ExitStack) -> None:
        self._target = target
        self._install = options.install
        self._open = {target.build.release: target}
        self._lifetime = lifetime
        self._running: dict[str, Reader] = {}
        self._announced: set[str] = set()
        self._not_installable: dict[str, BcSuiteError] = {}
        self.production = None
        if options.from_python:
            settings = replace(target.settings, torch=None, python=options.from_python)
            reader = lifetime.enter_context(Reader(settings, target.progress))
            self.production = reader.build.release
            self._open[self.production] = reader
        elif options.from_release:
            self.production = self.named(options.from_release)
        self.at_hand = {*self._open, *(env.release for env in envs.installed()), *filter(None, [envs.own_release()])}

    def named(self, wished: str) -> str:
        """`1.12` is the production torch or the target, if either is a 1.12."""
        for release in reversed(self._open):
            if wished in (release, releases.show(releases.minor(release))):
                return release
        try:
            return releases.resolve(wished)
        except BcSuiteError:
            return wished  # A source build, which is refused for this model alone when its turn comes.

    def chosen_for(self, ages: dict[str, trusted.Age]) -> dict[str, list[str]]:
        return trusted.choose(ages, self.at_hand, self._target.build.release, install=self._install)

    def announce(self, release: str, models: int) -> None:
        if release in self._announced:
            return
        where = "installed" if release in self.at_hand else f"not installed, about {trusted.size(release)}"
        self._target.progress(Step(f"Trusting torch {release} for {count(models, 'model')} ({where})"))
        self._announced.add(release)

    @contextmanager
    def started(self, release: str) -> Iterator[Reader]:
        """Raises BcSuiteError if it can't be had."""
        if release in self._open:
            yield self._open[release]
            return
        self._require_leave_to_install(release)
        try:
            with self._reader(release) as reader:
                _ = reader.build
                yield reader
        finally:
            del self._running[release]

    def if_at_hand(self, release: str) -> Reader | None:
        """It is started when first used, and stays so until its turn is over, or the run."""
        if release in self._open:
            return self._open[release]
        return self._reader(release) if release in self.at_hand or release in self._running else None

    def obtained(self, version: str) -> Reader:
        """A release of the same minor will do. One is installed if need be; raises BcSuiteError if none can be had."""
        for release in (version, *self._open, *sorted(self.at_hand)):
            reader = self.if_at_hand(release) if releases.minor(release) == releases.minor(version) else None
            if reader:
                return reader
        release = releases.resolve(releases.show(releases.minor(version)))
        self._require_leave_to_install(release)
        if release not in self._not_installable:
            try:
                envs.add(release, progress=self._target.progress)
            except BcSuiteError as error:
                self._not_installable[release] = error
            else:
                self.at_hand.add(release)
                return self._reader(release)
        raise self._not_installable[release]

    def _require_leave_to_install(self, release: str) -> None:
        if release not in self.at_hand and not self._install:
            raise BcSuiteError(f"torch {release} is not installed", next_step=f"bc-suite envs add {release}")

    def _reader(self, release: str) -> Reader:
        if release not in self._running:
            settings = replace(self._target.settings, torch=release, python=None)
            self._running[release] = self._lifetime.enter_context(Reader(settings, self._target.progress))
        return self._running[release]

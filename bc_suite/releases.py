"""torch's release numbers: which exist, how they order, and ranges of them."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from bc_suite.findings import BcSuiteError

REFERENCE = "2.13.0"

# The last patch of each minor release, which is what "2.5" stands for.
RELEASES = (
    "1.0.1", "1.1.0", "1.2.0", "1.3.1", "1.4.0", "1.5.1", "1.6.0", "1.7.1", "1.8.1", "1.9.1", "1.10.2",
    "1.11.0", "1.12.1", "1.13.1", "2.0.1", "2.1.2", "2.2.2", "2.3.1", "2.4.1", "2.5.1", "2.6.0", "2.7.1",
    "2.8.0", "2.9.1", "2.10.0", "2.11.0", "2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0",
)  # fmt: skip

Minor = tuple[int, int]


@cache
def order(version: str) -> tuple[int, int, int]:
    """Sort key. A source build of 2.17 counts as 2.17.0: it has that release's changes."""
    match = re.match(r"(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?", version)
    if not match:
        raise BcSuiteError(f"{version!r} is not a torch release number", next_step="Write it like 2.13.0 or 2.13.")
    return int(match[1]), int(match[2]), int(match[3] or 0)


def minor(version: str) -> Minor:
    return order(version)[:2]


def show(release: Minor) -> str:
    return f"{release[0]}.{release[1]}"


def release_of(version: str) -> str:
    """The name a torch is filed under: `2.0.0.post104` and `1.8.1+cu102` lose their build, source builds keep it."""
    match = re.fullmatch(r"(\d+\.\d+\.\d+)(\.post\d+)?(\+(cpu|cu\d+|rocm[\d.]+|xpu)[\w.]*)?", version)
    return match[1] if match else version


def resolve(text: str) -> str:
    """The release that a user means by `2.5` or `2.5.0`."""
    text = text.strip().removeprefix("v")
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", text):
        raise BcSuiteError(f"{text!r} is not a torch release number", next_step="Write it like 2.13.0 or 2.13.")
    known = [release for release in RELEASES if minor(release) == minor(text)]
    if not known and minor(text) < minor(RELEASES[-1]):
        raise BcSuiteError(
            f"there is no torch {text} with TorchScript", next_step="Releases run from 1.0 to 1.13, then from 2.0."
        )
    if text.count(".") == 2:
        return text
    return known[0] if known else f"{text}.0"


@cache
def _specifier(text: str) -> SpecifierSet:
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        raise BcSuiteError(f"{text!r} is not a range of releases; write it like '>=1.5,<1.13'") from None


@cache
def within(version: str, bounds: str) -> bool:
    """Whether a version lies in a range such as `>=1.5,<1.13`. The empty range holds every release."""
    return _specifier(bounds).contains(".".join(map(str, order(version))))


def spans(versions: Iterable[str], among: Iterable[str] = RELEASES) -> str:
    """`1.0.1 to 1.2.0, 1.6.0`: releases that are neighbours in `among` are joined."""
    chosen = set(versions)
    spelled = []
    for is_chosen, neighbours in groupby(sorted(chosen | set(among), key=order), key=chosen.__contains__):
        if not is_chosen:
            continue
        first, *later = neighbours
        spelled.append(f"{first} to {later[-1]}" if later else first)
    return ", ".join(spelled)

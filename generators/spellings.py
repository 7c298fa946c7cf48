"""Which values of a new field mean the same as leaving it out, and which one should not."""

from collections.abc import Iterable
from dataclasses import dataclass

from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Spellings
from bc_suite.schemas.schema import Argument

_OPPOSITE = {"True": "False", "False": "True"}


def _by_field(flag: str, pairs: Iterable[str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        field, _, value = pair.partition("=")
        if not field.strip() or not value.strip():
            raise BcSuiteError(f"cannot read {flag} {pair!r}", next_step=f"Write it like {flag} alignment=64.")
        values.setdefault(field.strip(), []).append(value.strip())
    return values


@dataclass(frozen=True)
class Stated:
    """What `--same` and `--contrast` say, by field."""

    same: dict[str, list[str]]
    contrast: dict[str, str]

    @classmethod
    def parse(cls, same: Iterable[str], contrast: Iterable[str]) -> "Stated":
        contrasts = {}
        for field, values in _by_field("--contrast", contrast).items():
            if len(values) > 1:
                raise BcSuiteError(f"--contrast is given twice for {field}")
            contrasts[field] = values[0]
        return cls(_by_field("--same", same), contrasts)

    @property
    def fields(self) -> set[str]:
        return self.same.keys() | self.contrast.keys()

    def spellings(self, field: Argument) -> Spellings:
        """A flag needs nothing stated: it is off unless its default is True, and None is as good as off."""
        default = str(field.exact_default)
        is_flag = field.type.removesuffix("?") == "bool"
        contrast = self.contrast.get(field.name)
        if contrast is None and not is_flag:
            step = f"Name one, as in --contrast {field.name}=VALUE."
            raise BcSuiteError(f"no value of `{field}` is known that should change a result", next_step=step)
        contrast = contrast or _OPPOSITE.get(default, "True")

        same = []
        if is_flag and contrast in _OPPOSITE:
            same.append(_OPPOSITE[contrast])
        same.append(default)
        if field.optional and default == "False":
            same.append("None")
        same += self.same.get(field.name, [])
        if contrast in same:
            step = f"Name another value with --contrast {field.name}=VALUE."
            message = f"{field.name}={contrast} cannot both change a result and mean the same as leaving it out"
            raise BcSuiteError(message, next_step=step)
        return Spellings(tuple(dict.fromkeys(same)), contrast)

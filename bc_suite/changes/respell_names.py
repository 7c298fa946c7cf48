"""Respelling the names that torch writes into code but can't read back. It works on text, which may not parse."""

import re
from collections.abc import Mapping

KEYWORDS = frozenset({
    "and", "as", "assert", "break", "class", "continue", "def", "del", "elif", "else", "Ellipsis", "False", "for",
    "global", "if", "import", "in", "is", "None", "NoneType", "not", "or", "pass", "raise", "return", "True", "while",
    "with",
})  # fmt: skip
_STRING = r'"(?:[^"\\\n]|\\.)*"'
# torch escapes each byte above 127 as if it were negative, which gives "digits" below 0.
_BAD_ESCAPES = re.compile(r"\\\\|(?:\\(?!000)[.-0][)-0]{2})+")
_WORD = r"[0-9A-Za-z_\x80-\U0010ffff]+"
_DEFINITION = re.compile(r"^(class|def) ([^(:\n]+)(?=[(:])", re.MULTILINE)
_ATTRIBUTE = re.compile(rf"  ({_WORD}) : ([^=]+)")
_SETATTR = re.compile(rf"(\s*)setattr\((.+?), ({_STRING}), (.+)\)")
_STORE = re.compile(rf'\s*[^"=]+\.({_WORD}) = .+')
# Words that became keywords after some releases had written them as the names of values.
_LATE_KEYWORD = re.compile(r"(?<![\w.])(as|with|del)\b")
_SUSPECT = re.compile(
    r"[^\0-\x7f]|\\[.-0][)-0]{2}|setattr\(|\b(?:as|with|del)\b|"
    rf"\.(?:{'|'.join(KEYWORDS)})\b|^  (?:{'|'.join(KEYWORDS)}) : ",
    re.MULTILINE,
)


def is_readable(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name not in KEYWORDS


def _package(file: str) -> list[str]:
    """The files of the legacy container are in none."""
    return file.removesuffix(".py").split("/")[1:] if file.startswith("code/__torch__") else []


def _has_usable_names(file: str, text: str) -> bool:
    """torch finds a module's type by its text, so there a dash passes: it parses as a minus sign."""
    names = [name for _, name in _DEFINITION.findall(text)]
    parts = _package(file)
    if len(names) == len(re.findall(r"^class .*\(Module\):$", text, re.MULTILINE)):
        parts = [piece for part in parts for piece in part.split("-")]
    return all(map(is_readable, [*parts, *names]))


def _escaped_byte(digits: str) -> int:
    """From three octal digits, which may be below 0."""
    high, middle, low = (ord(digit) - ord("0") for digit in digits)
    return (64 * high + 8 * middle + low) % 256


def _unescaped(match: re.Match[str]) -> str:
    if match[0] == "\\\\":
        return match[0]
    data = bytes(map(_escaped_byte, match[0].split("\\")[1:]))
    try:
        return data.decode()
    except UnicodeDecodeError:
        return "".join(f"\\{byte:o}" for byte in data)


def _blanked(line: str) -> str:
    """With the same offsets, and nothing but spaces in its strings."""
    return re.sub(_STRING, lambda string: " " * len(string[0]), line)


def _receiver_start(blanked: str, dot: int) -> int:
    """Where the expression starts whose attribute is taken at `dot`."""
    depth, start = 0, dot
    while start:
        char = blanked[start - 1]
        if char in ")]":
            depth += 1
        elif depth and char in "([":
            depth -= 1
        elif not depth and char != "." and not re.match(_WORD, char):
            break
        start -= 1
    return start


class Respelling:
    """New spellings for one archive's code, given as text by file name.

    An attribute keeps its name, and is reached through `getattr`. Only one that the code assigns to is renamed, as
    classes, functions, packages and values are: `θ` becomes `_u03b8`, and `my-net` becomes `my_net`.
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._taken: set[str] | None = None
        self._spellings: dict[str, str] = {}
        self.qualified = self._qualified_names()
        longest_first = sorted(self.qualified, key=len, reverse=True)
        self._any_qualified = re.compile(rf"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?![\w-])")
        self._kept: set[str] = set()
        self.assigned: dict[str, str] = {}
        for text in texts.values():
            if _SUSPECT.search(text):
                self._find_attributes(text)
        self._kept -= set(self.assigned)

    def _spelling(self, name: str) -> str:
        if is_readable(name):
            return name
        if name not in self._spellings:
            if self._taken is None:
                self._taken = set(re.findall(r"\w+", "\n".join([*self._texts, *self._texts.values()])))
            new = re.sub(r"\W", "_", re.sub(r"[^\0-\x7f]", lambda char: f"_u{ord(char[0]):04x}", name))
            new = f"_{new}" if new[:1].isdigit() else new
            while new in self._taken or not is_readable(new):
                new += "_"
            self._taken.add(new)
            self._spellings[name] = new
        return self._spellings[name]

    def _qualified_names(self) -> dict[str, str]:
        if all(_has_usable_names(file, text) for file, text in self._texts.items()):
            return {}
        renamed = {}
        for file, text in self._texts.items():
            package = _package(file)
            for parts in [package, *([*package, name] for _, name in _DEFINITION.findall(text))]:
                if not all(map(is_readable, parts)):
                    renamed[".".join(parts)] = ".".join(map(self._spelling, parts))
        return renamed

    def _find_attributes(self, text: str) -> None:
        in_tuple = False
        for line in text.split("\n"):
            if line.startswith("class "):
                in_tuple = line.endswith("(NamedTuple):")
                continue
            declared = _ATTRIBUTE.fullmatch(line)
            if declared and not in_tuple and not is_readable(declared[1]):
                self._kept.add(declared[1])
            else:
                self._find_assignment(line)

    def _find_assignment(self, line: str) -> None:
        through_setattr = _SETATTR.fullmatch(line)
        direct = _STORE.fullmatch(line)
        if through_setattr:
            name = _BAD_ESCAPES.sub(_unescaped, through_setattr[3][1:-1])
            self.assigned[name] = self._spelling(name)
        elif direct and not is_readable(direct[1]):
            self.assigned[direct[1]] = self._spelling(direct[1])

    def file(self, name: str) -> str:
        package = _package(name)
        return f"code/{'/'.join(map(self._spelling, package))}.py" if package and self.qualified else name

    def type(self, text: str) -> str:
        """A qualified name, or a type that mentions some."""
        return self._any_qualified.sub(lambda name: self.qualified[name[0]], text)

    def text(self, text: str) -> str:
        """Every line stays where it is."""
        if not self.qualified and not self.assigned and not _SUSPECT.search(text):
            return text
        text = _DEFINITION.sub(lambda match: f"{match[1]} {self._spelling(match[2])}", text)
        return "\n".join(map(self._line, text.split("\n")))

    def _line(self, line: str) -> str:
        line = re.sub(rf'({_STRING})|[^"]+', self._string_or_types, line)
        line = self._assignments(line)
        if (declared := _ATTRIBUTE.fullmatch(line)) and declared[1] in self._kept:
            return f'  __annotations__["{declared[1]}"] = {declared[2]}'
        return self._values(self._getattrs(line))

    def _string_or_types(self, match: re.Match[str]) -> str:
        return _BAD_ESCAPES.sub(_unescaped, match[0]) if match[1] else self.type(match[0])

    def _assignments(self, line: str) -> str:
        """torch can assign only to an attribute whose name it can read."""
        if assignment := _SETATTR.fullmatch(line):
            indent, owner, name, value = assignment.groups()
            line = f"{indent}{owner}.{self.assigned[name[1:-1]]} = {value}"
        if self.assigned:
            line = re.sub(rf"{_STRING}|(?<=\.){_WORD}|(?<=^  ){_WORD}(?= : )", self._if_assigned, line)
        if not re.search(r"getattr\(|^  __(annotations|parameters|buffers)__", line):
            return line
        return re.sub(_STRING, lambda name: f'"{self.assigned.get(name[0][1:-1], name[0][1:-1])}"', line)

    def _if_assigned(self, word: re.Match[str]) -> str:
        return self.assigned.get(word[0], word[0])

    def _getattrs(self, line: str) -> str:
        while self._kept:
            blanked = _blanked(line)
            use = self._first_kept(blanked)
            if use is None:
                break
            start = _receiver_start(blanked, use.start())
            line = f'{line[:start]}getattr({line[start : use.start()]}, "{use[1]}"){line[use.end() :]}'
        return line

    def _first_kept(self, blanked: str) -> re.Match[str] | None:
        for attribute in re.finditer(rf"\.({_WORD})", blanked):
            if attribute[1] in self._kept:
                return attribute
        return None

    def _values(self, line: str) -> str:
        is_with_statement = re.match(r"\s*with [^=].*:$", line)

        def respelled(word: re.Match[str]) -> str:
            if word[0].startswith('"'):
                return word[0]
            is_keyword_as_name = not is_with_statement and _LATE_KEYWORD.fullmatch(word[0])
            return self._spelling(word[0]) if is_keyword_as_name or not word[0].isascii() else word[0]

        return re.sub(rf"{_STRING}|{_WORD}", respelled, line)

"""Reading torch's error messages: the reason, and the place in the archive."""

import re
from functools import lru_cache

_FINAL = re.compile(r"^(?:\w+\.)*\w*(?:Error|Exception): (?:(?:\w+\.)*\w*(?:Error|Exception): )?", re.MULTILINE)
_QUOTE = re.compile(
    r":?\s*(operation failed in interpreter|The above operation failed|The original call is|for call at"
    r"|Here are some suggestions|\n(Serialized)? *File \"|\nat [\w/<]|\(\w+ at /[^)]*\)"
    r"|Debug info for handle|Module hierarchy:| \(\)$"
    r"|:\n(?:.*\n){1,8}? *~+.*<--- HERE)"
)
_FRAME = re.compile(r'File "(code/[^"]+)", line (\d+)[^\n]*\n(?:(?! *File ")[^\n]*\n)*?([^\n]*)\n[ ~.]*<--- HERE')

# What an error says when no check of the arguments raised it: torch's own asserts, those of the C++ library, and a
# worker that never made the call.
_FAULTS = (
    "INTERNAL ASSERT FAILED",
    "_M_range_check",
    "bad_alloc",
    "bad optional access",
    "bad_optional_access",
    "max_size()",
    "cannot build the inputs",
)
# As a golden's phrase: any words will do, but for those of a fault.
ANY_WORDS = ""
# torch says so of an error that an operator raised while a method ran.
WHEN_RUN = "The following operation failed"
# All that a GPU says of a bad index, whatever the CPU would.
_DEVICE_ASSERT = "device-side assert triggered"


@lru_cache(maxsize=256)
def reason(message: str) -> str:
    """The cause in a line or so, without the traceback and quoted code around it."""
    if WHEN_RUN in message and (finals := list(_FINAL.finditer(message))):
        message = message[finals[-1].end() :]
    if "arguments for call are not valid" in message.lower():
        complaints = re.findall(
            r"^  (?!\w+::|File |for operator|~|return |def |_\d)(\S.*)$",
            message.partition("The original call")[0],
            re.MULTILINE,
        )
        return "Arguments for call are not valid. " + " ".join(dict.fromkeys(complaints))[:600]
    message = re.sub(r"^(\w+Error: )?\s*\w+::[\w.]+\(.*:\n", "", message)  # The one schema that a call failed to match.
    text = _QUOTE.split(message.strip(), maxsplit=1)[0] or message
    return " ".join(text.split()).rstrip(":")[:600]


def place(message: str) -> str | None:
    """The innermost archived line that the message marks."""
    frames = _FRAME.findall(message)
    if not frames:
        return None
    # A compile error lists the innermost frame first; a traceback lists it last.
    name, line, code = frames[-1] if "Traceback of TorchScript" in message else frames[0]
    return f"{name}:{line}  {code.strip()[:200]}"


def faults_in(message: str) -> list[str]:
    return [sign for sign in _FAULTS if sign in reason(message)]


def unexpected_faults(phrases: list[str]) -> list[str]:
    """The signs that rule an error out. A phrase of its own is what the error said when it was recorded."""
    return list(_FAULTS) if phrases == [ANY_WORDS] else []


def mentions(message: str, phrases: list[str]) -> bool:
    if phrases == [ANY_WORDS]:
        return not faults_in(message)
    text = reason(message).lower()
    return any(_DEVICE_ASSERT in text or phrase.lower() in text for phrase in phrases)


def lacks_method(message: str) -> bool:
    """Whether the lite interpreter says that the bytecode has no such method."""
    return bool(re.match(r"Method '.*' is not defined", message))

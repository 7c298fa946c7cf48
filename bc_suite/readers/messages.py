"""Reading torch's error messages: the reason, the place in the archive, and whether the machine is to blame."""

import re

from bc_suite.archive.code import is_custom

_FINAL = re.compile(r"^(?:\w+\.)*\w*(?:Error|Exception): (?:(?:\w+\.)*\w*(?:Error|Exception): )?", re.MULTILINE)
_QUOTE = re.compile(
    r":?\s*(operation failed in interpreter|The above operation failed|The original call is|for call at"
    r"|Here are some suggestions|\n(Serialized)? *File \"|\nat [\w/<]|\(\w+ at /[^)]*\)"
    r"|:\n(?:.*\n){1,8}? *~+.*<--- HERE)"
)
_FRAME = re.compile(r'File "(code/[^"]+)", line (\d+)[^\n]*\n(?:(?! *File ")[^\n]*\n)*?([^\n]*)\n[ ~.]*<--- HERE')
_NO_DEVICE = re.compile(
    r"Cannot initialize CUDA|not compiled with (CUDA|XPU|MPS)|NVIDIA driver|No CUDA GPUs|CUDA driver version"
    r"|invalid device ordinal|no CUDA-capable device|not linked with support for|Cannot access accelerator"
    r"|arguments from the '(Sparse|Quantized)?(CUDA|MPS|XPU|XLA|HPU|HIP|Vulkan|Metal)' backend"
    r"|[Pp]inned memory requires|pin_memory allocator|pin memory without|Cannot get \w+ generator without",
)


def reason(message: str) -> str:
    """The cause in a line or so, without the traceback and quoted code around it."""
    if "The following operation failed" in message and (finals := list(_FINAL.finditer(message))):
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


def mentions(message: str, phrases: list[str]) -> bool:
    text = reason(message).lower()
    return any(phrase.lower() in text for phrase in phrases)


def lacks_device(message: str) -> bool:
    return bool(_NO_DEVICE.search(reason(message)))


def missing_custom(message: str) -> str | None:
    """The operator or class of the model's own that torch didn't find."""
    if (operator := re.search(r"Unknown builtin op: (\w+::\w+)", message)) and is_custom(operator[1]):
        return operator[1]
    if (kind := re.search(r"__torch__\.torch\.classes\.(\w+)\.(\w+)", reason(message))) and is_custom(kind[1]):
        return f"{kind[1]}.{kind[2]}"
    return None

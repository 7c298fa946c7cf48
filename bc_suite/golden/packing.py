"""A fixture's golden that is all seeds and digests, which nobody reads, is kept deflated: at a fifth of the size."""

import zlib

import msgspec

_MOST_BYTES = 1 << 26


class _Envelope(msgspec.Struct):
    packed: bytes
    format: int


def packed(text: str, version: int) -> bytes:
    return msgspec.json.encode(_Envelope(zlib.compress(text.encode(), 9), version)) + b"\n"


def unpacked(text: str) -> str:
    """The text itself, unless it is packed. Raises ValueError or msgspec's errors."""
    if not text.startswith('{"packed":'):
        return text
    deflated = msgspec.json.decode(text, type=_Envelope).packed
    inflater = zlib.decompressobj()
    try:
        inflated = inflater.decompress(deflated, _MOST_BYTES)
    except zlib.error as error:
        raise ValueError(f"it can't be unpacked: {error}") from None
    if not inflater.eof:
        raise ValueError(f"it is cut short, or unpacks to over {_MOST_BYTES >> 20} MiB")
    return inflated.decode()

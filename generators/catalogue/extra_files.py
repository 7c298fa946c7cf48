"""The files that an archive carries beside its module: each way of loading them, and of saving them."""

from bc_suite.golden import values
from bc_suite.golden.record import Action
from generators.cases import Case, ints
from generators.programs import WRITERS

_STORED = {
    "labels.json": '["cat", "dog"]',
    "empty": "",
    "notes/read me.txt": "caf\u00e9 \u732b\r\nbefore\x00after\n",
    "version": "not the archive's own",
    "long.txt": "0123456789" * 60,
}
_EVERY_NAME = values.List(list(_STORED))
_SOME_NAMES = values.List(["absent.txt", "labels.json"])
_TO_SAVE = values.Dict([*_STORED.items(), ("bytes.bin", ints(0, 255, 128, 10, 13, 0))])

CASES = [
    Case(
        "extra-files",
        "return 1",
        then=(
            ("load_from_path", [_EVERY_NAME]),
            ("load_from_buffer", [_EVERY_NAME]),
            ("load_from_path", [_SOME_NAMES]),
            ("load_from_buffer", [_SOME_NAMES]),
            ("save_to_path", [_TO_SAVE]),
            ("save_to_buffer", [_TO_SAVE]),
            ("save_for_mobile", [_TO_SAVE]),
        ),
        rounds=1,
        after_loading=([Action(name="extra_files")],),
        extra_files=_STORED,
        writers=WRITERS,
    )
]

"""Changing some entries of a manifest's text, and nothing that the user wrote around them."""

from collections.abc import Mapping

import msgspec
import tomlkit
from tomlkit.items import Comment, Item, Table, Whitespace

from bc_suite.jobs.migrate.entry import ModelEntry, as_item, quoted_key


def with_entries(text: str, changes: Mapping[str, ModelEntry | None]) -> str:
    """None removes an entry."""
    document = tomlkit.parse(text)
    if "models" not in document:
        document["models"] = tomlkit.table(is_super_table=True)
    models = document["models"]
    for name, entry in changes.items():
        old = models.get(name)
        if old is None and entry is not None:
            models[quoted_key(name)] = _table(entry, [], [])
        elif not isinstance(old, Table) or _has_comment_on_a_key(old):
            continue
        elif entry is not None:
            models[quoted_key(name)] = _table(entry, *_comments_around(old))
        elif "#" not in old.as_string():
            del models[name]
    return tomlkit.dumps(document).rstrip("\n") + "\n"


def _has_comment_on_a_key(table: Table) -> bool:
    """Such an entry is left as it is, since the comment would go with the value."""
    values = [item for key, item in table.value.body if key is not None]
    return bool(table.trivia.comment) or any(item.trivia.comment or "#" in item.as_string() for item in values)


def _comments_around(table: Table) -> tuple[list[Item], list[Item]]:
    """Those among its keys; and the lines after them, which belong with the next heading."""
    among: list[Item] = []
    after: list[Item] = []
    for _, item in table.value.body:
        if isinstance(item, Comment | Whitespace):
            after.append(item)
        else:
            among += [line for line in after if isinstance(line, Comment)]
            after = []
    return among, after


def _table(entry: ModelEntry, before: list[Item], after: list[Item]) -> Table:
    table = tomlkit.table()
    for comment in before:
        table.append(None, comment)
    for key, value in msgspec.to_builtins(entry).items():
        table[key] = as_item(value).multiline(True) if key == "examples" else as_item(value)  # type: ignore[attr-defined]
    table["checksum"] = entry.checksum
    for line in after:
        table.append(None, line)
    return table

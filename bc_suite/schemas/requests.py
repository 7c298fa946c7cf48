"""What a worker can be asked about schemas."""

from bc_suite.readers.requests import Request


class ListSchemas(Request[list[str]], frozen=True):
    """Every schema's text. A release that can't list them is asked for `names`."""

    handler = "schemas.dump"
    answer = list[str]

    names: list[str]


class FindYaml(Request[str | None], frozen=True):
    """The path of the native_functions.yaml that this torch ships, if it does."""

    handler = "schemas.declared"
    answer = str


class ParseSchemas(Request[list[str | None]], frozen=True):
    """For each schema, why torch can't parse it, or None."""

    handler = "schemas.parse"
    answer = list[str | None]

    schemas: list[str]


class RegisterSchemas(Request[list[str | None]], frozen=True):
    """For each schema, why it can't be defined in the scratch namespace, or None."""

    handler = "schemas.register"
    answer = list[str | None]

    namespace: str
    schemas: list[str]

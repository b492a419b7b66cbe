"""The type that each column's cells take, as the alternatives of a JSON Schema."""

from toolkiln import languages
from toolkiln.domain import decimals
from toolkiln.domain.decimals import DECIMAL
from toolkiln.domain.signatures import Schema, options
from toolkiln.domain.tools import Revision
from toolkiln.services.library.example_files.rows import Column

Options = list[Schema]

_OF_KIND: dict[str, Options] = {
    "expect_error": [{"enum": [True, False]}, {"type": "string"}],
    "expect_fields": [{"type": "object"}, {"type": "array"}],
    "user": [{"type": "string"}],
    "state": [{"type": "object"}],
    "expect_runs": [{"type": "boolean"}],
}


def of_column(column: Column, revision: Revision) -> Options:
    schema = revision.input_schema
    if column.is_parameter:
        found = options(schema["properties"].get(column.name, schema["additionalProperties"]), schema)
        return [DECIMAL, *found] if revision.uses_decimals and decimals.is_among(found) else found
    if column.name in _OF_KIND:
        return _OF_KIND[column.name]
    return languages.named(revision.language).results(revision)

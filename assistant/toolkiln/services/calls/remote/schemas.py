"""What a remote tool's schema says of a call, so that a person is asked only about one that can work."""

from contextlib import suppress
from typing import Any


def problem_with(input: dict[str, Any], schema: dict[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    # A schema that cannot be used is the server's affair. With an empty registry, no reference is fetched.
    with suppress(Exception):
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        if error := exceptions.best_match(validator.iter_errors(input)):
            return f"{error.json_path.removeprefix('$').removeprefix('.') or 'the input'}: {error.message[:300]}"
    return None


def with_defaults(input: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    parts = schema["properties"].items() if isinstance(schema["properties"], dict) else ()
    defaults = {name: part["default"] for name, part in parts if isinstance(part, dict) and "default" in part}
    return input | {name: default for name, default in defaults.items() if name not in input}

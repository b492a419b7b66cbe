"""An example in the user's own words, before there is a signature to match it to."""

import json
from typing import Any, Self

from pydantic import BaseModel, model_validator

from toolkiln import languages
from toolkiln.domain.base import show
from toolkiln.domain.decimals import as_expected, as_written
from toolkiln.domain.runs import Case, Kind
from toolkiln.domain.tools import Revision
from toolkiln_sandbox import numerals


class Written(BaseModel):
    value: Any
    text: str | None = None
    """An unquoted value as it was typed, so that 1.10 or 4100 can still reach a `str` parameter."""
    is_dressed: bool = False
    """Typed with commas or a unit, which a tool that returns text has to produce too."""
    doubt: str | None = None
    exactly: str | None = None
    """The value as JSON, if storing it in a paused plan would change a number's digits."""

    @model_validator(mode="after")
    def _keep_digits(self) -> Self:
        if self.exactly:
            self.value = numerals.loads(self.exactly)
        elif (exactly := numerals.dumps(self.value)) != json.dumps(self.value):
            self.exactly = exactly
        return self

    @property
    def is_bare_text(self) -> bool:
        return self.text is not None and isinstance(self.value, str)

    def for_schema(self, schema: dict[str, Any]) -> Any:
        kinds = {option.get("type") for option in schema.get("anyOf", [schema])} - {"null"}
        # Null is a surname.
        if self.value is None:
            return self.text if self.text not in ("null", "None", "none") and "string" in kinds else None
        return self.text if self.text and kinds == {"string"} else self.value


class Given(BaseModel):
    positional: list[Written] = []
    named: dict[str, Written] = {}
    expect: Written | None = None
    function: str | None = None
    kind: Kind = "value"
    """How `expect` is meant. An error needs none, and neither does a run."""
    doubt: str | None = None
    """Why this may not be what the user meant."""
    unread: str | None = None
    """Words near it that may be another example, or more of this one."""

    @property
    def values(self) -> list[Written]:
        return [*self.positional, *self.named.values()]

    @property
    def has_outcome(self) -> bool:
        return self.expect is not None or self.kind != "value"

    @classmethod
    def of(cls, input: dict[str, Any]) -> "Given":
        return cls(named={name: Written(value=value) for name, value in input.items()})

    def bind(self, revision: Revision) -> Case:
        """Where the tool has a context and no such parameters, `user` and `state` are the context's."""
        named, setting = dict(self.named), dict[str, Any]()
        if revision.takes_context:
            if "user" not in revision.parameters and (user := named.pop("user", None)):
                setting["user"] = user.text or str(user.value)
            if "state" not in revision.parameters and isinstance(getattr(named.get("state"), "value", None), dict):
                setting["state"] = named.pop("state").value
        return self.model_copy(update={"named": named}).as_arguments_of(revision).model_copy(update=setting)

    def as_arguments_of(self, revision: Revision) -> Case:
        schemas = revision.input_schema["properties"]
        positional = self.positional
        names = [*schemas, *(f"argument_{number + 1}" for number in range(len(schemas), len(positional)))]
        if not positional and len(schemas) == 1 and self._is_the_one_object(schemas):
            arguments = {names[0]: {name: written.value for name, written in self.named.items()}}
        else:
            given = dict(zip(names, positional, strict=False)) | self.named
            arguments = {name: written.for_schema(schemas.get(name, {})) for name, written in given.items()}
        arguments, expect = as_written(arguments, revision), self.expect and as_expected(self.expect.value)
        if self.kind != "value":
            return Case(input=arguments, expect=expect, has_expect=True, kind=self.kind)
        if self.expect is None:
            return Case(input=arguments)
        if self.expect.is_dressed and languages.named(revision.language).results(revision) == [{"type": "string"}]:
            expect = self.expect.text
        return Case(input=arguments, expect=expect, has_expect=True)

    def has_input_of(self, other: "Given") -> bool:
        """With or without the parameters' names."""
        mine, theirs = ([written.value for written in one.values] for one in (self, other))
        if self.named and other.named and not (self.positional or other.positional):
            return dict(zip(self.named, mine, strict=True)) == dict(zip(other.named, theirs, strict=True))
        return mine == theirs

    def fits(self, revision: Revision) -> bool:
        return revision.accepts(list(self.bind(revision).input))

    def as_call(self, name: str) -> str:
        arguments = [show(written.value) for written in self.positional]
        arguments += [f"{key}={show(written.value)}" for key, written in self.named.items()]
        return f"{name}({', '.join(arguments)}){self._outcome()}"

    def _outcome(self) -> str:
        expected = self.expect and show(self.expect.value)
        match self.kind:
            case "error":
                return f" raises an error that says {expected}" if expected else " raises an error"
            case "fields":
                return f" gives a result with {expected}"
            case "runs":
                return " runs with no error"
            case "value":
                return f" gives {expected}" if expected else ""

    def _is_the_one_object(self, schemas: dict[str, Any]) -> bool:
        [(name, schema)] = schemas.items()
        return bool(self.named) and name not in self.named and (schema.get("type") == "object" or "$ref" in schema)


def from_json(case: dict[str, Any]) -> Given:
    expected = [Written(value=case[key]) for key in ("expect", "expected", "output") if key in case]
    given = Given.of(case["input"] | {name: case[name] for name in ("user", "state") if case.get(name)})
    given.expect = next(iter(expected), None)
    if error := case.get("expect_error"):
        given.kind, given.expect = "error", Written(value=error) if isinstance(error, str) else None
    elif (fields := case.get("expect_fields")) and isinstance(fields, dict | list):
        given.kind, given.expect = "fields", Written(value=fields)
    elif case.get("expect_runs"):
        given.kind, given.expect = "runs", None
    return given

"""Questions that an owner adds to a form, and the answers to them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from models.leads import Answer, FieldKind, FieldLabel
from models.limits import TextLimit, limit_of
from services.errors import Invalid
from services.people.phones import clean_phone

MOST_FIELDS = 12
MOST_CHOICES = 30
Answers = Mapping[str, str | bool | None]
FieldKey = Annotated[str, TextLimit(40, pattern="[a-z][a-zA-Z0-9]*", pattern_help="Use a word such as companySize.")]


class ExtraField(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    key: FieldKey
    label: FieldLabel
    kind: FieldKind
    required: bool = False
    choices: list[Answer] = []

    @model_validator(mode="after")
    def _choices_fit(self) -> Self:
        distinct = len({choice.casefold() for choice in self.choices}) == len(self.choices)
        if self.kind == FieldKind.CHOICE and not (distinct and 2 <= len(self.choices) <= MOST_CHOICES):
            raise ValueError(f"Give from 2 to {MOST_CHOICES} different choices.")
        if self.kind != FieldKind.CHOICE and self.choices:
            raise ValueError("Only a field of the kind “choice” has choices.")
        return self


def _field_list(fields: list[ExtraField]) -> list[ExtraField]:
    if len(fields) > MOST_FIELDS:
        raise ValueError(f"A form has at most {MOST_FIELDS} extra fields.")
    if len({field.key for field in fields}) < len(fields):
        raise ValueError("Each field needs a key of its own.")
    return fields


ExtraFields = Annotated[list[ExtraField], AfterValidator(_field_list)]


def key_for(label: str, taken: Sequence[str]) -> str:
    """The name of a field's answer in JSON: "Company size" becomes companySize."""
    words = re.findall("[a-z]+", unicodedata.normalize("NFKD", label.lower()).encode("ascii", "ignore").decode())
    stem = ("".join([*words[:1], *map(str.title, words[1:])]) or "field")[:36]
    return next(key for key in (stem, *(f"{stem}{n}" for n in range(2, MOST_FIELDS + 2))) if key not in taken)


def _clean(field: Mapping[str, Any], given: str | bool | None) -> str | bool | None:
    if field["kind"] == FieldKind.CHECKBOX:
        if isinstance(given, str):
            raise ValueError("Answer with true or false.")
        if field["required"] and not given:
            raise ValueError("Tick this box to go on.")
        return bool(given)
    if isinstance(given, bool):
        raise ValueError("Answer with text.")
    if not ((given or "").strip() or field["required"]):
        return None
    text: str = limit_of(Answer).clean(given or "")
    if field["kind"] == FieldKind.CHOICE:
        for choice in field["choices"]:
            if choice.casefold() == text.casefold():
                return str(choice)
        raise ValueError("Pick one of the choices.")
    return clean_phone(text) if field["kind"] == FieldKind.PHONE else text


def answer_row(field: Mapping[str, Any], value: str | bool) -> dict[str, Any]:
    return {"key": field["key"], "label": field["label"], "kind": field["kind"], "value": value}


def clean_answers(fields: Sequence[Mapping[str, Any]], given: Answers | None) -> list[dict[str, Any]] | None:
    if given is not None and not (fields and given.keys() <= {field["key"] for field in fields}):
        raise Invalid.field("answers", "This form does not have these fields.")
    kept, problems = [], {}
    for field in fields:
        try:
            if (value := _clean(field, (given or {}).get(field["key"]))) is not None:
                kept.append(answer_row(field, value))
        except ValueError as problem:
            problems[f"answers.{field['key']}"] = str(problem)
    if problems:
        raise Invalid(fields=problems)
    return kept or None

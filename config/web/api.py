"""JSON in and out: camelCase, no unknown fields, and one shape for lists."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from typing import Annotated, Any, Self, TypeVar

import sqlalchemy as sa
from flask import Response, jsonify, request
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from sqlalchemy.orm import InstrumentedAttribute
from werkzeug.exceptions import UnsupportedMediaType

from services.errors import Invalid
from services.paging import DEFAULT_PAGE_SIZE, PageSize, page_of
from services.transaction import Transaction
from services.zones import utc_text

T = TypeVar("T")
Json = dict[str, Any]

WORKSPACE_HEADER = "Foyer-Workspace"


def _in_utc(instant: datetime) -> datetime:
    try:
        return instant.astimezone(UTC)
    except OverflowError:
        raise ValueError("This time is out of range.") from None


Instant = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class Fields(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")


class Body(Fields):
    """A request body. Its fields are named as the service's arguments are."""

    @classmethod
    def read(cls) -> Self:
        data = request.get_data()
        if data and not request.is_json:
            raise UnsupportedMediaType("Send the body as application/json.")
        try:
            return cls.model_validate_json(data or b"{}", strict=True)
        except ValidationError as error:
            raise Invalid.from_validation(error) from None

    @classmethod
    def arguments(cls) -> dict[str, Any]:
        """The fields that were sent, for `service(..., **arguments)`."""
        return cls.read().model_dump(exclude_unset=True)


class ListQuery(Fields):
    cursor: str | None = None
    limit: PageSize = DEFAULT_PAGE_SIZE

    @classmethod
    def read(cls) -> Self:
        try:
            return cls.model_validate({name: value for name, value in request.args.items() if value})
        except ValidationError as error:
            raise Invalid.from_validation(error) from None

    def answer(
        self, tx: Transaction, query: sa.Select[T], time: InstrumentedAttribute[datetime], present: Callable[[T], Json]
    ) -> Response:
        page = page_of(tx, query, time, cursor=self.cursor, limit=self.limit)
        return jsonify(items=[present(item) for item in page.items], nextCursor=page.next_cursor)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return utc_text(value)
    return value.isoformat() if isinstance(value, date) else value


def show(record: object, *names: str, **more: Any) -> Json:
    """These attributes of a record, and any further values, under camelCase names."""
    values: Mapping[str, Any] = {**{name: getattr(record, name) for name in names}, **more}
    return {to_camel(name): _plain(value) for name, value in values.items()}

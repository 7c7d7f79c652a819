"""The services, resources and free slots that forms and filters offer."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa
import wtforms

from backoffice.desk import reading
from backoffice.grid.filters import Filter, titles_of
from config.web.booking import slot_token
from config.web.forms import Form
from config.web.times import clock, day_text, reader_zone
from models.booking import BookableService, Resource, Slot
from services import booking
from services.booking.local_times import start_of_day


def record_choice(label: str, **options: Any) -> Any:
    """The service checks the choice, and says more than "not a valid choice"."""
    return wtforms.SelectField(
        label, coerce=lambda value: UUID(str(value)) if value else None, validate_choice=False, **options
    )


def has_several_resources() -> bool:
    return len(booking.all_resources(reading())) > 1


class PlacementForm(Form):
    """Which service, on which resource. With only one resource, nobody is asked."""

    service_id = record_choice("Service", validators=[wtforms.validators.DataRequired("Create a service first.")])
    resource_id = record_choice("With or in")

    def fit(self, rows: Sequence[Any]) -> None:
        services = booking.active_services(reading())
        self.service_id.choices = [(each.id, f"{each} ({each.duration_minutes} minutes)") for each in services]
        self.resource_id.choices = [(each.id, each.name) for each in booking.all_resources(reading())]
        if not has_several_resources():
            del self.resource_id


def zone_warning(rows: Sequence[Any]) -> Iterator[str]:
    """A new workspace is on UTC, which is rarely what its owner means."""
    now, zone = reading().now, booking.business_zone(reading())
    if now.astimezone(zone).utcoffset() != now.astimezone(reader_zone()).utcoffset():
        yield (
            f"These times are in the business's zone, {zone.key}, while your browser is in {reader_zone().key}. "
            "If that is not the business's zone, change it under Booking policy first."
        )


def slot_choices(slots: sa.Select[Slot], wanted: date) -> tuple[date, list[tuple[str, str]]]:
    """The free times of the wanted day or, if it has none, of the next day that has some."""
    tx, zone = reading(), reader_zone()
    ahead = slots.where(Slot.starts_at >= start_of_day(wanted, zone)).order_by(
        Slot.starts_at, Slot.service_name, Slot.id
    )
    if (first := tx.session.scalar(ahead.limit(1))) is None:
        return wanted, [("", "No slot is free from this day on")]
    day, choices = first.starts_at.astimezone(zone).date(), []
    for slot in tx.session.scalars(ahead.where(Slot.starts_at < start_of_day(day + timedelta(1), zone))):
        parts = (
            f"{day_text(day, 'EEE d MMM')}, {clock(slot.starts_at)}",
            slot.service_name,
            booking.resource_name(tx, slot.resource_id),
        )
        choices.append((slot_token(slot), " · ".join(filter(None, parts))))
    return day, [("", "Pick a time"), *choices]


def by_service(column: Any) -> Filter:
    return Filter("service", "Service", lambda value: column == UUID(value), lambda: titles_of(BookableService, "name"))


def by_resource(column: Any) -> Filter:
    return Filter("resource", "Resource", lambda value: column == UUID(value), lambda: titles_of(Resource, "name"))

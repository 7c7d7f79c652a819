"""A month of days and one day's times, in the visitor's zone."""

from calendar import Calendar
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from config.web.times import reader_zone
from models.booking import Resource, Slot
from services import booking
from services.booking.local_times import start_of_day
from services.transaction import Transaction

_SHOWN = Slot.id, Slot.revision, Slot.starts_at, Slot.local_start_text, Slot.duration_minutes, Slot.resource_id


@dataclass
class Picker:
    # Those that have a free slot, if there is a choice.
    resources: list[Resource]
    resource_id: UUID | None
    day: date | None = None
    times: list[Any] = field(default_factory=list)
    free_days: set[date] = field(default_factory=set)
    # The nearest free day of an earlier and of a later month.
    earlier: date | None = None
    later: date | None = None

    @property
    def weeks(self) -> list[list[date]]:
        return Calendar().monthdatescalendar(self.day.year, self.day.month) if self.day else []


def _nearest(tx: Transaction, slots: sa.Select[Slot], day: date, *, ahead: bool) -> date | None:
    edge = start_of_day(day, reader_zone())
    query = slots.with_only_columns(Slot.starts_at).where(Slot.starts_at >= edge if ahead else Slot.starts_at < edge)
    found = tx.connection.scalar(query.order_by(Slot.starts_at if ahead else Slot.starts_at.desc()).limit(1))
    return found.astimezone(reader_zone()).date() if found else None


def pick(tx: Transaction, slots: sa.Select[Slot], wanted: date | None, resource_id: UUID | None = None) -> Picker:
    """The wanted day if it has a free slot, or else the nearest one that does."""
    zone, resources = reader_zone(), list(booking.all_resources(tx))
    if len(resources) > 1:
        offering = set(tx.connection.scalars(slots.with_only_columns(Slot.resource_id).distinct()))
        resources = [resource for resource in resources if resource.id in offering]
    picker = Picker(resources if len(resources) > 1 else [], None)
    if any(resource.id == resource_id for resource in picker.resources):
        picker.resource_id, slots = resource_id, slots.where(Slot.resource_id == resource_id)
    wanted = wanted or tx.now.astimezone(zone).date()
    day = picker.day = _nearest(tx, slots, wanted, ahead=True) or _nearest(tx, slots, wanted, ahead=False)
    if day is None:
        return picker

    first = day.replace(day=1)
    after = (first + timedelta(days=31)).replace(day=1)
    month = slots.where(Slot.starts_at >= start_of_day(first, zone), Slot.starts_at < start_of_day(after, zone))
    # One button for a time that several resources offer.
    for slot in tx.connection.execute(month.with_only_columns(*_SHOWN).order_by(Slot.starts_at, Slot.id)):
        picker.free_days.add(its_day := slot.starts_at.astimezone(zone).date())
        if its_day == day and not (picker.times and picker.times[-1].starts_at == slot.starts_at):
            picker.times.append(slot)
    picker.earlier, picker.later = _nearest(tx, slots, first, ahead=False), _nearest(tx, slots, after, ahead=True)
    return picker

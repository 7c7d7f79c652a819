"""Turning weekly hours into dated slots. The caller holds the hours' service and resource."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import accumulate
from uuid import UUID, uuid4

from models.booking import BookableService, Booking, Closure, DayOff, Resource, Slot, SlotState, WeeklyHours
from services.booking.local_times import each_day, start_of_day
from services.booking.pattern import starts_on
from services.booking.policy import business_today, business_zone
from services.booking.slots import LONGEST_REACH, booked_among, close, slot_values
from services.transaction import Transaction

# A slot that the hours would publish in just this way again is left as it is.
_SAME = ("starts_at", "ends_at", "free_at", "zone_id", "service_name")


@dataclass
class Plan:
    """What publishing some hours does, for its preview and its report."""

    id: UUID
    last_day: date
    added: list[datetime] = field(default_factory=list)
    clashing: list[datetime] = field(default_factory=list)
    days_off: list[date] = field(default_factory=list)
    kept: int = 0
    withdrawn: int = 0
    # The booked slots that the hours no longer give.
    still_booked: list[UUID] = field(default_factory=list)


class _Spans:
    """Stretches of time, which may overlap one another."""

    def __init__(self, spans: Iterable[tuple[datetime, datetime]]) -> None:
        ordered = sorted(spans)
        self.starts = [start for start, _ in ordered]
        self.latest_ends = list(accumulate((end for _, end in ordered), max))

    def touch(self, start: datetime, end: datetime) -> bool:
        earlier = bisect_left(self.starts, end)
        return earlier > 0 and self.latest_ends[earlier - 1] > start


def days_off(tx: Transaction, resource_id: UUID, first: date, last: date) -> set[date]:
    theirs = DayOff.resource_id.is_(None) | (DayOff.resource_id == resource_id)
    spells = tx.session.scalars(tx.select(DayOff).where(theirs, DayOff.last_day >= first, DayOff.first_day <= last))
    return {day for spell in spells for day in each_day(max(first, spell.first_day), min(last, spell.last_day))}


def withdraw(
    tx: Transaction, resource_id: UUID, slots: Sequence[Slot], plan: Plan, starts: Container[datetime] = ()
) -> None:
    """A booked slot at one of the `starts` is not marked: when its booking leaves, that time is free again."""
    booked = booked_among(tx, Booking.resource_id == resource_id, Booking.starts_at > tx.now)
    for slot in slots:
        if slot.id not in booked:
            close(slot, Closure.HOURS_CHANGED)
            plan.withdrawn += 1
        elif slot.starts_at in starts:
            slot.closure = None
        else:
            close(slot, Closure.HOURS_CHANGED, booked=True)
            plan.still_booked.append(slot.id)


def open_slots_of(tx: Transaction, hours: WeeklyHours) -> Sequence[Slot]:
    ahead = Slot.resource_id == hours.resource_id, Slot.starts_at > tx.now
    return tx.lock_where(Slot, *ahead, Slot.hours_id == hours.id, Slot.state == SlotState.OPEN)


def generate(
    tx: Transaction,
    hours: WeeklyHours,
    service: BookableService,
    resource: Resource,
    first: date,
    last: date,
    *,
    replacing: Sequence[Slot] = (),
) -> Plan:
    """Add the slots that are missing on these days, and withdraw those of `replacing` that the hours no longer give."""
    zone, plan = business_zone(tx), Plan(hours.id, last)
    first = max(first, hours.first_day, business_today(tx))
    closed = days_off(tx, resource.id, first, last)
    plan.days_off = sorted(day for day in closed if day.weekday() in hours.weekdays)
    wanted = {}
    for day in (day for day in each_day(first, last) if day not in closed):
        for start in (start for start in starts_on(day, hours, service.duration_minutes, zone) if start > tx.now):
            values = slot_values(service, resource, start, zone, hours.buffer_minutes)
            wanted[tuple(values[name] for name in _SAME)] = values

    span = start_of_day(first, zone) - LONGEST_REACH, start_of_day(last + timedelta(1), zone) + LONGEST_REACH
    nearby = tx.session.scalars(
        tx.select(Slot).where(Slot.resource_id == resource.id, Slot.starts_at.between(*span))
    ).all()
    kept = set()
    for slot in (slot for slot in nearby if slot.hours_id == hours.id and slot.state == SlotState.OPEN):
        if wanted.pop(tuple(getattr(slot, name) for name in _SAME), None):
            slot.closure = None
            kept.add(slot.id)
    plan.kept, starts = len(kept), {values["starts_at"] for values in wanted.values()}
    withdraw(tx, resource.id, [slot for slot in replacing if slot.id not in kept], plan, starts)

    standing = [slot for slot in nearby if slot.state == SlotState.OPEN]
    busy = _Spans((slot.starts_at, slot.free_at) for slot in ([] if resource.shared_hours else standing))
    offered = {slot.starts_at for slot in standing if slot.service_id == service.id}
    by_staff = (slot for slot in nearby if slot.closure == Closure.STAFF and slot.service_id == service.id)
    blocked = _Spans((slot.starts_at, slot.ends_at) for slot in by_staff)
    for values in wanted.values():
        start = values["starts_at"]
        if start in offered or busy.touch(start, values["free_at"]) or blocked.touch(start, values["ends_at"]):
            plan.clashing.append(start)
        else:
            plan.added.append(start)
            tx.append(Slot, id=uuid4(), hours_id=hours.id, **values)
    return plan

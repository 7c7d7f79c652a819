"""Days on which a resource, or every resource, takes no appointments. They count in the workspace's zone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from uuid import UUID

from models.booking import BookableService, Booking, Closure, DayOff, Resource, ShortName, Slot, SlotState, WeeklyHours
from models.events import EventKind
from services.actors import Actor
from services.booking.generation import days_off
from services.booking.hours import renew
from services.booking.local_times import require_sane_year, start_of_day
from services.booking.locks import lock_resource
from services.booking.policy import business_today, business_zone
from services.booking.slots import booked_among, close, reopen, rival_of, slots_near
from services.errors import Invalid
from services.events import record
from services.guard import OWNERS, guarded
from services.transaction import Transaction

LONGEST_SPELL = timedelta(days=366)
# The zone may have changed since the days off were added, and with it the days that their slots fall on.
ZONE_SPREAD = timedelta(days=2)


@dataclass(frozen=True)
class Closed:
    id: UUID
    blocked: int
    still_booked: list[UUID]


def _lock_resources(tx: Transaction, resource_id: UUID | None) -> Sequence[Resource]:
    return [lock_resource(tx, resource_id)] if resource_id else tx.lock_where(Resource)


def _lock_slots_on(tx: Transaction, first: date, last: date, resources: Sequence[Resource]) -> Sequence[Slot]:
    zone = business_zone(tx)
    since, until = max(tx.now, start_of_day(first, zone)), start_of_day(last + timedelta(1), zone)
    theirs = Slot.resource_id.in_([resource.id for resource in resources])
    return tx.lock_where(Slot, theirs, Slot.starts_at >= since, Slot.starts_at < until)


@guarded(OWNERS)
def add_days_off(
    tx: Transaction,
    actor: Actor,
    *,
    label: ShortName,
    first_day: date,
    last_day: date | None = None,
    resource_id: UUID | None = None,
) -> Closed:
    """Blocks the free slots that start on those days. Bookings stay, for staff to move or cancel."""
    last_day = last_day or first_day
    require_sane_year(first_day, "first_day")
    if not timedelta(0) <= last_day - first_day <= LONGEST_SPELL:
        raise Invalid.field("last_day", "The last day cannot come before the first, or more than a year after it.")
    resources = _lock_resources(tx, resource_id)
    if last_day < business_today(tx):
        raise Invalid.field("first_day", "These days have passed. Check the date.")
    spell = tx.add(DayOff(label=label, resource_id=resource_id, first_day=first_day, last_day=last_day))
    slots = [slot for slot in _lock_slots_on(tx, first_day, last_day, resources) if slot.state == SlotState.OPEN]
    booked = booked_among(tx, Booking.starts_at >= start_of_day(first_day, business_zone(tx)))
    for slot in slots:
        close(slot, slot.closure or Closure.DAY_OFF, booked=slot.id in booked)
    staying = [slot.id for slot in slots if slot.id in booked]
    record(tx, actor, EventKind.DAY_OFF_ADDED, spell, blocked=len(slots) - len(staying))
    return Closed(spell.id, len(slots) - len(staying), staying)


def _lift(tx: Transaction, first: date, last: date, resource: Resource) -> None:
    zone, still_off = business_zone(tx), days_off(tx, resource.id, first, last)
    for slot in _lock_slots_on(tx, first, last, [resource]):
        if slot.closure != Closure.DAY_OFF or slot.starts_at.astimezone(zone).date() in still_off:
            continue
        if slot.state == SlotState.OPEN:
            slot.closure = None
        elif slot.hours_id or rival_of(slot, resource, slots_near(tx, [slot])):
            slot.closure = Closure.HOURS_CHANGED  # the hours, as they are now, publish the day anew
        else:
            reopen(slot, resource)


@guarded(OWNERS)
def remove_days_off(tx: Transaction, actor: Actor, *, spell_id: UUID) -> DayOff:
    tx.lock_where(BookableService, shared=True)
    resources = _lock_resources(tx, tx.get(DayOff, spell_id).resource_id)
    spell = tx.lock(DayOff, spell_id)
    tx.session.delete(spell)
    tx.flush()
    days = spell.first_day - ZONE_SPREAD, spell.last_day + ZONE_SPREAD
    for resource in resources:
        _lift(tx, *days, resource)
    renew(tx, WeeklyHours.resource_id.in_([resource.id for resource in resources]), replace=False, days=days)
    record(tx, actor, EventKind.DAY_OFF_REMOVED, spell)
    return spell

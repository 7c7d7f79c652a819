"""Dated slots, which are the only truth about what is offered."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from models.booking import BookableService, Booking, BookingStatus, Closure, LocalStart, Resource, Slot, SlotState
from models.events import EventKind
from models.limits import Revision
from services.actors import Actor
from services.booking.local_times import full_text, parse_full_text
from services.booking.locks import lock_resource, lock_slots, share_service
from services.errors import Conflict, Invalid
from services.events import record
from services.guard import OWNERS, guarded, require_revision
from services.transaction import Transaction

# The longest appointment and the longest buffer: no slot that starts earlier than this can reach another.
LONGEST_REACH = timedelta(hours=8)


def share_offered_service(tx: Transaction, service_id: UUID) -> BookableService:
    service = share_service(tx, service_id)
    if not service.active:
        raise Invalid.field("service_id", "This service is turned off. Turn it on first.")
    return service


def slot_values(
    service: BookableService, resource: Resource, start: datetime, zone: ZoneInfo, buffer_minutes: int = 0
) -> dict[str, Any]:
    end = start + timedelta(minutes=service.duration_minutes)
    return {
        "service_id": service.id,
        "resource_id": resource.id,
        "starts_at": start,
        "ends_at": end,
        "free_at": end + timedelta(minutes=buffer_minutes),
        "zone_id": zone.key,
        "local_start_text": full_text(start, zone),
        "service_name": service.name,
        "duration_minutes": service.duration_minutes,
        "shared": resource.shared_hours,
        "state": SlotState.OPEN,
        "revision": 1,
    }


def booked_among(tx: Transaction, *conditions: sa.ColumnElement[bool]) -> set[UUID]:
    """The ids of the slots that have a confirmed booking. Ask after locking their resources."""
    confirmed = tx.select(Booking).with_only_columns(Booking.slot_id).where(Booking.status == BookingStatus.CONFIRMED)
    return set(tx.connection.scalars(confirmed.where(*conditions)))


def slots_near(tx: Transaction, slots: Collection[Slot]) -> list[Slot]:
    near = (
        sa.and_(
            Slot.resource_id == slot.resource_id, Slot.starts_at.between(slot.starts_at - LONGEST_REACH, slot.ends_at)
        )
        for slot in slots
    )
    return list(tx.session.scalars(tx.select(Slot).where(sa.or_(sa.false(), *near))))


def rival_of(slot: Slot, resource: Resource, neighbours: Iterable[Slot]) -> Slot | None:
    """The open slot that the constraints would not let this one stand beside."""
    for other in neighbours:
        if other is not slot and other.resource_id == resource.id and other.state == SlotState.OPEN:
            overlaps = other.starts_at < slot.ends_at and slot.starts_at < other.ends_at
            repeats = (other.service_id, other.starts_at) == (slot.service_id, slot.starts_at)
            if repeats or (overlaps and not resource.shared_hours):
                return other
    return None


def _require_room(slot: Slot, resource: Resource, neighbours: Iterable[Slot]) -> None:
    if rival := rival_of(slot, resource, neighbours):
        raise Conflict(f"This would overlap an open slot of {resource}: {rival}.", code="overlap")


def close(slot: Slot, why: Closure, *, booked: bool = False) -> None:
    """A booked slot stays open for its booking, and is blocked once that leaves."""
    slot.closure = why
    if not booked:
        slot.state, slot.revision = SlotState.BLOCKED, slot.revision + 1


def release(slot: Slot) -> None:
    """Its booking has left."""
    if slot.closure:
        close(slot, slot.closure)


def reopen(slot: Slot, resource: Resource) -> None:
    slot.state, slot.closure, slot.revision = SlotState.OPEN, None, slot.revision + 1
    slot.shared = resource.shared_hours


@guarded(OWNERS)
def create_slot(
    tx: Transaction, actor: Actor, *, service_id: UUID, local_start: LocalStart, resource_id: UUID | None = None
) -> Slot:
    field = "local_start_with_offset_and_zone"
    start, zone = parse_full_text(local_start, field)
    service, resource = share_offered_service(tx, service_id), lock_resource(tx, resource_id)
    if start <= tx.now:
        raise Invalid.field(field, "That time has passed. Check the date.")
    slot = Slot(**slot_values(service, resource, start, zone))
    _require_room(slot, resource, slots_near(tx, [slot]))
    record(tx, actor, EventKind.SLOT_CREATED, tx.add(slot))
    return slot


def _lock_with_surroundings(tx: Transaction, slot_ids: Collection[UUID]) -> None:
    if any(not tx.holds(slot_id) for slot_id in slot_ids):
        lock_slots(tx, slot_ids)
        tx.memo[booked_among] = booked_among(tx, Booking.slot_id.in_(slot_ids))
        tx.memo[slots_near] = slots_near(tx, tx.lock_all(Slot, slot_ids))


def _lock_at(tx: Transaction, slot_id: UUID, expected_revision: int, state: SlotState) -> Slot:
    if slots_near not in tx.memo:
        _lock_with_surroundings(tx, [slot_id])
    slot = tx.lock(Slot, slot_id)
    require_revision(slot.revision, expected_revision)
    if slot.state != state:
        raise Conflict(f"This slot is already {slot.state}.", code="wrong_state")
    return slot


@guarded(OWNERS, lock_batch=_lock_with_surroundings)
def block_slot(tx: Transaction, actor: Actor, *, slot_id: UUID, expected_revision: Revision) -> Slot:
    slot = _lock_at(tx, slot_id, expected_revision, SlotState.OPEN)
    if slot.id in tx.memo[booked_among]:
        raise Conflict("This slot is booked. Move or cancel its booking first.", code="slot_booked")
    close(slot, Closure.STAFF)
    record(tx, actor, EventKind.SLOT_BLOCKED, slot)
    return slot


@guarded(OWNERS, lock_batch=_lock_with_surroundings)
def unblock_slot(tx: Transaction, actor: Actor, *, slot_id: UUID, expected_revision: Revision) -> Slot:
    slot = _lock_at(tx, slot_id, expected_revision, SlotState.BLOCKED)
    resource = tx.lock(Resource, slot.resource_id)
    _require_room(slot, resource, tx.memo[slots_near])
    reopen(slot, resource)
    record(tx, actor, EventKind.SLOT_UNBLOCKED, slot)
    return slot

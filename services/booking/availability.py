"""Which slots can be booked. A list of them is a hint: booking asks the same again under its locks."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from models.booking import BookableService, Booking, BookingStatus, Resource, Slot, SlotState
from services.errors import Conflict, Invalid
from services.transaction import Transaction

LONGEST_RANGE = timedelta(days=60)


def all_resources(tx: Transaction) -> Sequence[Resource]:
    query = tx.select(Resource).order_by(Resource.created_at, Resource.id)
    return tx.once(all_resources, lambda: tx.session.scalars(query).all())


def resource_name(tx: Transaction, resource_id: UUID | str) -> str | None:
    """None where there is only one, whose name would tell a customer nothing."""
    names = {str(resource.id): resource.name for resource in all_resources(tx)}
    return names.get(str(resource_id)) if len(names) > 1 else None


def is_clear(moving: UUID | None = None) -> sa.ColumnElement[bool]:
    """No confirmed booking, other than the one that is moving, touches the slot or its buffer.

    A resource's bookings never overlap, so only the last one to start before the slot is over can reach it.
    """
    other = aliased(Booking)
    rivals = other.resource_id == Slot.resource_id, other.status == BookingStatus.CONFIRMED, other.id != moving
    last = sa.select(other.free_at).where(*rivals, other.starts_at < Slot.free_at).order_by(other.starts_at.desc())
    return sa.func.coalesce(last.limit(1).correlate(Slot).scalar_subquery(), Slot.starts_at) <= Slot.starts_at


def booking_window(tx: Transaction) -> tuple[datetime, datetime]:
    policy = tx.workspace
    return tx.now + timedelta(minutes=policy.booking_lead_minutes), tx.now + timedelta(days=policy.max_advance_days)


def free_slots(tx: Transaction, *, moving: Booking | None = None, in_window: bool = True) -> sa.Select[Slot]:
    offered = Slot.service_id.in_(
        tx.select(BookableService).with_only_columns(BookableService.id).filter_by(active=True)
    )
    query = tx.select(Slot).where(Slot.state == SlotState.OPEN, Slot.starts_at > tx.now, offered)
    if in_window:
        query = query.where(Slot.starts_at.between(*booking_window(tx)))
    if moving:
        return query.where(Slot.service_id == moving.service_id, Slot.id != moving.slot_id, is_clear(moving.id))
    return query.where(is_clear())


def starting_within(tx: Transaction, since: datetime | None, until: datetime | None) -> sa.ColumnElement[bool]:
    since = since or tx.now
    if until is not None and not timedelta(0) < until - since <= LONGEST_RANGE:
        raise Invalid.field("to", "The range must end after it starts, and span at most 60 days.")
    return sa.and_(Slot.starts_at >= since, Slot.starts_at < (until or since + LONGEST_RANGE))


def require_bookable(
    tx: Transaction, slot: Slot, expected_revision: int, *, moving: Booking | None = None, in_window: bool = True
) -> None:
    """The slot, its resource and its service are locked."""
    earliest, latest = booking_window(tx)
    if not tx.get(BookableService, slot.service_id).active:
        raise Conflict("This service is not being offered any more.", code="service_disabled")
    if slot.state != SlotState.OPEN or slot.revision != expected_revision:
        raise Conflict("That time is no longer offered. Pick another.", code="slot_changed")
    if not tx.connection.scalar(sa.select(Slot.id).where(Slot.id == slot.id, is_clear(moving.id if moving else None))):
        raise Conflict("Someone else has just taken that time. Pick another.", code="slot_taken")
    if slot.starts_at <= tx.now or (in_window and slot.starts_at < earliest):
        raise Conflict("It is too late to book that time. Pick a later one.", code="too_soon")
    if in_window and slot.starts_at > latest:
        raise Conflict("That time is too far ahead to be booked yet. Pick an earlier one.", code="too_far_ahead")

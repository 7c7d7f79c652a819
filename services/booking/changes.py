"""The three things that can happen to a booking, whoever asks. The caller has locked, authorized and replayed."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from models.booking import (
    BookableService,
    Booking,
    BookingAction,
    BookingChange,
    BookingStatus,
    Customer,
    NoticeChannel,
    Slot,
)
from models.events import EventKind
from services.actors import Actor
from services.booking.availability import require_bookable
from services.booking.locks import lock_slots, share_service
from services.booking.notices import announce
from services.booking.slots import release
from services.errors import Conflict, Invalid, Stale
from services.events import record
from services.guard import acting_member
from services.receipts import Request, remember, replayed
from services.transaction import Transaction

_ACTIONS = {
    EventKind.BOOKED: (BookingAction.BOOK, BookingAction.OWNER_BOOK),
    EventKind.BOOKING_MOVED: (BookingAction.RESCHEDULE, BookingAction.OWNER_RESCHEDULE),
    EventKind.BOOKING_CANCELLED: (BookingAction.CANCEL, BookingAction.OWNER_CANCEL),
}


def replay(tx: Transaction, request: Request) -> BookingChange | None:
    """Ask with the customer locked: a twin of this request holds the same row until it has committed."""
    receipt = replayed(tx, request)
    return tx.get(BookingChange, receipt.result_id) if receipt and receipt.result_id else None


def _snapshot(slot: Slot | None) -> dict[str, Any] | None:
    if slot is None:
        return None
    return {
        **{name: str(getattr(slot, name)) for name in ("id", "service_id", "resource_id")},
        **{name: getattr(slot, name).isoformat() for name in ("starts_at", "ends_at")},
        **{name: getattr(slot, name) for name in ("service_name", "zone_id", "local_start_text", "duration_minutes")},
    }


def _place(tx: Transaction, booking: Booking, slot: Slot) -> None:
    """A new appointment takes today's policy with it."""
    cutoff = tx.workspace.self_change_cutoff_minutes
    booking.slot_id, booking.resource_id = slot.id, slot.resource_id
    booking.starts_at, booking.free_at = slot.starts_at, slot.free_at
    booking.policy_revision, booking.cutoff_minutes = tx.workspace.policy_revision, cutoff
    booking.deadline_at = slot.starts_at - timedelta(minutes=cutoff)
    booking.attendance, booking.reminded = None, False


def _commit_change(
    tx: Transaction,
    actor: Actor,
    request: Request,
    kind: EventKind,
    booking: Booking,
    old: Slot | None,
    new: Slot | None,
    reason: str | None,
) -> BookingChange:
    member = acting_member(tx, actor)
    booking.revision, booking.updated_at = booking.revision + 1, tx.now
    change = BookingChange(
        booking_id=booking.id,
        revision=booking.revision,
        action=_ACTIONS[kind][member is not None],
        account_id=actor.account_id,
        member_id=member and member.id,
        reason=reason,
        old_slot=_snapshot(old),
        new_slot=_snapshot(new),
        policy_revision=booking.policy_revision,
        cutoff_minutes=booking.cutoff_minutes,
        deadline_at=booking.deadline_at,
    )
    remember(tx, request, tx.add(change).id)
    record(tx, actor, kind, booking, revision=booking.revision)
    announce(tx, booking, change)
    if old:
        release(old)
    return change


def lock_target(tx: Transaction, slot_id: UUID) -> Slot:
    share_service(tx, tx.get(Slot, slot_id).service_id)
    lock_slots(tx, [slot_id])
    return tx.lock(Slot, slot_id)


def make_booking(
    tx: Transaction,
    actor: Actor,
    request: Request,
    customer: Customer,
    slot: Slot,
    channel: NoticeChannel,
    answer: str | None,
    reason: str | None = None,
) -> BookingChange:
    question = tx.get(BookableService, slot.service_id).question
    booking = Booking(
        customer_id=customer.id,
        person_id=customer.person_id,
        service_id=slot.service_id,
        status=BookingStatus.CONFIRMED,
        channel=channel,
        question=question if answer else None,
        answer=answer,
        revision=0,
    )
    _place(tx, tx.add(booking), slot)
    return _commit_change(tx, actor, request, EventKind.BOOKED, booking, None, slot, reason)


def require_current(booking: Booking, expected_revision: int) -> None:
    if booking.status != BookingStatus.CONFIRMED:
        raise Conflict("This booking has been cancelled.", code="wrong_state")
    if booking.revision != expected_revision:
        raise Stale("This booking has changed since you looked. Check it, then try again.")


def require_active(customer: Customer) -> None:
    if not customer.active:
        raise Conflict("This customer is deactivated. Enrol them again first.", code="customer_inactive")


def move_to(
    tx: Transaction,
    actor: Actor,
    request: Request,
    booking: Booking,
    slot_id: UUID,
    expected_slot_revision: int,
    reason: str | None = None,
) -> BookingChange:
    old, new = tx.lock(Slot, booking.slot_id), tx.lock(Slot, slot_id)
    require_active(tx.lock(Customer, booking.customer_id))
    if new.service_id != booking.service_id:
        raise Invalid.field("new_slot_id", "A booking can move only to a slot of the same service.")
    if new is old:
        raise Conflict("The booking is at that time already.", code="same_slot")
    require_bookable(tx, new, expected_slot_revision, moving=booking)
    _place(tx, booking, new)
    return _commit_change(tx, actor, request, EventKind.BOOKING_MOVED, booking, old, new, reason)


def call_off(
    tx: Transaction, actor: Actor, request: Request, booking: Booking, reason: str | None = None
) -> BookingChange:
    """Nothing about the service, the slot or the booking window can stand in its way."""
    booking.status, booking.attendance = BookingStatus.CANCELLED, None
    old = tx.lock(Slot, booking.slot_id)
    return _commit_change(tx, actor, request, EventKind.BOOKING_CANCELLED, booking, old, None, reason)

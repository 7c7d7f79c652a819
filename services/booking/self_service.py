"""What customers do to their own bookings."""

from uuid import UUID

import sqlalchemy as sa

from models.booking import Booking, BookingAnswer, BookingChange, BookingStatus, Customer, NoticeChannel
from models.limits import Revision
from models.people import PersonName
from models.requests import Realm
from services.actors import Actor
from services.booking.access import admit
from services.booking.availability import require_bookable
from services.booking.changes import call_off, lock_target, make_booking, move_to, replay, require_current
from services.booking.customers import lock_self
from services.booking.locks import lock_booking
from services.errors import Conflict, NotFound
from services.guard import guarded
from services.receipts import Request, RequestKey
from services.transaction import Transaction


def _request(tx: Transaction, actor: Actor, key: UUID | str, *fields: object) -> Request:
    return Request(Realm.PUBLIC, tx.workspace_id, key, (actor.account_id, *fields))


def is_at_limit(tx: Transaction, customer: Customer) -> bool:
    if not customer.self_enrolled:
        return False
    ahead = Booking.customer_id == customer.id, Booking.status == BookingStatus.CONFIRMED, Booking.starts_at > tx.now
    return (
        tx.connection.execute(sa.select(sa.func.count()).where(*ahead)).scalar_one() >= tx.workspace.max_future_bookings
    )


def can_change(tx: Transaction, booking: Booking) -> bool:
    return booking.status == BookingStatus.CONFIRMED and tx.now < booking.deadline_at


@guarded(None)
def book(
    tx: Transaction,
    actor: Actor,
    *,
    slot_id: UUID,
    expected_slot_revision: Revision,
    channel: NoticeChannel,
    request_key: RequestKey,
    answer: BookingAnswer | None = None,
    name: PersonName | None = None,
) -> BookingChange:
    customer = lock_self(tx, actor, name)
    request = _request(tx, actor, request_key, "book", slot_id, expected_slot_revision, channel, answer)
    if done := replay(tx, request):
        return done
    slot = lock_target(tx, slot_id)
    if is_at_limit(tx, customer):
        message = "You have as many upcoming bookings as can be made online. Move or cancel one, or ask the business."
        raise Conflict(message, code="booking_limit")
    require_bookable(tx, slot, expected_slot_revision)
    return make_booking(tx, actor, request, customer, slot, channel, answer)


def _lock_changeable(
    tx: Transaction, customer: Customer | None, booking_id: UUID, expected_revision: int, target_id: UUID | None = None
) -> Booking:
    if customer is None or tx.get(Booking, booking_id).customer_id != customer.id:
        raise NotFound
    booking = lock_booking(tx, booking_id, target_id=target_id)
    require_current(booking, expected_revision)
    if not can_change(tx, booking):
        raise Conflict("It is too late to change this booking online. Please ask the business.", code="too_late")
    return booking


@guarded(None)
def move_own(
    tx: Transaction,
    actor: Actor,
    *,
    booking_id: UUID,
    expected_revision: Revision,
    slot_id: UUID,
    expected_slot_revision: Revision,
    request_key: RequestKey,
) -> BookingChange:
    customer = admit(tx, actor, lock=True)
    request = _request(tx, actor, request_key, "move", booking_id, expected_revision, slot_id, expected_slot_revision)
    if done := replay(tx, request):
        return done
    booking = _lock_changeable(tx, customer, booking_id, expected_revision, slot_id)
    return move_to(tx, actor, request, booking, slot_id, expected_slot_revision)


@guarded(None)
def cancel_own(
    tx: Transaction, actor: Actor, *, booking_id: UUID, expected_revision: Revision, request_key: RequestKey
) -> BookingChange:
    customer = admit(tx, actor, lock=True)
    request = _request(tx, actor, request_key, "cancel", booking_id, expected_revision)
    if done := replay(tx, request):
        return done
    return call_off(tx, actor, request, _lock_changeable(tx, customer, booking_id, expected_revision))

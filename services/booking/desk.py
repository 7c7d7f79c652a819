"""What staff do to bookings. They pass a customer's deadline, but only with a reason that is kept."""

from datetime import timedelta
from uuid import UUID

from models.booking import Attendance, Booking, BookingAnswer, BookingChange, Customer, NoticeChannel, Reason
from models.events import EventKind
from models.limits import Revision
from models.people import PersonName
from models.requests import Realm
from services.actors import Actor
from services.booking.availability import booking_window, require_bookable
from services.booking.changes import (
    call_off,
    lock_target,
    make_booking,
    move_to,
    replay,
    require_active,
    require_current,
)
from services.booking.customers import lock_caller
from services.booking.locks import lock_booking, lock_bookings
from services.errors import Conflict, Invalid
from services.events import record
from services.guard import DESK, guarded
from services.people.emails import Email
from services.people.phones import Phone
from services.receipts import Request, RequestKey
from services.transaction import Transaction

# People arrive early, but nobody is a no-show before the start.
MARKABLE_BEFORE = {Attendance.ATTENDED: timedelta(hours=1), Attendance.NO_SHOW: timedelta(0)}


def _request(tx: Transaction, actor: Actor, key: UUID | str, *fields: object) -> Request:
    return Request(Realm.STAFF, tx.workspace_id, key, (actor.account_id, *fields))


@guarded(DESK)
def book_for(
    tx: Transaction,
    actor: Actor,
    *,
    customer_id: UUID | None = None,
    name: PersonName | None = None,
    email: Email | None = None,
    phone: Phone | None = None,
    slot_id: UUID,
    expected_slot_revision: Revision,
    channel: NoticeChannel,
    request_key: RequestKey,
    answer: BookingAnswer | None = None,
    reason: Reason | None = None,
) -> BookingChange:
    """For a known customer, or for a caller by name. A time outside the booking window needs a reason."""
    who = customer_id, name, email, phone
    request = _request(tx, actor, request_key, "book", *who, slot_id, expected_slot_revision, channel, answer, reason)
    tx.lock_name(f"request {request_key}")  # a new caller has no row to queue on
    if done := replay(tx, request):
        return done
    if customer_id and not (name or email or phone):
        customer = tx.lock(Customer, customer_id)
    elif name and not customer_id:
        customer = lock_caller(tx, actor, name, email, phone)
    else:
        raise Invalid.field("name", "Give either a customer's id, or a caller's name and details.")
    slot = lock_target(tx, slot_id)
    require_active(customer)
    if channel == NoticeChannel.EMAIL and customer.email is None:
        raise Invalid.field("channel", "There is no email address to mail. Add one, or book without mail.")
    require_bookable(tx, slot, expected_slot_revision, in_window=False)
    earliest, latest = booking_window(tx)
    if not (reason or earliest <= slot.starts_at <= latest):
        message = "This time is outside the booking window. Give a reason to book it anyway."
        raise Conflict(message, code="outside_window", fields={"reason": message})
    return make_booking(tx, actor, request, customer, slot, channel, answer, reason)


@guarded(DESK)
def move_booking(
    tx: Transaction,
    actor: Actor,
    *,
    booking_id: UUID,
    expected_revision: Revision,
    slot_id: UUID,
    expected_slot_revision: Revision,
    reason: Reason,
    request_key: RequestKey,
) -> BookingChange:
    booking = lock_booking(tx, booking_id, target_id=slot_id)
    fields = booking_id, expected_revision, slot_id, expected_slot_revision, reason
    request = _request(tx, actor, request_key, "move", *fields)
    if done := replay(tx, request):
        return done
    require_current(booking, expected_revision)
    return move_to(tx, actor, request, booking, slot_id, expected_slot_revision, reason)


@guarded(DESK, lock_batch=lock_bookings)
def cancel_booking(
    tx: Transaction,
    actor: Actor,
    *,
    booking_id: UUID,
    expected_revision: Revision,
    reason: Reason,
    request_key: RequestKey,
) -> BookingChange:
    booking = lock_booking(tx, booking_id)
    request = _request(tx, actor, request_key, "cancel", booking_id, expected_revision, reason)
    if done := replay(tx, request):
        return done
    require_current(booking, expected_revision)
    return call_off(tx, actor, request, booking, reason)


def can_mark(tx: Transaction, booking: Booking, attendance: Attendance) -> bool:
    return tx.now >= booking.starts_at - MARKABLE_BEFORE[attendance]


@guarded(DESK, lock_batch=lock_bookings)
def mark_attendance(
    tx: Transaction, actor: Actor, *, booking_id: UUID, expected_revision: Revision, attendance: Attendance | None
) -> Booking:
    """None takes the mark back. The appointment is the same, so there is no new revision and no notice."""
    booking = lock_booking(tx, booking_id)
    require_current(booking, expected_revision)
    if attendance and not can_mark(tx, booking, attendance):
        raise Conflict("This appointment has not started yet.", code="too_early")
    booking.attendance = attendance
    record(tx, actor, EventKind.ATTENDANCE_MARKED, booking, attendance=attendance)
    return booking

"""Each change has one notice. It goes by mail only if that was asked for, and only to where the customer is now."""

from models.booking import BookableService, Booking, BookingChange, BookingStatus, Customer, NoticeChannel
from models.mail import MailProblem, Message, MessageKind
from services import mail
from services.booking.access import can_sign_in
from services.booking.availability import resource_name
from services.booking.calendars import invitation
from services.booking.customers import NOT_MAILABLE, booking_link, recipient_of
from services.booking.local_times import in_words
from services.errors import Conflict
from services.guard import DESK
from services.staff import active_staff, tell_member
from services.transaction import Transaction

_NEWS = {
    MessageKind.BOOKING_CONFIRMED: "New booking",
    MessageKind.BOOKING_MOVED: "Moved booking",
    MessageKind.BOOKING_CANCELLED: "Cancelled booking",
}


def draft_notice(
    tx: Transaction, kind: MessageKind, booking: Booking, change: BookingChange, customer: Customer
) -> mail.Draft:
    """It holds nothing that a customer typed, and no reason that staff gave."""
    to = recipient_of(tx, customer) if booking.channel == NoticeChannel.EMAIL else None
    place = tx.once(booking.service_id, lambda: tx.get(BookableService, booking.service_id)).place
    link = booking_link(tx, f"bookings/{booking.id}") if can_sign_in(tx, customer) else ""
    text = mail.worded(
        tx,
        kind,
        service=change.slot["service_name"],
        time=in_words(change.slot["local_start_text"]),
        old_time=in_words(change.old_slot["local_start_text"]) if change.old_slot else "",
        duration=f"{change.slot['duration_minutes']} minutes",
        place=place or "",
        resource=resource_name(tx, change.slot["resource_id"]) or "",
        reference=booking.reference,
        link=link,
    )
    calendar = invitation(tx, change, place, link, to) if to and kind != MessageKind.BOOKING_REMINDER else None
    return mail.Draft(kind, to, *text, calendar=calendar, about_id=change.id, person_id=booking.person_id)


def _kind_of(change: BookingChange) -> MessageKind:
    if change.new_slot is None:
        return MessageKind.BOOKING_CANCELLED
    return MessageKind.BOOKING_MOVED if change.old_slot else MessageKind.BOOKING_CONFIRMED


def announce(tx: Transaction, booking: Booking, change: BookingChange) -> None:
    draft = draft_notice(tx, _kind_of(change), booking, change, tx.lock(Customer, booking.customer_id))
    if draft.to:
        mail.queue_message(tx, draft)
    else:
        mail.keep_unsent(tx, draft, MailProblem.RECIPIENT_INACTIVE if booking.channel == NoticeChannel.EMAIL else None)
    facts = {
        "news": _NEWS[draft.kind],
        "service": change.slot["service_name"],
        "time": in_words(change.slot["local_start_text"]),
    }
    for member in active_staff(tx).values():
        if member.wants_booking_mail and member.role in DESK and member.id != change.member_id:
            tell_member(tx, member, MessageKind.BOOKING_NEWS, f"bookings/{booking.id}", **facts)


def _change_of(tx: Transaction, message: Message) -> BookingChange:
    return tx.session.scalars(tx.select(BookingChange).filter_by(id=message.about_id)).one()


def _is_ahead(tx: Transaction, booking: Booking, change: BookingChange) -> bool:
    current = booking.revision == change.revision and booking.status == BookingStatus.CONFIRMED
    return current and booking.starts_at > tx.now


def _is_overtaken(tx: Transaction, message: Message, change: BookingChange) -> bool:
    """Notices go in their order or not at all: a late "confirmed" must not follow a "cancelled"."""
    later = tx.select(Message).join(BookingChange, BookingChange.id == Message.about_id)
    later = later.where(BookingChange.booking_id == change.booking_id, BookingChange.revision > change.revision)
    return any(message.attempts or notice.attempts for notice in tx.session.scalars(later))


def check_notice(tx: Transaction, message: Message) -> MailProblem | None:
    """Just before sending."""
    change = _change_of(tx, message)
    customer = tx.lock(Customer, tx.get(Booking, change.booking_id).customer_id)
    if problem := mail.recipient_problem(message, recipient_of(tx, customer)):
        return problem
    if message.kind == MessageKind.BOOKING_REMINDER and not _is_ahead(tx, tx.lock(Booking, change.booking_id), change):
        return MailProblem.NO_LONGER_NEEDED
    return MailProblem.NO_LONGER_NEEDED if _is_overtaken(tx, message, change) else None


def rewrite_notice(tx: Transaction, message: Message) -> mail.Draft:
    """For a reissue: the same change, to the customer's address of today."""
    change = _change_of(tx, message)
    booking = tx.get(Booking, change.booking_id)
    if booking.revision != change.revision:
        raise Conflict("The booking has changed since, so only its latest notice can be reissued.", code="superseded")
    draft = draft_notice(tx, message.kind, booking, change, tx.get(Customer, booking.customer_id))
    if draft.to is None:
        raise Conflict(NOT_MAILABLE, code="customer_inactive")
    return draft

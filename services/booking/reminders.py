"""Reminders are written when they fall due, from the booking as it is then. So they follow every change."""

from datetime import timedelta

import sqlalchemy as sa

from models.booking import Booking, BookingChange, BookingStatus, Customer, NoticeChannel
from models.mail import MessageKind
from services import mail
from services.booking.locks import lock_customers_of
from services.booking.notices import draft_notice
from services.transaction import Transaction

BATCH = 200


def queue_due_reminders(tx: Transaction) -> int:
    """One batch, and how many it held. Someone who booked after the reminder's time has just been told."""
    if tx.workspace.reminder_hours is None:
        return 0
    ahead = timedelta(hours=tx.workspace.reminder_hours)
    due = (
        Booking.starts_at.between(tx.now, tx.now + ahead),
        Booking.starts_at - Booking.updated_at > ahead,
        Booking.status == BookingStatus.CONFIRMED,
        Booking.channel == NoticeChannel.EMAIL,
        ~Booking.reminded,
    )
    ids = tx.connection.scalars(tx.select(Booking).with_only_columns(Booking.id).where(*due).limit(BATCH)).all()
    if not ids:
        return 0
    lock_customers_of(tx, ids)
    bookings = {booking.id: booking for booking in tx.lock_where(Booking, Booking.id.in_(ids), *due)}
    latest = sa.tuple_(BookingChange.booking_id, BookingChange.revision).in_(
        [(b.id, b.revision) for b in bookings.values()]
    )
    for change in tx.session.scalars(tx.select(BookingChange).where(latest)).all():
        booking = bookings[change.booking_id]
        booking.reminded = True
        draft = draft_notice(tx, MessageKind.BOOKING_REMINDER, booking, change, tx.lock(Customer, booking.customer_id))
        if draft.to:
            mail.queue_message(tx, draft)
    return len(ids)

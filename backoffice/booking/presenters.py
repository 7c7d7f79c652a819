"""Booking records as staff see them in JSON."""

from backoffice.mail.api import present_message
from config.web import booking as shared
from config.web.api import Json, show
from models.booking import BookableService, Booking, Customer, Resource, Slot


def service(found: BookableService) -> Json:
    return shared.present_service(found) | show(found, "place")


def resource(found: Resource) -> Json:
    return show(found, "id", "name", "is_default", "shared_hours", version=found.revision)


def slot(found: Slot, booking: Booking | None = None) -> Json:
    return shared.present_slot(found) | show(
        found, "state", booked=booking is not None, booking_id=booking and booking.id
    )


def customer(found: Customer) -> Json:
    details = "id", "name", "email", "phone", "active", "self_enrolled", "bind_until", "created_at"
    return show(found, *details, user_id=found.account_id)


def booking(found: Booking, revision: int | None = None) -> Json:
    shown = shared.present_booking(found, revision)
    for event, change in zip(shown["events"], found.changes, strict=False):
        notifications = [present_message(message) for message in change.messages]
        event |= show(change, "reason", actor_id=change.account_id, notifications=notifications)
    latest = present_message(shared.notice_of(found.changes[:revision][-1]))
    return shown | show(found, "customer_id", "attendance", customer=customer(found.customer), notification=latest)

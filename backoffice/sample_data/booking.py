"""Sample services on two resources, with weekly hours, customers and a few bookings."""

from collections.abc import Callable
from datetime import time, timedelta
from typing import Any
from uuid import UUID, uuid4

from models.booking import BookableService, NoticeChannel, Slot
from services import booking
from services.actors import Actor
from services.runtime import Foyer
from services.transaction import Transaction, run

CALLERS = ("Sample Bakery", "Sample Florist", "Sample Dental", "Sample Garage", "Sample Café", "Sample Joinery")
WEEKDAYS = [0, 1, 2, 3, 4]


def fill_booking(
    foyer: Foyer,
    workspace_id: UUID,
    *,
    owner: Actor,
    support: Actor,
    client_email: str,
    account: Callable[[str], Actor],
) -> None:
    def call(service: Any, actor: Actor = owner, **arguments: Any) -> Any:
        return run(foyer, workspace_id, service, actor, **arguments)

    def free(service: BookableService, skip: int) -> dict[str, Any]:
        def find(tx: Transaction, _: Actor) -> Slot:
            slots = booking.free_slots(tx).filter_by(service_id=service.id).order_by(Slot.starts_at)
            return tx.session.scalars(slots.offset(skip).limit(1)).one()

        slot = call(find)
        return {"slot_id": slot.id, "expected_slot_revision": slot.revision, "request_key": uuid4()}

    call(booking.update_policy, expected_revision=1, open_enrolment=True, reminder_hours=24)
    main = call(lambda tx, _: booking.all_resources(tx)[0])
    call(booking.update_resource, resource_id=main.id, expected_revision=1, name="Sample adviser", shared_hours=True)
    studio = call(booking.create_resource, name="Sample photo room")
    asks = "What would you like to talk about?"
    intro = call(
        booking.create_service,
        name="Intro call",
        duration_minutes=30,
        place="https://meet.example/sample",
        question=asks,
    )
    review = call(booking.create_service, name="Project review", duration_minutes=60, place="Sample Street 1")
    shoot = call(booking.create_service, name="Photo session", duration_minutes=90, place="Sample Street 1")

    today = call(lambda tx, _: booking.business_today(tx))
    call(booking.add_days_off, label="Sample holiday", first_day=today + timedelta(days=21))
    mornings = {"weekdays": WEEKDAYS, "opens": time(9), "closes": time(12), "first_day": today}
    call(booking.publish_hours, service_id=intro.id, **mornings)
    call(booking.publish_hours, service_id=review.id, **mornings)
    afternoons = {"weekdays": list(range(7)), "opens": time(13), "closes": time(19), "first_day": today}
    call(booking.publish_hours, service_id=shoot.id, resource_id=studio.id, buffer_minutes=30, **afternoons)

    for number, name in enumerate(CALLERS):
        caller = {"name": name, "phone": f"+1 202 555 01{number:02}", "channel": NoticeChannel.IN_APP}
        last = call(booking.book_for, support, **caller, **free((shoot, intro, review)[number % 3], number))
    called_off = {"booking_id": last.booking_id, "expected_revision": 1, "reason": "Sample: they phoned to cancel."}
    call(booking.cancel_booking, support, **called_off, request_key=uuid4())

    client = account(client_email)
    call(booking.enrol_customer, support, email=client_email, name="Sample Client")
    first = call(booking.book, client, channel=NoticeChannel.IN_APP, answer="A sample answer.", **free(intro, 14))
    call(booking.move_own, client, booking_id=first.booking_id, expected_revision=1, **free(intro, 20))

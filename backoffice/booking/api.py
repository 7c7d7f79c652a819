"""Policy, services, slots, customers and bookings as JSON, over the same services as the grids."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from flask import Response
from sqlalchemy.orm import joinedload

from backoffice.booking import bodies
from backoffice.booking import presenters as present
from backoffice.desk import perform, reading
from config.web.access import Routes, staff
from config.web.api import Body, Json, ListQuery
from config.web.booking import FAMILY, WITH_HISTORY, booking_of, present_policy
from models.booking import BookableService, Booking, BookingChange, Customer, Resource, Slot
from services import booking
from services.errors import NotFound
from services.guard import DESK, OWNERS

routes = Routes("booking_api", __name__, url_prefix="/api/admin", family=FAMILY)

BOOKING = "/bookings/<uuid:booking_id>"


def _all(model: Any, present_one: Callable[[Any], Json]) -> Response:
    return ListQuery.read().answer(reading(), reading().select(model), model.created_at, present_one)


def _narrowed(model: Any, asked: ListQuery, *names: str) -> sa.Select[Any]:
    return reading().select(model).filter_by(**asked.model_dump(include=set(names), exclude_none=True))


def _result(change: BookingChange) -> Json:
    return present.booking(booking_of(reading(), change), change.revision)


@routes.get("/settings")
@staff(DESK)
def get_policy() -> Json:
    return present_policy(reading().workspace)


@routes.patch("/settings")
@staff(OWNERS)
def update_policy() -> Json:
    return present_policy(perform(booking.update_policy, **bodies.PolicyChange.arguments()))


@routes.get("/services")
@staff(DESK)
def list_services() -> Response:
    return _all(BookableService, present.service)


@routes.post("/services")
@staff(OWNERS)
def create_service() -> tuple[Json, int]:
    return present.service(perform(booking.create_service, **bodies.NewService.arguments())), 201


@routes.patch("/services/<uuid:service_id>")
@staff(OWNERS)
def update_service(service_id: UUID) -> Json:
    return present.service(perform(booking.update_service, service_id=service_id, **bodies.ServiceChange.arguments()))


@routes.get("/resources")
@staff(DESK)
def list_resources() -> Response:
    return _all(Resource, present.resource)


@routes.post("/resources")
@staff(OWNERS)
def create_resource() -> tuple[Json, int]:
    return present.resource(perform(booking.create_resource, **bodies.NewResource.arguments())), 201


@routes.patch("/resources/<uuid:resource_id>")
@staff(OWNERS)
def update_resource(resource_id: UUID) -> Json:
    changes = bodies.ResourceChange.arguments()
    return present.resource(perform(booking.update_resource, resource_id=resource_id, **changes))


@routes.get("/slots")
@staff(DESK)
def list_slots() -> Response:
    asked = bodies.SlotQuery.read()
    query = _narrowed(Slot, asked, "service_id", "resource_id", "state").options(joinedload(Slot.booking))
    query = query.where(booking.starting_within(reading(), *asked.edges()))
    return asked.answer(reading(), query, Slot.starts_at, lambda slot: present.slot(slot, slot.booking))


@routes.post("/slots")
@staff(OWNERS)
def create_slot() -> tuple[Json, int]:
    return present.slot(perform(booking.create_slot, **bodies.NewSlot.arguments())), 201


@routes.patch("/slots/<uuid:slot_id>/block")
@staff(OWNERS)
def block_slot(slot_id: UUID) -> Json:
    return present.slot(perform(booking.block_slot, slot_id=slot_id, **bodies.Versioned.arguments()))


@routes.patch("/slots/<uuid:slot_id>/unblock")
@staff(OWNERS)
def unblock_slot(slot_id: UUID) -> Json:
    return present.slot(perform(booking.unblock_slot, slot_id=slot_id, **bodies.Versioned.arguments()))


@routes.get("/customers")
@staff(DESK)
def list_customers() -> Response:
    return _all(Customer, present.customer)


@routes.post("/customers")
@staff(DESK)
def enrol_customer() -> tuple[Json, int]:
    return present.customer(perform(booking.enrol_customer, **bodies.NewCustomer.arguments())), 201


@routes.patch("/customers/<uuid:customer_id>/deactivate")
@staff(OWNERS)
def deactivate_customer(customer_id: UUID) -> Json:
    return present.customer(perform(booking.deactivate_customer, customer_id=customer_id, **Body.arguments()))


@routes.get("/bookings")
@staff(DESK)
def list_bookings() -> Response:
    asked = bodies.BookingQuery.read()
    query = _narrowed(Booking, asked, "service_id", "resource_id", "customer_id", "status")
    if asked.since:
        query = query.where(Booking.starts_at >= asked.since)
    if asked.until:
        query = query.where(Booking.starts_at < asked.until)
    query = query.options(WITH_HISTORY, joinedload(Booking.customer))
    return asked.answer(reading(), query, Booking.starts_at, present.booking)


@routes.post("/bookings")
@staff(DESK)
def book_for() -> tuple[Json, int]:
    return _result(perform(booking.book_for, **bodies.BookingForCustomer.arguments())), 201


@routes.get(BOOKING)
@staff(DESK)
def get_booking(booking_id: UUID) -> Json:
    if found := reading().session.scalar(reading().select(Booking).filter_by(id=booking_id).options(WITH_HISTORY)):
        return present.booking(found)
    raise NotFound


@routes.post(f"{BOOKING}/reschedule")
@staff(DESK)
def move_booking(booking_id: UUID) -> Json:
    return _result(perform(booking.move_booking, booking_id=booking_id, **bodies.ReasonedMove.arguments()))


@routes.post(f"{BOOKING}/cancel")
@staff(DESK)
def cancel_booking(booking_id: UUID) -> Json:
    return _result(perform(booking.cancel_booking, booking_id=booking_id, **bodies.ReasonedCancellation.arguments()))


@routes.post(f"{BOOKING}/attendance")
@staff(DESK)
def mark_attendance(booking_id: UUID) -> Json:
    perform(booking.mark_attendance, booking_id=booking_id, **bodies.Mark.arguments())
    return get_booking(booking_id)

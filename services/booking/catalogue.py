"""The services that can be booked."""

from collections.abc import Sequence
from uuid import UUID

from models.booking import BookableService, BookingQuestion, Duration, Place, ShortName, WeeklyHours
from models.events import EventKind
from models.limits import Revision
from services.actors import Actor
from services.booking.hours import renew
from services.events import record
from services.guard import KEEP, OWNERS, Keep, apply_changes, guarded, require_revision
from services.transaction import Transaction


def active_services(tx: Transaction) -> Sequence[BookableService]:
    query = tx.select(BookableService).filter_by(active=True)
    return tx.session.scalars(query.order_by(BookableService.created_at, BookableService.id)).all()


@guarded(OWNERS)
def create_service(
    tx: Transaction,
    actor: Actor,
    *,
    name: ShortName,
    duration_minutes: Duration,
    active: bool = True,
    place: Place | None = None,
    question: BookingQuestion | None = None,
) -> BookableService:
    service = BookableService(
        name=name, duration_minutes=duration_minutes, active=active, place=place, question=question, revision=1
    )
    record(tx, actor, EventKind.SERVICE_CREATED, tx.add(service))
    return service


@guarded(OWNERS)
def update_service(
    tx: Transaction,
    actor: Actor,
    *,
    service_id: UUID,
    expected_revision: Revision,
    name: ShortName | Keep = KEEP,
    duration_minutes: Duration | Keep = KEEP,
    active: bool | Keep = KEEP,
    place: Place | Keep | None = KEEP,
    question: BookingQuestion | Keep | None = KEEP,
    renew_slots: bool = False,
) -> BookableService:
    """Slots keep their name and length, unless weekly hours are asked to renew their free ones."""
    service = tx.lock(BookableService, service_id)
    before = service.name, service.duration_minutes
    service.revision = require_revision(service.revision, expected_revision)
    apply_changes(service, name=name, duration_minutes=duration_minutes, active=active, place=place, question=question)
    if renew_slots and before != (service.name, service.duration_minutes):
        renew(tx, WeeklyHours.service_id == service.id, replace=True)
    record(tx, actor, EventKind.SERVICE_CHANGED, service, active=service.active, revision=service.revision)
    return service

"""Weekly hours: publishing, changing and ending them, and keeping the booking window filled."""

from datetime import date, time, timedelta
from uuid import UUID

import sqlalchemy as sa

from models.booking import BookableService, Buffer, Resource, WeeklyHours
from models.events import EventKind
from models.limits import Revision
from services.actors import SYSTEM, Actor
from services.booking.generation import Plan, generate, open_slots_of, withdraw
from services.booking.locks import lock_resource, share_service
from services.booking.pattern import Weekdays, check_pattern
from services.booking.policy import business_today
from services.booking.slots import share_offered_service
from services.errors import Conflict, Invalid
from services.events import record
from services.guard import OWNERS, apply_changes, guarded, require_revision
from services.transaction import Transaction

FURTHEST_LAST_DAY = timedelta(days=366)


def _horizon(tx: Transaction) -> date:
    return business_today(tx) + timedelta(days=tx.workspace.max_advance_days)


def _lock_hours(tx: Transaction, hours_id: UUID) -> tuple[WeeklyHours, BookableService, Resource]:
    seen = tx.get(WeeklyHours, hours_id)
    service, resource = share_service(tx, seen.service_id), lock_resource(tx, seen.resource_id)
    return tx.lock(WeeklyHours, hours_id), service, resource


def _require_current(hours: WeeklyHours, expected_revision: int) -> int:
    if not hours.active:
        raise Conflict("These hours have been ended.", code="wrong_state")
    return require_revision(hours.revision, expected_revision)


@guarded(OWNERS)
def publish_hours(
    tx: Transaction,
    actor: Actor,
    hours_id: UUID | None = None,
    *,
    expected_revision: Revision = 0,
    service_id: UUID | None = None,
    resource_id: UUID | None = None,
    weekdays: Weekdays,
    opens: time,
    closes: time,
    break_from: time | None = None,
    break_until: time | None = None,
    buffer_minutes: Buffer = 0,
    first_day: date,
    last_day: date | None = None,
) -> Plan:
    """New hours for a service, or with `hours_id` a change to some. Bookings stay as they are either way."""
    if hours_id:
        hours, service, resource = _lock_hours(tx, hours_id)
        revision = _require_current(hours, expected_revision)
    elif service_id:
        service, resource = share_offered_service(tx, service_id), lock_resource(tx, resource_id)
        hours, revision = tx.add(WeeklyHours(service_id=service.id, resource_id=resource.id, active=True)), 1
    else:
        raise Invalid.field("service_id", "Choose a service.")
    apply_changes(hours, weekdays=sorted(set(weekdays)), opens=opens, closes=closes, buffer_minutes=buffer_minutes)
    apply_changes(hours, break_from=break_from, break_until=break_until, first_day=first_day, last_day=last_day)
    check_pattern(hours, service.duration_minutes)
    if last_day and not timedelta(0) <= last_day - business_today(tx) <= FURTHEST_LAST_DAY:
        raise Invalid.field("last_day", "The last day must lie between today and a year from now.")

    hours.revision, hours.filled_until = revision, last_day or _horizon(tx)
    plan = generate(tx, hours, service, resource, first_day, hours.filled_until, replacing=open_slots_of(tx, hours))
    if plan.clashing and not (plan.added or hours_id):
        raise Conflict(
            f"All of these times overlap slots that {resource} already has. To offer several services in the same "
            "hours, turn on shared hours under Resources.",
            code="overlap",
        )
    counts = {"added": len(plan.added), "withdrawn": plan.withdrawn, "skipped": len(plan.clashing)}
    record(tx, actor, EventKind.HOURS_PUBLISHED, hours, **counts, revision=revision)
    return plan


@guarded(OWNERS)
def end_hours(tx: Transaction, actor: Actor, *, hours_id: UUID, expected_revision: Revision) -> Plan:
    hours, _, resource = _lock_hours(tx, hours_id)
    hours.revision, hours.active = _require_current(hours, expected_revision), False
    plan = Plan(hours.id, hours.filled_until)
    withdraw(tx, resource.id, open_slots_of(tx, hours), plan)
    record(tx, actor, EventKind.HOURS_ENDED, hours, withdrawn=plan.withdrawn)
    return plan


def renew(
    tx: Transaction, *which: sa.ColumnElement[bool], replace: bool, days: tuple[date, date] | None = None
) -> None:
    """Publish some hours again as they stand, after what they depend on has changed. Hold their services."""
    current = tx.select(WeeklyHours).where(WeeklyHours.active, *which).order_by(WeeklyHours.created_at)
    tx.lock_all(Resource, set(tx.connection.scalars(current.with_only_columns(WeeklyHours.resource_id))))
    for hours in tx.session.scalars(current).all():
        tx.flush()  # each must see the slots of those before it
        service, resource = tx.get(BookableService, hours.service_id), tx.lock(Resource, hours.resource_id)
        first, last = days or (hours.first_day, hours.filled_until)
        replacing = open_slots_of(tx, hours) if replace else ()
        generate(tx, hours, service, resource, first, min(last, hours.filled_until), replacing=replacing)


def fill_window(tx: Transaction, hours_id: UUID) -> None:
    """Add only the days that have come into the window, so that nothing which staff did to earlier ones is undone."""
    if tx.get(WeeklyHours, hours_id).filled_until >= _horizon(tx):
        return
    hours, service, resource = _lock_hours(tx, hours_id)
    if hours.active and hours.last_day is None and service.active and hours.filled_until < _horizon(tx):
        first, hours.filled_until = hours.filled_until + timedelta(1), _horizon(tx)
        if added := len(generate(tx, hours, service, resource, first, hours.filled_until).added):
            record(tx, SYSTEM, EventKind.HOURS_PUBLISHED, hours, added=added)

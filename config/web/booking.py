"""What the booking routes of both apps share: their family, their request fields and their JSON."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any
from uuid import UUID

import sqlalchemy as sa
import wtforms
from flask_babel import gettext
from pydantic import AfterValidator, Field
from sqlalchemy.orm import selectinload

from config.web.access import Family
from config.web.api import Body, Instant, Json, ListQuery, show
from models.booking import BookableService, Booking, BookingAnswer, BookingChange, BookingStatus, NoticeChannel, Slot
from models.limits import Revision
from models.mail import Message, MessageKind
from models.people import PersonName
from models.workspaces import Workspace
from services.booking.local_times import YEARS
from services.receipts import KeyText
from services.transaction import Transaction

FAMILY = Family(invalid_status=422, outsider_status=403)
WITH_HISTORY = selectinload(Booking.changes).selectinload(BookingChange.messages)


def _as_instant(edge: datetime | date) -> datetime:
    if edge.year not in YEARS:
        raise ValueError("This time is out of range.")
    return edge if isinstance(edge, datetime) else datetime.combine(edge, time(), UTC)


Edge = Annotated[Instant | date, AfterValidator(_as_instant)]


class RangeQuery(ListQuery):
    since: Edge | None = Field(default=None, alias="from")
    until: Edge | None = Field(default=None, alias="to")
    resource_id: UUID | None = None

    def edges(self) -> tuple[Any, Any]:
        return self.since, self.until


class NewBooking(Body):
    slot_id: UUID
    expected_slot_revision: Revision = Field(alias="expectedSlotVersion")
    channel: NoticeChannel = Field(alias="notificationChannel")
    request_key: KeyText
    answer: BookingAnswer | None = None
    name: PersonName | None = None


class Cancellation(Body):
    expected_revision: Revision
    request_key: KeyText


class Move(Cancellation):
    slot_id: UUID = Field(alias="newSlotId")
    expected_slot_revision: Revision = Field(alias="expectedNewSlotVersion")


def slot_token(slot: Slot | sa.Row[*tuple[Any, ...]]) -> str:
    """How a form names a slot as it was when it was offered."""
    return f"{slot.id}.{slot.revision}"


def slot_arguments(token: str | None) -> dict[str, Any]:
    slot_id, _, revision = (token or "").partition(".")
    return {"slot_id": UUID(slot_id), "expected_slot_revision": int(revision)}


def names_a_slot(form: wtforms.Form, field: wtforms.Field) -> None:
    try:
        slot_arguments(field.data)
    except ValueError:
        raise wtforms.ValidationError(gettext("Pick a time.")) from None


def notice_of(change: BookingChange) -> Message:
    """Its latest notice: the first one, or the last reissue."""
    notices = (message for message in change.messages if message.kind != MessageKind.BOOKING_REMINDER)
    return max(notices, key=lambda message: message.revision)


def present_policy(workspace: Workspace) -> Json:
    rules = "booking_lead_minutes", "max_advance_days", "self_change_cutoff_minutes"
    options = "open_enrolment", "max_future_bookings", "reminder_hours"
    return show(workspace, *rules, *options, zone_id=workspace.time_zone, version=workspace.policy_revision)


def present_service(service: BookableService) -> Json:
    return show(service, "id", "name", "duration_minutes", "active", "question", version=service.revision)


def present_slot(slot: Slot) -> Json:
    when = "starts_at", "ends_at", "duration_minutes", "zone_id", "local_start_text"
    return show(slot, "id", "service_id", "service_name", "resource_id", *when, version=slot.revision)


def _snapshot(slot: dict[str, Any] | None) -> Json | None:
    return slot and show(None, **slot | {name: datetime.fromisoformat(slot[name]) for name in ("starts_at", "ends_at")})


def _policy_then(change: BookingChange) -> Json:
    return show(
        None,
        policy_version=change.policy_revision,
        self_change_cutoff_minutes=change.cutoff_minutes,
        self_change_deadline_at=change.deadline_at,
    )


def present_change(change: BookingChange) -> Json:
    """Safe for its customer: no reason, no member and no address."""
    slots = {"old_slot": _snapshot(change.old_slot), "new_slot": _snapshot(change.new_slot)}
    shown = show(change, "id", "revision", "action", "created_at", **slots, notification_state=notice_of(change).state)
    return shown | _policy_then(change)


def present_booking(booking: Booking, revision: int | None = None) -> Json:
    """As it is, or as it was at one revision: a repeated request gets its own result, and no later one."""
    changes = booking.changes[:revision]
    latest = changes[-1]
    slot = _snapshot(latest.slot) or {}
    shown = show(
        booking,
        "id",
        "reference",
        "question",
        "answer",
        "created_at",
        revision=latest.revision,
        status=BookingStatus.CONFIRMED if latest.new_slot else BookingStatus.CANCELLED,
        slot_id=slot.pop("id"),
        notification_channel=booking.channel,
        notification_state=notice_of(latest).state,
        events=[present_change(change) for change in changes],
    )
    return shown | slot | _policy_then(latest)


def booking_of(tx: Transaction, change: BookingChange) -> Booking:
    return tx.session.scalars(tx.select(Booking).filter_by(id=change.booking_id).options(WITH_HISTORY)).one()

"""Dated slots: one at a time from a form, and blocked or unblocked on ticked rows."""

from collections.abc import Sequence
from typing import Any

import wtforms
from flask import render_template
from markupsafe import Markup
from sqlalchemy.orm import joinedload, with_expression

from backoffice.booking.bookings import WITH_WEEKDAY
from backoffice.booking.choices import PlacementForm, by_resource, by_service, zone_warning
from backoffice.booking.operations import BOOK_SLOT
from backoffice.desk import reading
from backoffice.grid.cells import badge, cell, link_to
from backoffice.grid.filters import Filter, by_case, by_date, today
from backoffice.grid.operations import Operation, at_revision
from backoffice.grid.view import WorkspaceView
from config.web.forms import RevisionForm, date_field, time_field
from config.web.times import moment
from models.booking import Booking, Closure, Slot, SlotState
from services import booking
from services.booking.local_times import Occurrence, in_words, resolve

IS_OPEN = Slot.state == SlotState.OPEN
IS_WITHDRAWN = (Slot.state == SlotState.BLOCKED) & (Slot.closure == Closure.HOURS_CHANGED)
_BLOCKED = {Closure.STAFF: "Blocked", Closure.DAY_OFF: "Day off", Closure.HOURS_CHANGED: "Withdrawn"}


class NewSlotForm(PlacementForm):
    day = date_field("Date")
    at = time_field("Start")
    occurrence = wtforms.RadioField(
        "Which one?",
        [wtforms.validators.Optional()],
        choices=[
            (Occurrence.FIRST, "The first, before the clocks go back"),
            (Occurrence.SECOND, "The second, after the clocks have gone back"),
        ],
        coerce=Occurrence,
    )

    def fit(self, rows: Sequence[Any]) -> None:
        super().fit(rows)
        self.zone = booking.business_zone(reading())
        self.at.label.text = f"Start ({self.zone.key})"
        self.occurrence.flags.when_asked = True

    def arguments(self) -> dict[str, Any]:
        values = super().arguments()
        start = resolve(values.pop("day"), values.pop("at"), self.zone, values.pop("occurrence"))
        return values | {"local_start": start}


def _preview(slot: Slot) -> Markup:
    return Markup(
        render_template(
            "booking/slot_preview.html",
            slot=slot,
            window=booking.booking_window(reading()),
            start=in_words(slot.local_start_text),
        )
    )


def state_badge(slot: Slot) -> Markup:
    if slot.booking:
        return link_to(slot.booking, badge("Booked", "good"))
    if slot.state == SlotState.BLOCKED and slot.closure:
        return badge(_BLOCKED[slot.closure])
    if slot.starts_at <= reading().now:
        return badge("Passed")
    if not slot.service.active:
        return badge("Service is off")
    return badge("Free", "info") if slot.clear else badge("Hidden by a booking")


NEW_SLOT = Operation(
    "New slot",
    booking.create_slot,
    "One appointment on one date. For regular times, use weekly hours.",
    "The slot is published.",
    form=NewSlotForm,
    standalone=True,
    warns=zone_warning,
    previews=_preview,
    submit="Publish",
)


class SlotView(WorkspaceView):
    model = Slot
    title = "Slots"
    intro = "Customers can book exactly the free slots that lie in the booking window."
    empty = "Publish weekly hours, or add a single slot."
    order_by, newest_first = "starts_at", False
    unlisted = IS_WITHDRAWN

    column_list = ("starts_at", "service_name", "duration_minutes", "resource", "state")
    column_details_list = (
        *("state", "customer", "starts_at", "ends_at", "buffer", "local_start_text"),
        *("service_name", "resource", "created_at"),
    )
    column_labels = {
        "starts_at": "Starts",
        "ends_at": "Ends",
        "service_name": "Service",
        "duration_minutes": "Minutes",
        "resource": "With or in",
        "local_start_text": "As published",
        "created_at": "Published",
    }
    column_formatters = {
        "starts_at": cell(lambda slot: moment(slot.starts_at, WITH_WEEKDAY)),
        "state": cell(state_badge),
        "local_start_text": cell(lambda slot: in_words(slot.local_start_text)),
        "customer": cell(lambda slot: slot.booking and link_to(slot.booking.customer)),
        "buffer": cell(lambda slot: f"{gap.seconds // 60} minutes" if (gap := slot.free_at - slot.ends_at) else None),
    }
    filters: tuple[Filter, ...] = (
        by_case(
            "state",
            "State",
            free=IS_OPEN & booking.is_clear(),
            booked=Slot.booking.has(),
            blocked=~IS_OPEN & ~IS_WITHDRAWN,
            withdrawn=IS_WITHDRAWN,
        ),
        by_service(Slot.service_id),
        by_resource(Slot.resource_id),
        *by_date(Slot.starts_at),
    )
    loads = (
        with_expression(Slot.clear, booking.is_clear()),
        joinedload(Slot.booking).joinedload(Booking.customer),
        joinedload(Slot.service),
        joinedload(Slot.resource),
    )
    operations = (
        NEW_SLOT,
        BOOK_SLOT,
        Operation(
            "Block",
            booking.block_slot,
            "Nobody can book a blocked slot. A booked one is skipped: move or cancel its booking first.",
            "Blocked.",
            form=RevisionForm,
            initial=at_revision(),
            when=lambda slot: slot.state == SlotState.OPEN and not slot.booking,
            bulk=True,
        ),
        Operation(
            "Unblock",
            booking.unblock_slot,
            "It can be booked again, unless it would overlap another open slot.",
            "Unblocked.",
            form=RevisionForm,
            initial=at_revision(),
            when=lambda slot: slot.state == SlotState.BLOCKED,
            bulk=True,
        ),
    )

    def first_filters(self) -> dict[str, str]:
        return {"from": today().isoformat()}

    def why_skipped(self, row: Slot) -> str:
        return state_badge(row).striptags().lower()

    def describe(self, row: Slot) -> str:
        return Markup("{}, {}").format(row.service_name, moment(row.starts_at, WITH_WEEKDAY))

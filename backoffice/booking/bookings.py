"""The list of bookings, and a booking's page with its history and notices."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from markupsafe import Markup
from sqlalchemy.orm import joinedload

from backoffice.booking.choices import by_resource, by_service
from backoffice.booking.operations import BOOKING_OPERATIONS
from backoffice.grid.cells import cell, code_badge, link_to
from backoffice.grid.filters import Condition, by_code, by_date, today
from backoffice.grid.view import WorkspaceView
from backoffice.mail.messages import PROBLEMS, state_badge
from config.web.booking import WITH_HISTORY, notice_of
from config.web.times import moment
from models.booking import Attendance, Booking, BookingStatus
from models.events import Event, EventKind
from services.booking.local_times import in_words
from services.events import events_about

WITH_WEEKDAY = "EEE d MMM y, HH:mm"


def status_badge(row: Booking) -> Markup:
    return code_badge(row.attendance or row.status)


def _notice(row: Booking) -> Markup | None:
    notice = notice_of(row.changes[-1])
    return None if notice.state == "not_requested" else link_to(notice, state_badge(notice))


class BookingView(WorkspaceView):
    model = Booking
    title = "Bookings"
    intro = "In the order of their appointments. Clear “From” to see earlier ones."
    empty = "Bookings appear here when a customer makes one, or when you book a free slot in the calendar."
    search_hint = "Name, address, phone or reference"
    details_template = "booking/booking.html"
    starts_from = ("New booking", "calendar.index_view")
    order_by, newest_first = "starts_at", False

    column_list = ("starts_at", "customer", "what", "status", "notice")
    column_details_list = (
        *("status", "starts_at", "published", "what", "duration", "resource", "place"),
        *("customer", "contact", "deadline_at", "reference"),
    )
    column_labels = {
        "starts_at": "When",
        "what": "Service",
        "published": "As published",
        "resource": "With or in",
        "deadline_at": "They can change it until",
    }
    column_searchable_list = ("customer.name", "customer.email", "customer.phone")
    column_formatters = {
        "starts_at": cell(lambda row: moment(row.starts_at, WITH_WEEKDAY)),
        "what": cell(lambda row: row.slot.service_name),
        "published": cell(lambda row: in_words(row.slot.local_start_text)),
        "duration": cell(lambda row: f"{row.slot.duration_minutes} minutes"),
        "place": cell(lambda row: row.service.place),
        "contact": cell(lambda row: ", ".join(filter(None, (row.customer.email, row.customer.phone))) or None),
        "status": cell(status_badge),
        "notice": cell(_notice),
    }
    filters = (
        by_code(Booking.status, "Status", BookingStatus),
        by_code(Booking.attendance, "Attendance", Attendance),
        by_service(Booking.service_id),
        by_resource(Booking.resource_id),
        *by_date(Booking.starts_at),
    )
    loads = (joinedload(Booking.customer), joinedload(Booking.slot), WITH_HISTORY)
    operations = BOOKING_OPERATIONS

    def first_filters(self) -> dict[str, str]:
        return {"from": today().isoformat()}

    def matching(self, typed: str) -> Condition:
        return super().matching(typed) | (sa.func.left(Booking.id.cast(sa.Text), 8) == typed.strip().lower())

    def describe(self, row: Booking) -> str:
        return Markup("{}, {}").format(row, moment(row.starts_at, WITH_WEEKDAY))

    def history_about(self, row: Booking) -> Condition:
        return events_about(row.id) & (Event.kind == EventKind.ATTENDANCE_MARKED)  # its page tells the rest

    def page_context(self, row: Booking) -> dict[str, Any]:
        def start_of(slot: dict[str, Any]) -> Markup:
            return moment(datetime.fromisoformat(slot["starts_at"]), WITH_WEEKDAY)

        return {"start_of": start_of, "state_badge": state_badge, "problems": PROBLEMS}

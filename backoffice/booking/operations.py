"""What staff can do to a booking, and the two ways to make one: from a free slot, or from a customer."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa
import wtforms
from flask import url_for

from backoffice.booking.choices import slot_choices
from backoffice.desk import reading
from backoffice.grid.filters import today
from backoffice.grid.operations import Operation, at_revision, mail_switches
from config.web.booking import names_a_slot, slot_arguments, slot_token
from config.web.forms import (
    Checkbox,
    Form,
    RequestKeyField,
    RevisionForm,
    date_field,
    email_field,
    limited,
    phone_field,
)
from config.web.times import reader_zone
from models.booking import (
    Attendance,
    Booking,
    BookingAnswer,
    BookingChange,
    BookingStatus,
    Customer,
    NoticeChannel,
    Reason,
    Slot,
    SlotState,
)
from models.people import PersonName
from services import booking
from services.booking.local_times import YEARS


def _reason_field(description: str = "Kept in the history, for staff only.", *, optional: bool = False) -> Any:
    return limited("Reason", Reason, optional=optional, description=description, render_kw={"rows": 2})


class SlotForm(Form):
    def arguments(self) -> dict[str, Any]:
        values = super().arguments()
        if "mail_them" in values:
            values["channel"] = NoticeChannel.EMAIL if values.pop("mail_them") else NoticeChannel.IN_APP
        slot = slot_arguments(values.pop("slot"))
        return values | slot


class CallerForm(SlotForm):
    request_key = RequestKeyField()
    slot = wtforms.HiddenField(validators=[names_a_slot])
    name = limited("Name", PersonName)
    email = email_field(
        "Email address",
        optional=True,
        description="Optional. A known address, or name and phone, books for that customer.",
        render_kw={},
    )
    phone = phone_field()
    answer = limited("Note", BookingAnswer, optional=True, render_kw={"rows": 2})
    mail_them = Checkbox("Mail them about this booking", description="Only if they asked for it, at this address.")
    reason = _reason_field("Needed for a time outside the booking window.", optional=True)

    def fit(self, rows: Sequence[Slot]) -> None:
        self.answer.label.text = rows[0].service.question or "Note, which the customer can see"
        earliest, latest = booking.booking_window(reading())
        self.reason.flags.when_asked = earliest <= rows[0].starts_at <= latest


class PickerForm(SlotForm):
    """A day first, then one of its free times."""

    request_key = RequestKeyField()
    day = date_field("Day", optional=True)
    slot = wtforms.SelectField("Time", [names_a_slot], validate_choice=False)

    def offer(self, slots: sa.Select[Slot], first_day: date) -> None:
        wanted = self.day.data if self.day.data and self.day.data.year in YEARS else first_day
        day, self.slot.choices = slot_choices(slots, wanted)
        self.refill("day", day)
        self.day.flags.refreshes = "Show its times"
        self.slot.description = f"In {reader_zone().key}."

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in super().arguments().items() if name != "day"}


class CustomerBookingForm(PickerForm):
    answer = limited("Note, which the customer can see", BookingAnswer, optional=True, render_kw={"rows": 2})
    mail_them = Checkbox("Mail them about this booking", description="Only if they asked for it.")
    reason = _reason_field("Needed for a time outside the booking window.", optional=True)

    def fit(self, rows: Sequence[Customer]) -> None:
        self.offer(booking.free_slots(reading(), in_window=False), today())
        self.reason.flags.when_asked = True


class CancelForm(RevisionForm):
    request_key = RequestKeyField()
    reason = _reason_field()


class MoveForm(PickerForm, RevisionForm):
    reason = _reason_field()

    def fit(self, rows: Sequence[Booking]) -> None:
        self.offer(booking.free_slots(reading(), moving=rows[0]), rows[0].starts_at.astimezone(reader_zone()).date())


def _to_its_page(change: BookingChange) -> str:
    return url_for("bookings.details_view", record_id=change.booking_id)


def _is_confirmed(row: Booking) -> bool:
    return row.status == BookingStatus.CONFIRMED


def _mark(label: str, attendance: Attendance) -> Operation:
    return Operation(
        label,
        booking.mark_attendance,
        "This is your own record. The customer is not told.",
        "Marked.",
        form=RevisionForm,
        initial=at_revision(),
        fixed={"attendance": attendance},
        when=lambda row: _is_confirmed(row) and not row.attendance and booking.can_mark(reading(), row, attendance),
        bulk=True,
    )


BOOK_SLOT = Operation(
    "Book",
    booking.book_for,
    "For someone who phoned or came by. They need no account, and booking for them does not give them one.",
    "Booked.",
    form=CallerForm,
    initial=lambda slot: {"slot": slot_token(slot)},
    when=lambda slot: (
        slot.state == SlotState.OPEN and slot.clear and slot.service.active and slot.starts_at > reading().now
    ),
    takes_id=False,
    goes_to=_to_its_page,
)
BOOK_CUSTOMER = Operation(
    "Book",
    booking.book_for,
    "The booking shows on their own page too, if they sign in.",
    "Booked.",
    form=CustomerBookingForm,
    when=lambda customer: customer.active,
    goes_to=_to_its_page,
)
BOOKING_OPERATIONS = (
    *mail_switches(
        booking.set_booking_mail, "wants_booking_mail", "bookings", "each booking that others make, move or cancel"
    ),
    _mark("Attended", Attendance.ATTENDED),
    _mark("No-show", Attendance.NO_SHOW),
    Operation(
        "Move",
        booking.move_booking,
        "This works even after the customer's own deadline. They are mailed if they asked for mail.",
        "The booking is moved.",
        form=MoveForm,
        initial=at_revision(),
        when=lambda row: _is_confirmed(row) and row.customer.active and not row.attendance,
        in_grid=False,
    ),
    Operation(
        "Cancel booking",
        booking.cancel_booking,
        "Others can then book the time, unless you block it. The customer is mailed if they asked for mail.",
        "Cancelled.",
        form=CancelForm,
        initial=at_revision(),
        when=_is_confirmed,
        bulk=True,
        danger=True,
        in_grid=False,
    ),
    Operation(
        "Remove mark",
        booking.mark_attendance,
        "It is then marked neither as attended nor as a no-show.",
        "The mark is removed.",
        form=RevisionForm,
        initial=at_revision(),
        fixed={"attendance": None},
        when=lambda row: row.attendance,
        in_grid=False,
    ),
)

"""Weekly hours and days off. Each shows what it would do to the slots before it does it."""

from calendar import day_abbr
from collections.abc import Sequence
from itertools import groupby
from typing import Any
from uuid import UUID

from flask import render_template, url_for
from markupsafe import Markup
from sqlalchemy.orm import joinedload

from backoffice.booking.choices import (
    PlacementForm,
    by_resource,
    by_service,
    has_several_resources,
    record_choice,
    zone_warning,
)
from backoffice.desk import reading
from backoffice.grid.cells import badge, cell
from backoffice.grid.filters import by_case
from backoffice.grid.operations import Operation, at_revision
from backoffice.grid.view import WorkspaceView
from config.web.forms import Checkboxes, Form, RevisionForm, date_field, limited, time_field
from config.web.times import day_text
from models.booking import Booking, BookingStatus, Buffer, DayOff, ShortName, WeeklyHours
from services import booking
from services.booking.days_off import Closed
from services.booking.generation import Plan

DAYS_PREVIEWED = 7
PATTERN = ("weekdays", "opens", "closes", "break_from", "break_until", "buffer_minutes", "first_day", "last_day")


class PatternForm(Form):
    weekdays = Checkboxes("Days", choices=list(enumerate(day_abbr)), coerce=int, default=[0, 1, 2, 3, 4])
    opens = time_field("From")
    closes = time_field("Until")
    break_from = time_field("Break from", optional=True)
    break_until = time_field("Break until", optional=True)
    buffer_minutes = limited("Buffer", Buffer, default=0, description="Minutes kept free after each appointment.")
    first_day = date_field("First day", default=lambda: booking.business_today(reading()))
    last_day = date_field("Last day", optional=True, description="Empty keeps the booking window filled.")

    def fit(self, rows: Sequence[Any]) -> None:
        super().fit(rows)
        self.weekdays.description = f"The times below are in {reading().workspace.time_zone}."


class NewHoursForm(PatternForm, PlacementForm):
    pass


class HoursForm(PatternForm, RevisionForm):
    pass


class DaysOffForm(Form):
    label = limited("What for", ShortName, description="Such as “Public holiday”. Only staff see it.")
    first_day = date_field("First day")
    last_day = date_field("Last day", optional=True, description="Empty for a single day.")
    resource_id = record_choice("For")

    def fit(self, rows: Sequence[Any]) -> None:
        self.resource_id.choices = [
            ("", "Everyone"),
            *((each.id, each.name) for each in booking.all_resources(reading())),
        ]
        if not has_several_resources():
            del self.resource_id


def _bookings_in(slot_ids: Sequence[UUID]) -> Sequence[Booking]:
    query = reading().select(Booking).where(Booking.slot_id.in_(slot_ids)).filter_by(status=BookingStatus.CONFIRMED)
    loads = joinedload(Booking.customer), joinedload(Booking.slot)
    return reading().session.scalars(query.options(*loads).order_by(Booking.starts_at)).all()


def _preview_plan(plan: Plan) -> Markup:
    zone = booking.business_zone(reading())
    starts = groupby((start.astimezone(zone) for start in plan.added), key=lambda local: local.date())
    days = [(day, [f"{local:%H:%M}" for local in times]) for day, times in starts]
    clashing = [start.astimezone(zone) for start in plan.clashing[:3]]
    context = {"days": days[:DAYS_PREVIEWED], "more_days": max(0, len(days) - DAYS_PREVIEWED), "clashing": clashing}
    return Markup(
        render_template(
            "booking/plan_preview.html", plan=plan, zone=zone, staying=_bookings_in(plan.still_booked), **context
        )
    )


def _preview_closing(closed: Closed) -> Markup:
    return Markup(
        render_template("booking/closing_preview.html", closed=closed, staying=_bookings_in(closed.still_booked))
    )


def _times(hours: WeeklyHours) -> str:
    edges = [hours.opens, hours.break_from, hours.break_until, hours.closes]
    shown = [f"{edge:%H:%M}" for edge in edges if edge is not None]
    return ", ".join(f"{since}–{until}" for since, until in zip(shown[::2], shown[1::2], strict=True))


def _state(hours: WeeklyHours) -> Markup:
    if not hours.active:
        return badge("Ended")
    return (
        badge(f"Until {day_text(hours.last_day, 'd MMM y')}", "info")
        if hours.last_day
        else badge("Kept filled", "good")
    )


def _day_cell(name: str) -> Any:
    return cell(lambda row: day_text(getattr(row, name), "EEE d MMM y"))


NEW_HOURS = Operation(
    "New weekly hours",
    booking.publish_hours,
    "Foyer turns these hours into dated slots, and shows them to you first.",
    "The hours are published.",
    form=NewHoursForm,
    standalone=True,
    warns=zone_warning,
    previews=_preview_plan,
    submit="Publish",
)


class HoursView(WorkspaceView):
    model = WeeklyHours
    title = "Weekly hours"
    intro = "Each makes dated slots for one service, in the business's time zone."
    empty = "Say on which days and at which times a service is offered, and Foyer makes the slots."

    column_list = ("name", "resource", "weekdays", "times", "buffer_minutes", "active")
    column_details_list = ("service", *column_list[1:], "first_day", "filled_until")
    column_labels = {
        "name": "Service",
        "resource": "With or in",
        "weekdays": "Days",
        "buffer_minutes": "Buffer",
        "active": "State",
        "filled_until": "Slots made until",
    }
    column_formatters = {
        "name": cell(lambda hours: hours.service.name),
        "weekdays": cell(lambda hours: ", ".join(day_abbr[day] for day in hours.weekdays)),
        "times": cell(_times),
        "buffer_minutes": cell(lambda hours: f"{hours.buffer_minutes} minutes" if hours.buffer_minutes else None),
        "active": cell(_state),
        "first_day": _day_cell("first_day"),
        "filled_until": _day_cell("filled_until"),
    }
    filters = (
        by_case("state", "State", current=WeeklyHours.active.is_(True), ended=WeeklyHours.active.is_(False)),
        by_service(WeeklyHours.service_id),
        by_resource(WeeklyHours.resource_id),
    )
    loads = (joinedload(WeeklyHours.service), joinedload(WeeklyHours.resource))
    operations = (
        NEW_HOURS,
        Operation(
            "Change",
            booking.publish_hours,
            "Free slots are replaced to match these hours, and the service's name and length of today. Bookings stay.",
            "The hours are changed.",
            form=HoursForm,
            initial=at_revision(*PATTERN),
            when=lambda hours: hours.active,
            warns=zone_warning,
            previews=_preview_plan,
            submit="Publish",
        ),
        Operation(
            "End",
            booking.end_hours,
            "Their free slots are withdrawn, and no more are made. Bookings stay.",
            "The hours have ended.",
            form=RevisionForm,
            initial=at_revision(),
            when=lambda hours: hours.active,
            danger=True,
            submit="End these hours",
        ),
    )


class DayOffView(WorkspaceView):
    model = DayOff
    title = "Days off"
    intro = "Holidays and absences, in the business's time zone."
    empty = "Add the days on which you take no appointments."

    column_list = column_details_list = ("label", "first_day", "last_day", "resource")
    column_labels = {"label": "What for", "resource": "For"}
    column_formatters = {
        "first_day": _day_cell("first_day"),
        "last_day": _day_cell("last_day"),
        "resource": cell(lambda spell: str(spell.resource or "Everyone")),
    }
    loads = (joinedload(DayOff.resource),)
    operations = (
        Operation(
            "Add days off",
            booking.add_days_off,
            "Free slots on these days are blocked, and weekly hours skip them.",
            "The days off are added.",
            form=DaysOffForm,
            standalone=True,
            previews=_preview_closing,
        ),
        Operation(
            "Remove",
            booking.remove_days_off,
            "These days can be booked again, as your weekly hours and single slots offer them.",
            "The days off are removed.",
            danger=True,
            goes_to=lambda _: url_for(".index_view"),
        ),
    )

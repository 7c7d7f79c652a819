"""The booking policy's page."""

from typing import Any

from markupsafe import Markup

from backoffice.desk import reading
from backoffice.grid.cells import cell
from backoffice.grid.filters import Condition
from backoffice.grid.operations import Operation
from backoffice.grid.view import WorkspacePage
from backoffice.workspaces.settings import zone_field
from config.web.access import staff
from config.web.forms import Checkbox, RevisionForm, limited
from config.web.times import span_text
from models.events import Event, EventKind
from models.workspaces import AdvanceDays, BookingLimit, NoticeMinutes, ReminderHours, Workspace
from services import booking
from services.events import events_about
from services.guard import OWNERS

RULES = (
    *("time_zone", "booking_lead_minutes", "max_advance_days", "self_change_cutoff_minutes"),
    *("reminder_hours", "open_enrolment", "max_future_bookings"),
)


class PolicyForm(RevisionForm):
    time_zone = zone_field("Published slots keep their zone. To renew the free ones, change their weekly hours.")
    booking_lead_minutes = limited(
        "Least notice", NoticeMinutes, description="In minutes. With 120, a slot can be booked until two hours before."
    )
    max_advance_days = limited("Furthest ahead", AdvanceDays, description="In days.")
    self_change_cutoff_minutes = limited(
        "Deadline for changes",
        NoticeMinutes,
        description="Minutes before the start, until which customers can move or cancel. 1440 is one day.",
    )
    reminder_hours = limited(
        "Reminder", ReminderHours, optional=True, description="Hours before the start. Empty for no reminders."
    )
    open_enrolment = Checkbox(
        "Open enrolment", description="Anyone can see your services and free times, and book after proving an address."
    )
    max_future_bookings = limited(
        "Upcoming bookings each", BookingLimit, description="The most for someone who came in by open enrolment."
    )


def _editing(workspace: Workspace) -> dict[str, Any]:
    return {"expected_revision": workspace.policy_revision, **{name: getattr(workspace, name) for name in RULES}}


def _enrolment(workspace: Workspace) -> str:
    if workspace.open_enrolment:
        return f"Anyone who proves an address, up to {workspace.max_future_bookings} upcoming each"
    return "Only customers whom you enrol"


class PolicyView(WorkspacePage):
    title = "Booking policy"
    endpoint_name = "policy"
    access = staff(OWNERS)

    column_list = column_details_list = ("link", *RULES[:-1])
    column_labels = {
        "link": "Booking page",
        "booking_lead_minutes": "Least notice",
        "max_advance_days": "Furthest ahead",
        "self_change_cutoff_minutes": "Deadline for changes",
        "reminder_hours": "Reminder",
        "open_enrolment": "Who may book",
    }
    column_formatters = {
        "link": cell(lambda _: Markup('<a class="text" href="{0}">{0}</a>').format(booking.booking_link(reading()))),
        "booking_lead_minutes": cell(lambda row: span_text(row.booking_lead_minutes)),
        "max_advance_days": cell(lambda row: span_text(row.max_advance_days * 24 * 60)),
        "self_change_cutoff_minutes": cell(lambda row: f"{span_text(row.self_change_cutoff_minutes)} before the start"),
        "reminder_hours": cell(
            lambda row: f"{span_text(row.reminder_hours * 60)} before" if row.reminder_hours else "Off"
        ),
        "open_enrolment": cell(_enrolment),
    }
    operations = (
        Operation(
            "Edit policy",
            booking.update_policy,
            "A booking keeps the deadline that it was made with, until it is moved.",
            "The policy is saved.",
            form=PolicyForm,
            initial=_editing,
            takes_id=False,
            submit="Save",
        ),
    )

    def history_about(self, row: Workspace) -> Condition:
        return events_about(row.id) & (Event.kind == EventKind.POLICY_CHANGED)

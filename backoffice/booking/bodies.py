"""What the staff's booking routes take."""

from uuid import UUID

from pydantic import Field

from config.web.api import Body
from config.web.booking import Cancellation, Move, NewBooking, RangeQuery
from models.booking import (
    Attendance,
    BookingQuestion,
    BookingStatus,
    Duration,
    LocalStart,
    Place,
    Reason,
    ShortName,
    SlotState,
)
from models.limits import Revision
from models.people import PersonName
from models.workspaces import AdvanceDays, BookingLimit, NoticeMinutes, ReminderHours
from services.people.emails import Email
from services.people.phones import Phone
from services.zones import Zone


class Versioned(Body):
    expected_revision: Revision = Field(alias="expectedVersion")


class PolicyChange(Versioned):
    time_zone: Zone | None = Field(default=None, alias="zoneId")
    booking_lead_minutes: NoticeMinutes | None = None
    max_advance_days: AdvanceDays | None = None
    self_change_cutoff_minutes: NoticeMinutes | None = None
    open_enrolment: bool | None = None
    max_future_bookings: BookingLimit | None = None
    reminder_hours: ReminderHours | None = None


class _ServiceOptions(Body):
    active: bool = True
    place: Place | None = None
    question: BookingQuestion | None = None


class NewService(_ServiceOptions):
    name: ShortName
    duration_minutes: Duration


class ServiceChange(Versioned, _ServiceOptions):
    name: ShortName | None = None
    duration_minutes: Duration | None = None


class NewResource(Body):
    name: ShortName
    shared_hours: bool = False


class ResourceChange(Versioned):
    name: ShortName | None = None
    shared_hours: bool = False


class NewSlot(Body):
    service_id: UUID
    local_start: LocalStart = Field(alias="localStartWithOffsetAndZone")
    resource_id: UUID | None = None


class NewCustomer(Body):
    email: Email | None = None
    account_id: UUID | None = Field(default=None, alias="userId")
    name: PersonName | None = None
    send_link: bool = False


class BookingForCustomer(NewBooking):
    customer_id: UUID | None = None
    email: Email | None = None
    phone: Phone | None = None
    reason: Reason | None = None


class ReasonedCancellation(Cancellation):
    reason: Reason


class ReasonedMove(Move):
    reason: Reason


class Mark(Body):
    expected_revision: Revision
    attendance: Attendance | None


class SlotQuery(RangeQuery):
    service_id: UUID | None = None
    state: SlotState | None = None


class BookingQuery(RangeQuery):
    service_id: UUID | None = None
    customer_id: UUID | None = None
    status: BookingStatus | None = None

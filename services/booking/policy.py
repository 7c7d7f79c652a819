"""The workspace's rules for booking, and each member's own choice of mail."""

from datetime import date
from zoneinfo import ZoneInfo

from models.events import EventKind
from models.limits import Revision
from models.workspaces import AdvanceDays, BookingLimit, NoticeMinutes, ReminderHours, Workspace
from services.actors import Actor
from services.events import record
from services.guard import KEEP, OWNERS, Keep, apply_changes, guarded, require_revision
from services.staff import mail_choice
from services.transaction import Transaction
from services.zones import Zone

set_booking_mail = mail_choice("wants_booking_mail")


def business_zone(tx: Transaction) -> ZoneInfo:
    return ZoneInfo(tx.workspace.time_zone)


def business_today(tx: Transaction) -> date:
    return tx.now.astimezone(business_zone(tx)).date()


@guarded(OWNERS, exclusive=True)
def update_policy(
    tx: Transaction,
    actor: Actor,
    *,
    expected_revision: Revision,
    time_zone: Zone | Keep = KEEP,
    booking_lead_minutes: NoticeMinutes | Keep = KEEP,
    max_advance_days: AdvanceDays | Keep = KEEP,
    self_change_cutoff_minutes: NoticeMinutes | Keep = KEEP,
    open_enrolment: bool | Keep = KEEP,
    max_future_bookings: BookingLimit | Keep = KEEP,
    reminder_hours: ReminderHours | Keep | None = KEEP,
) -> Workspace:
    """Slots keep their zone, and bookings their deadline."""
    workspace = tx.workspace
    workspace.policy_revision = require_revision(workspace.policy_revision, expected_revision)
    if time_zone not in (KEEP, workspace.time_zone):
        workspace.revision += 1  # the workspace's own settings show the zone too
    apply_changes(
        workspace,
        time_zone=time_zone,
        booking_lead_minutes=booking_lead_minutes,
        max_advance_days=max_advance_days,
        self_change_cutoff_minutes=self_change_cutoff_minutes,
        open_enrolment=open_enrolment,
        max_future_bookings=max_future_bookings,
        reminder_hours=reminder_hours,
    )
    record(tx, actor, EventKind.POLICY_CHANGED, workspace, revision=workspace.policy_revision)
    return workspace

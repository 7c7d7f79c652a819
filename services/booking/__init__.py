"""Appointments: from services and hours to slots, bookings and their notices."""

from services.booking.access import NotEnrolled, admit, bind_pending_customers, can_sign_in, own_bookings
from services.booking.availability import (
    all_resources,
    booking_window,
    free_slots,
    is_clear,
    resource_name,
    starting_within,
)
from services.booking.calendars import invitation, read_feed
from services.booking.catalogue import active_services, create_service, update_service
from services.booking.customers import (
    booking_link,
    check_welcome,
    correct_customer,
    deactivate_customer,
    enrol_customer,
    rewrite_welcome,
)
from services.booking.days_off import add_days_off, remove_days_off
from services.booking.desk import book_for, can_mark, cancel_booking, mark_attendance, move_booking
from services.booking.hours import end_hours, fill_window, publish_hours
from services.booking.notices import check_notice, rewrite_notice
from services.booking.policy import business_today, business_zone, set_booking_mail, update_policy
from services.booking.reminders import queue_due_reminders
from services.booking.resources import (
    add_default_resource,
    create_resource,
    issue_feed,
    revoke_feed,
    update_resource,
)
from services.booking.self_service import book, can_change, cancel_own, is_at_limit, move_own
from services.booking.slots import block_slot, create_slot, unblock_slot

__all__ = [
    "NotEnrolled",
    "active_services",
    "add_days_off",
    "add_default_resource",
    "admit",
    "all_resources",
    "bind_pending_customers",
    "block_slot",
    "book",
    "book_for",
    "booking_link",
    "booking_window",
    "business_today",
    "business_zone",
    "can_change",
    "can_mark",
    "can_sign_in",
    "cancel_booking",
    "cancel_own",
    "check_notice",
    "check_welcome",
    "correct_customer",
    "create_resource",
    "create_service",
    "create_slot",
    "deactivate_customer",
    "end_hours",
    "enrol_customer",
    "fill_window",
    "free_slots",
    "invitation",
    "is_at_limit",
    "is_clear",
    "issue_feed",
    "mark_attendance",
    "move_booking",
    "move_own",
    "own_bookings",
    "publish_hours",
    "queue_due_reminders",
    "read_feed",
    "remove_days_off",
    "resource_name",
    "revoke_feed",
    "rewrite_notice",
    "rewrite_welcome",
    "set_booking_mail",
    "starting_within",
    "unblock_slot",
    "update_policy",
    "update_resource",
    "update_service",
]

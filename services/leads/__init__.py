"""From a public inquiry to a won or lost lead."""

from services.leads.access import lock_won_lead, visible_leads
from services.leads.contacts import correct_contact, is_known_elsewhere, redact_contact
from services.leads.extra_fields import ExtraField
from services.leads.forms import add_field, create_form, remove_field, set_form_options, update_form
from services.leads.intake import enter_lead, submit_inquiry
from services.leads.pipeline import (
    add_note,
    assign_lead,
    close_lead,
    move_lead,
    release_leads,
    set_follow_up,
    stages_open_to,
)
from services.leads.preferences import set_inquiry_mail, set_lead_settings

__all__ = [
    "ExtraField",
    "add_field",
    "add_note",
    "assign_lead",
    "close_lead",
    "correct_contact",
    "create_form",
    "enter_lead",
    "is_known_elsewhere",
    "lock_won_lead",
    "move_lead",
    "redact_contact",
    "release_leads",
    "remove_field",
    "set_follow_up",
    "set_form_options",
    "set_inquiry_mail",
    "set_lead_settings",
    "stages_open_to",
    "submit_inquiry",
    "update_form",
    "visible_leads",
]

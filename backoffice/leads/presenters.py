"""Forms, leads and contacts as staff's JSON shows them."""

from backoffice.public_forms import present_options
from config.web.api import Json, show
from models.leads import Inquiry, InquiryForm, Lead, Note
from models.people import Person


def form(found: InquiryForm) -> Json:
    return show(
        found,
        *("id", "slug", "title", "description", "notice_text", "notice_version", "active"),
        *("extra_fields", "round_robin", "created_at"),
        max_submissions_per_hour=found.hourly_cap,
        state_version=found.revision,
        options=present_options(found),
    )


def contact(found: Person) -> Json:
    return show(found, "id", "name", "email", "redacted_at", state_version=found.revision)


def lead(found: Lead) -> Json:
    # A redacted lead does not show what another area has kept of the person, or that it has.
    hidden = show(found, "redacted_at", name=None, email=None) if found.redacted_at else {}
    return show(
        found,
        *("id", "stage", "follow_up_on", "created_at", "updated_at", "closed_at", "redacted_at"),
        status="closed" if found.closed_at else "open",
        state_version=found.revision,
        submission_count=found.inquiry_count,
        owner_user_id=found.assignee and found.assignee.account_id,
        contact=contact(found.person) | hidden,
    )


def inquiry(found: Inquiry) -> Json:
    return show(
        found,
        *("id", "form_id", "form_title", "notice_version", "notice_text"),
        *("name", "email", "question", "answers", "redacted_at"),
        attribution=found.attribution and show(None, **found.attribution),
        communication_scope="inquiry_response_only",
        submitted_at=found.created_at,
    )


def note(found: Note) -> Json:
    return show(found, "id", "body", "created_at", "redacted_at", author_user_id=found.author.account_id)

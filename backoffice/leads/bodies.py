"""What the leads' JSON routes take."""

from datetime import date
from typing import Literal
from uuid import UUID

from pydantic import Field

from backoffice.public_forms import OptionsBody
from config.web.api import Body, ListQuery
from models.leads import Description, InquiryCap, NoteBody, NoticeText, Question, Stage
from models.limits import Revision, Title
from models.people import PersonName
from services.leads.extra_fields import ExtraFields
from services.leads.forms import DEFAULT_HOURLY_CAP
from services.people.emails import TypedEmail
from services.people.phones import Phone


class Versioned(Body):
    expected_revision: Revision = Field(alias="expectedVersion")


class NewForm(Body):
    title: Title
    notice_text: NoticeText
    description: Description = ""
    active: bool = False
    hourly_cap: InquiryCap = Field(default=DEFAULT_HOURLY_CAP, alias="maxSubmissionsPerHour")


class FormChange(Versioned):
    title: Title | None = None
    notice_text: NoticeText | None = None
    description: Description | None = None
    active: bool | None = None
    hourly_cap: InquiryCap | None = Field(default=None, alias="maxSubmissionsPerHour")
    round_robin: bool | None = None
    extra_fields: ExtraFields | None = None


class FormOptions(Versioned, OptionsBody):
    pass


class NewLead(Body):
    request_key: UUID
    name: PersonName
    question: Question
    email: TypedEmail | None = None
    phone: Phone | None = None


class Assignment(Versioned):
    owner_user_id: UUID | None


class StageChange(Versioned):
    stage: Stage


class NewNote(Versioned):
    body: NoteBody


class FollowUp(Versioned):
    on: date | None


class ContactChange(Versioned):
    name: PersonName | None = None
    email: TypedEmail | None = None


class LeadQuery(ListQuery):
    stage: Stage | None = None
    status: Literal["open", "closed"] | None = None
    owner: Literal["me", "none"] | UUID | None = None
    search: str | None = None

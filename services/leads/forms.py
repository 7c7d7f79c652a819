"""Inquiry forms. Any change makes a new revision, and a visitor's answer counts only for the one that they saw."""

import secrets
from uuid import UUID

from models.events import EventKind
from models.leads import Answer, Description, FieldKind, FieldLabel, InquiryCap, InquiryForm, NoticeText
from models.limits import Revision, Title
from services.actors import Actor
from services.errors import Invalid
from services.events import record
from services.guard import OWNERS, guarded, require_revision
from services.leads.extra_fields import ExtraField, ExtraFields, key_for
from services.public_forms.options import options_service
from services.transaction import Transaction

DEFAULT_HOURLY_CAP = 100

set_form_options = options_service(InquiryForm, EventKind.FORM_CHANGED)


@guarded(OWNERS)
def create_form(
    tx: Transaction,
    actor: Actor,
    *,
    title: Title,
    notice_text: NoticeText,
    description: Description = "",
    active: bool = False,
    hourly_cap: InquiryCap = DEFAULT_HOURLY_CAP,
) -> InquiryForm:
    form = InquiryForm(
        slug=f"f-{secrets.token_hex(16)}",
        title=title,
        description=description,
        notice_text=notice_text,
        notice_version=1,
        active=active,
        hourly_cap=hourly_cap,
        revision=1,
        extra_fields=[],
        round_robin=False,
    )
    record(tx, actor, EventKind.FORM_CREATED, tx.add(form))
    return form


@guarded(OWNERS)
def update_form(
    tx: Transaction,
    actor: Actor,
    *,
    form_id: UUID,
    expected_revision: Revision,
    title: Title | None = None,
    description: Description | None = None,
    notice_text: NoticeText | None = None,
    active: bool | None = None,
    hourly_cap: InquiryCap | None = None,
    round_robin: bool | None = None,
    extra_fields: ExtraFields | None = None,
) -> InquiryForm:
    """Change what is given. Earlier inquiries keep the title, notice and fields that they were sent with."""
    form = tx.lock(InquiryForm, form_id)
    form.revision = require_revision(form.revision, expected_revision)
    if notice_text not in (None, form.notice_text):
        form.notice_version += 1
    settings = {"active": active, "hourly_cap": hourly_cap, "round_robin": round_robin}
    changes = {name: value for name, value in settings.items() if value not in (None, getattr(form, name))}
    fields = None if extra_fields is None else [field.model_dump(mode="json") for field in extra_fields]
    wording = {"title": title, "description": description, "notice_text": notice_text, "extra_fields": fields}
    for name, value in {**changes, **wording}.items():
        if value is not None:
            setattr(form, name, value)
    record(tx, actor, EventKind.FORM_CHANGED, form, **changes, notice_version=form.notice_version)
    return form


def _fields_of(form: InquiryForm) -> list[ExtraField]:
    return [ExtraField.model_validate(field) for field in form.extra_fields]


@guarded(OWNERS)
def add_field(
    tx: Transaction,
    actor: Actor,
    *,
    form_id: UUID,
    label: FieldLabel,
    kind: FieldKind,
    required: bool,
    choices: list[Answer],
) -> InquiryForm:
    form = tx.lock(InquiryForm, form_id)
    fields = _fields_of(form)
    key = key_for(label, [field.key for field in fields])
    fields.append(ExtraField(key=key, label=label, kind=kind, required=required, choices=choices))
    return update_form(tx, actor, form_id=form.id, expected_revision=form.revision, extra_fields=fields)


@guarded(OWNERS)
def remove_field(tx: Transaction, actor: Actor, *, form_id: UUID, key: str) -> InquiryForm:
    form = tx.lock(InquiryForm, form_id)
    kept = [field for field in _fields_of(form) if field.key != key]
    if len(kept) == len(form.extra_fields):
        raise Invalid.field("key", "The form no longer has this field.")
    return update_form(tx, actor, form_id=form.id, expected_revision=form.revision, extra_fields=kept)

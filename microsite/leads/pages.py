"""The inquiry form, as a page."""

from collections.abc import Mapping
from typing import Any

import wtforms
from flask import g, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext

from config.web.access import KIB, Family, Routes, anyone
from config.web.context import foyer
from config.web.forms import Checkbox, Form, RequestKeyField, email_field, hidden_number
from microsite.public_forms import embeddable, frame_for, submit_form, to_thanks
from microsite.rendering import render
from models.leads import FieldKind, InquiryForm
from services import leads, lookups
from services.errors import NotFound
from services.transaction import Transaction, run

# Room for the longest question and answers in any script, percent-encoded.
routes = Routes("inquiry", __name__, url_prefix="/f/<slug:slug>", family=Family(body_limit=128 * KIB))


class VisitorForm(Form):
    """The service checks the fields, and only after it has looked for a repeated request."""

    form_revision = hidden_number(name="formStateVersion")
    request_key = RequestKeyField()
    name = wtforms.StringField(
        lazy_gettext("Your name"), default="", render_kw={"autocomplete": "name", "required": True}
    )
    email = email_field(lazy_gettext("Email address"))
    question = wtforms.TextAreaField(lazy_gettext("Your question"), default="", render_kw={"rows": 6, "required": True})

    def offer(self, inquiry_form: InquiryForm) -> None:
        """Ask about today's form. A tick that was given to an older one does not carry over."""
        if self.form_revision.data == inquiry_form.revision:
            return
        self.form_errors[:] = [_("This form has changed since you opened it. Check it, then send it again.")]
        self.refill("form_revision", inquiry_form.revision)
        self.form_revision.errors = []
        for field in self:
            if isinstance(field, Checkbox):
                field.data = False


def _input_for(extra: Mapping[str, Any]) -> Any:
    label = extra["label"] if extra["required"] else _("%(label)s (optional)", label=extra["label"])
    attributes = {"required": extra["required"]}
    if extra["kind"] == FieldKind.CHECKBOX:
        return Checkbox(label, name=f"ticks.{extra['key']}", render_kw=attributes)
    if extra["kind"] == FieldKind.CHOICE:
        choices = [("", ""), *((choice, choice) for choice in extra["choices"])]
        return wtforms.SelectField(label, choices=choices, validate_choice=False, render_kw=attributes)
    if extra["kind"] == FieldKind.PHONE:
        return wtforms.TelField(label, render_kw={**attributes, "autocomplete": "tel"})
    return wtforms.StringField(label, render_kw=attributes)


def _posted_answers() -> dict[str, str | bool] | None:
    """As they were sent, whatever the form's fields are by now, so that a repeat is the same request."""
    answers: dict[str, str | bool] = {}
    for name, value in request.form.items():
        group, _dot, key = name.partition(".")
        if group in ("answers", "ticks"):
            answers[key] = value if group == "answers" else value in Checkbox.TICKS
    return answers or None


def public_form(target: lookups.FormAddress) -> tuple[InquiryForm, bool]:
    """The form, and whether it is open. Only then does the page take its workspace's look."""

    def read(tx: Transaction) -> tuple[InquiryForm, bool]:
        inquiry_form = tx.get(InquiryForm, target.id)
        if is_open := tx.workspace.active and inquiry_form.active:
            g.brand = tx.workspace
        return inquiry_form, is_open

    return run(foyer(), target.workspace_id, read)


@routes.route("", methods=["GET", "POST"], strict_slashes=False)
@embeddable
@anyone
def page(slug: str) -> ResponseReturnValue:
    target = lookups.form_by_slug(foyer(), slug)
    inquiry_form, is_open = public_form(target)
    extras = {f"answers.{extra['key']}": _input_for(extra) for extra in inquiry_form.extra_fields}
    with_extras: type[VisitorForm] = type("VisitorForm", (VisitorForm,), extras)
    form = with_extras.for_request(form_revision=inquiry_form.revision)
    if form.submitted():
        typed = {name: form[name].data for name in ("form_revision", "name", "email", "question")}
        with form.showing_refusals():
            submit_form(
                leads.submit_inquiry, target, "inquiry", form.request_key.data, answers=_posted_answers(), **typed
            )
            return to_thanks(".thanks", slug)
    if not is_open:
        raise NotFound
    form.offer(inquiry_form)
    frame_for(inquiry_form)
    return render("leads/form.html", form, inquiry_form=inquiry_form, extras=extras)


@routes.get("/thanks")
@embeddable
@anyone
def thanks(slug: str) -> ResponseReturnValue:
    inquiry_form, is_open = public_form(lookups.form_by_slug(foyer(), slug))
    frame_for(inquiry_form)
    # It may have closed just after the inquiry was stored. That deserves its thanks, but nothing of the form.
    return render("leads/thanks.html", options=inquiry_form if is_open else None)

"""Joining a waitlist, seeing one's own status, leaving and rejoining."""

from flask import flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext

from config.web.access import Routes, anyone, signed_in
from config.web.context import foyer
from config.web.cookies import find_viewer
from config.web.forms import Checkbox, Form, RequestKeyField, email_field, hidden_number
from microsite.public_forms import embeddable, frame_for, is_embedded, submit_form, to_thanks
from microsite.rendering import render
from microsite.waitlist.programs import as_viewer, public_program
from models.waitlist import EntryState, Notice
from services import lookups, waitlist
from services.errors import NotFound

routes = Routes("waitlist", __name__, url_prefix="/waitlist/<slug:slug>")


class AgreementForm(Form):
    notice_version = hidden_number()
    permission = Checkbox(
        lazy_gettext("I have read this notice, and agree to be contacted about an invitation."),
        render_kw={"required": True},
    )

    def offer(self, notice: Notice | None) -> None:
        """Ask about today's notice. A tick that was given to an older one does not carry over."""
        if notice is None or self.notice_version.data == notice.version:
            return
        if request.method == "POST":
            self.form_errors[:] = [_("The notice has changed since you opened this page. Read it, then agree again.")]
        self.refill("notice_version", notice.version)
        self.notice_version.errors, self.permission.data = [], False


class SignupForm(AgreementForm):
    request_key = RequestKeyField()
    email = email_field(
        lazy_gettext("Email address"),
        description=lazy_gettext("Without accents or spaces. Later you sign in with this same address."),
    )


@routes.route("", methods=["GET", "POST"], strict_slashes=False)
@embeddable
@anyone
def signup(slug: str) -> ResponseReturnValue:
    current = None if is_embedded() else find_viewer()
    form = SignupForm.for_request(email=current.email if current else "")
    if form.submitted():
        typed = form.arguments()
        with form.showing_refusals():
            submit_form(
                waitlist.sign_up, lookups.program_by_slug(foyer(), slug), "signup", typed.pop("request_key"), **typed
            )
            if not is_embedded():
                session["joined_as"] = form.email.data
            return to_thanks(".joined", slug)
    program, notice = public_program(slug)
    form.offer(notice)
    frame_for(program)
    return render("waitlist/signup.html", form, program=program, notice=notice)


@routes.get("/joined")
@embeddable
@anyone
def joined(slug: str) -> ResponseReturnValue:
    program, notice = public_program(slug)
    if notice is None:
        raise NotFound
    current, email = (None, None) if is_embedded() else (find_viewer(), session.pop("joined_as", None))
    if current and current.email == email and as_viewer(slug, waitlist.own_entry).state != EntryState.WAITING:
        # The signup changed nothing, which only its own holder may learn.
        return redirect(url_for(".status", slug=slug), 303)
    frame_for(program)
    return render("waitlist/joined.html", program=program, email=email)


@routes.route("/status", methods=["GET", "POST"])
@signed_in
def status(slug: str) -> ResponseReturnValue:
    """Posting to it rejoins."""
    form = AgreementForm.for_request()
    if form.submitted():
        with form.showing_refusals():
            as_viewer(slug, waitlist.rejoin, **form.arguments())
            flash(_("You are back on the waitlist."))
            return redirect(url_for(".status", slug=slug), 303)
    program, notice = public_program(slug)
    if notice is None:
        raise NotFound
    try:
        entry = as_viewer(slug, waitlist.own_entry)
    except NotFound:
        return render("waitlist/no_entry.html", program=program)[0], 404
    form.offer(notice)
    return render("waitlist/status.html", form, program=program, notice=notice, entry=entry)


@routes.route("/withdraw", methods=["GET", "POST"])
@signed_in
def withdraw(slug: str) -> ResponseReturnValue:
    entry = as_viewer(slug, waitlist.withdraw_own if request.method == "POST" else waitlist.own_entry)
    if entry.state == EntryState.WITHDRAWN:
        return redirect(url_for(".status", slug=slug), 303)
    return render("waitlist/withdraw.html", program=public_program(slug)[0], entry=entry)

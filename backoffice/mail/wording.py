"""The words of each kind of mail, for an owner to change."""

from typing import Any

from markupsafe import Markup

from backoffice.desk import reading
from backoffice.grid.operations import Operation
from backoffice.grid.view import WorkspacePage
from config.web.access import staff
from config.web.forms import RevisionForm, limited
from models.mail import BodyWording, MessageKind, SubjectWording, Wording
from models.workspaces import Workspace
from services import mail
from services.guard import OWNERS
from services.mail.standard_texts import STANDARD_TEXTS
from services.mail.wording import Text, placeholders, preview


class WordingForm(RevisionForm):
    subject = limited("Subject", SubjectWording)
    body = limited("Text", BodyWording, render_kw={"rows": 14})


def _preview(wording: Wording) -> Markup:
    text = preview(reading(), wording.kind, Text(wording.subject or "", wording.body or ""))
    return Markup('<p class="hint">With sample values.</p><p class="text"><strong>{}</strong>\n\n{}</p>').format(*text)


def _operations(kind: MessageKind) -> tuple[Operation, Operation]:
    standard = STANDARD_TEXTS[kind]

    def current(_: Workspace) -> dict[str, Any]:
        text, revision = mail.current_wording(reading(), kind)
        return {"expected_revision": revision, **text._asdict()}

    names = ", ".join(f"{{{name}}}" for name in placeholders(kind))
    edit = Operation(
        f"Edit: {standard.title}",
        mail.set_wording,
        f"Plain text, with these placeholders: {names}. A line whose placeholders are all empty is left out.",
        "The wording is saved. Mail that is already queued stays as it was written.",
        form=WordingForm,
        initial=current,
        fixed={"kind": kind},
        takes_id=False,
        previews=_preview,
        submit="Save",
    )
    reset = Operation(
        f"Reset: {standard.title}",
        mail.reset_wording,
        "Your own wording is discarded, and Foyer's standard text is used again.",
        "The standard text is back.",
        form=RevisionForm,
        initial=current,
        fixed={"kind": kind},
        when=lambda _: mail.current_wording(reading(), kind)[0] != (standard.subject, standard.body),
        takes_id=False,
        danger=True,
        submit="Reset",
    )
    return edit, reset


OPERATIONS = {kind: _operations(kind) for kind in STANDARD_TEXTS}


class WordingView(WorkspacePage):
    title = "Wording"
    endpoint_name = "wording"
    intro = "What each kind of mail says. Sign-in mail belongs to no workspace, and cannot be changed."
    access = staff(OWNERS)
    details_template = "mail/wording.html"
    operations = tuple(operation for pair in OPERATIONS.values() for operation in pair)

    def history_about(self, row: Workspace) -> None:
        return None

    def page_context(self, row: Workspace) -> dict[str, Any]:
        kinds = [
            (STANDARD_TEXTS[kind].title, preview(reading(), kind, mail.current_wording(reading(), kind)[0]), *pair)
            for kind, pair in OPERATIONS.items()
        ]
        return {"kinds": kinds}

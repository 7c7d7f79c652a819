"""A sample inquiry form, with leads at every stage."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID, uuid4

from models.leads import OPEN_STAGES, FieldKind, Lead, Stage
from services import leads, lookups
from services.actors import VISITOR, Actor
from services.runtime import Foyer
from services.transaction import run

# The name, the question, and how far the lead has come. None is still unassigned.
INQUIRIES = [
    ("Sample Bakery", "Could you build an ordering page for our shop by spring?", Stage.PROPOSAL),
    ("Sample Florist", "What would a small redesign of our site cost?", Stage.CONTACTED),
    ("Sample Dental", "We need online booking for three chairs. Do you do that?", Stage.QUALIFIED),
    ("Sample Garage", "Can you take over a site that someone else built?", Stage.NEW),
    ("Sample Bookshop", "We would like a newsletter and an events page.", Stage.WON),
    ("Sample Gym", "Do you make phone apps too?", Stage.LOST),
    ("Sample Café", "How soon could you start on a menu in three languages?", None),
    ("Sample Joinery", "We are looking for someone to photograph and list our work.", None),
]
BUDGETS = ["Under 2,000", "2,000 to 10,000", "More"]


def fill_leads(foyer: Foyer, workspace_id: UUID, *, owner: Actor, agent: Actor, agent_id: UUID) -> None:
    def call(service: Any, actor: Actor, **arguments: Any) -> Any:
        return run(foyer, workspace_id, service, actor, **arguments)

    def newest() -> dict[str, Any]:
        lead = call(lambda tx, _: tx.session.scalar(tx.select(Lead).order_by(Lead.created_at.desc())), owner)
        return {"lead_id": lead.id, "expected_revision": lead.revision}

    call(leads.set_lead_settings, owner, expected_revision=1, lead_mails=False, follow_ups=True, rotation=[])
    notice = "We keep your name, address and question for one year, in order to answer you. (This is sample data.)"
    form = call(leads.create_form, owner, title="Ask us about your project", notice_text=notice, active=True)
    budget = {"label": "Budget", "kind": FieldKind.CHOICE, "required": False, "choices": BUDGETS}
    form = call(leads.add_field, owner, form_id=form.id, **budget)
    sent = {"target": lookups.form_by_slug(foyer, form.slug), "form_revision": form.revision}

    for number, (name, question, stage) in enumerate(INQUIRIES):
        typed = {"name": name, "email": f"sample-lead-{number + 1}@example.com", "question": question}
        call(
            leads.submit_inquiry, VISITOR, **sent, **typed, request_key=uuid4(), answers={"budget": BUDGETS[number % 3]}
        )
        if stage is None:
            continue
        call(leads.assign_lead, owner, **newest(), assignee_id=agent_id)
        for step in OPEN_STAGES[1 : list(Stage).index(stage) + 1]:
            call(leads.move_lead, agent, **newest(), stage=step)
        if stage not in OPEN_STAGES:
            call(leads.close_lead, owner, **newest(), stage=stage)
        elif stage in (Stage.CONTACTED, Stage.PROPOSAL):
            call(leads.add_note, agent, **newest(), body="Sample note: spoke on the phone, and they want a quote.")
            call(leads.set_follow_up, agent, **newest(), on=datetime.now(UTC).date())

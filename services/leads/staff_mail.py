"""Telling staff about leads. The mail holds a link, and nothing that a prospect typed."""

from uuid import UUID

from models.mail import MessageKind
from models.workspaces import Member
from services.guard import DESK
from services.staff import active_staff, tell_member
from services.transaction import Transaction


def _tell(tx: Transaction, member: Member, lead_id: UUID, news: str) -> None:
    tell_member(tx, member, MessageKind.LEAD_NEWS, f"leads/{lead_id}", news=news)


def tell_assignee(tx: Transaction, lead_id: UUID, assignee: Member) -> None:
    if tx.workspace.lead_mails:
        _tell(tx, assignee, lead_id, "A lead was assigned to you")


def tell_of_inquiry(tx: Transaction, lead_id: UUID, assignee_id: UUID | None, *, newly_assigned: bool) -> None:
    for member in active_staff(tx).values():
        if member.id == assignee_id and newly_assigned:
            tell_assignee(tx, lead_id, member)
        elif member.id == assignee_id or (member.wants_inquiry_mail and member.role in DESK):
            _tell(tx, member, lead_id, "There is a new inquiry")

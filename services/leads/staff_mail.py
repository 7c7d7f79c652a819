"""Telling staff about leads. The mail holds a link, and nothing that a prospect typed."""

from uuid import UUID

from models.mail import MessageKind
from models.workspaces import Member
from services import accounts, mail
from services.guard import DESK
from services.leads.access import active_staff
from services.transaction import Transaction


def _tell(tx: Transaction, member: Member, lead_id: UUID, news: str) -> None:
    if member.account_id is None:
        return
    account_id, workspace = member.account_id, tx.workspace
    address = tx.once((_tell, account_id), lambda: accounts.list_addresses(tx, account_id)[0].email_key)
    body = f"{news} in {workspace.name}:\n\n{tx.foyer.office_url}/app/{workspace.slug}/leads/{lead_id}\n"
    mail.queue_message(tx, MessageKind.LEAD_NEWS, to=address, subject=news, body=body, about_id=member.id)


def tell_assignee(tx: Transaction, lead_id: UUID, assignee: Member) -> None:
    if tx.workspace.lead_mails:
        _tell(tx, assignee, lead_id, "A lead was assigned to you")


def tell_of_inquiry(tx: Transaction, lead_id: UUID, assignee_id: UUID | None, *, newly_assigned: bool) -> None:
    for member in active_staff(tx).values():
        if member.id == assignee_id and newly_assigned:
            tell_assignee(tx, lead_id, member)
        elif member.id == assignee_id or (member.wants_inquiry_mail and member.role in DESK):
            _tell(tx, member, lead_id, "There is a new inquiry")

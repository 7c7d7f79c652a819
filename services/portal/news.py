"""The portal's optional mail. None names a file to anyone but its own uploader, and all lead to the page."""

from uuid import UUID

from models.mail import MailProblem, Message, MessageKind
from models.portal import Client, Document, Organization, Project
from services import accounts, mail
from services.errors import Conflict
from services.guard import DESK
from services.staff import active_staff, tell_member
from services.transaction import Transaction


def portal_link(tx: Transaction, project: Project | None = None) -> str:
    return f"{tx.foyer.site_url}/portal/{tx.workspace.slug}/" + (f"projects/{project.id}" if project else "")


def _address_of(tx: Transaction, client: Client) -> str | None:
    if client.account_id:
        return accounts.primary_address(tx, client.account_id) if client.active else None
    return client.email if client.active and client.bind_until and client.bind_until > tx.now else None


def tell_client(tx: Transaction, client: Client, kind: MessageKind, **values: str) -> None:
    if address := _address_of(tx, client):
        text = mail.worded(tx, kind, email=address, **values)
        mail.queue_message(tx, mail.Draft(kind, address, *text, about_id=client.id, person_id=client.person_id))


def _clients_of(tx: Transaction, org_id: UUID) -> list[Client]:
    def read() -> list[Client]:
        clients = list(tx.session.scalars(tx.select(Client).filter_by(org_id=org_id, active=True)))
        accounts.load_primary_addresses(tx, [client.account_id for client in clients if client.account_id])
        return clients

    return tx.once((_clients_of, org_id), read)


def _project_of(tx: Transaction, document: Document) -> Project:
    return tx.once((_project_of, document.project_id), lambda: tx.get(Project, document.project_id))


def tell_clients(
    tx: Transaction, project: Project, kind: MessageKind, *, but: UUID | None = None, **values: str
) -> None:
    """At most one of a kind for each project and person, however many files one action shares."""
    for client in _clients_of(tx, project.org_id) if kind in tx.workspace.portal_mails else ():
        if client.id != but and (kind, project.id, client.id) not in tx.memo:
            tx.memo[kind, project.id, client.id] = True
            tell_client(tx, client, kind, project=project.title, link=portal_link(tx, project), **values)


def tell_of_shared(tx: Transaction, document: Document) -> None:
    if MessageKind.PORTAL_FILE in tx.workspace.portal_mails:
        tell_clients(tx, _project_of(tx, document), MessageKind.PORTAL_FILE, but=document.client_id)


def tell_of_rejection(tx: Transaction, document: Document) -> None:
    if MessageKind.PORTAL_REJECTED in tx.workspace.portal_mails:
        project = _project_of(tx, document)
        facts = {"project": project.title, "file": document.name, "reason": document.rejection_reason or ""}
        for client in _clients_of(tx, document.org_id):
            if client.id == document.client_id:
                tell_client(tx, client, MessageKind.PORTAL_REJECTED, link=portal_link(tx, project), **facts)


def tell_staff_of_upload(tx: Transaction, document: Document) -> None:
    for member in active_staff(tx).values():
        if member.wants_upload_mail and member.role in DESK:
            title = _project_of(tx, document).title
            tell_member(tx, member, MessageKind.PORTAL_NEWS, f"documents/{document.id}", project=title)


def _reachable_at(tx: Transaction, message: Message) -> str | None:
    theirs = tx.select(Client).filter_by(id=message.about_id)
    its_own = Organization.id.in_(theirs.with_only_columns(Client.org_id))
    [organization] = tx.lock_where(Organization, its_own, shared=True)
    return _address_of(tx, tx.session.scalars(theirs).one()) if organization.active and tx.workspace.active else None


def check_mail(tx: Transaction, message: Message) -> MailProblem | None:
    return mail.recipient_problem(message, _reachable_at(tx, message))


def rewrite_mail(tx: Transaction, message: Message) -> mail.Draft:
    """For a reissue: the same words, to the client's address of today."""
    if (address := _reachable_at(tx, message)) is None:
        raise Conflict("This client no longer has access to the portal.", code="client_inactive")
    return mail.copy_of(message, address)

"""Who sees what. Every read of the portal, by staff or by a client, starts from one of these queries."""

from uuid import UUID

import sqlalchemy as sa

from models.events import ActorKind, EventKind
from models.portal import Client, Document, Organization, Project, StorageState, Visibility
from services import accounts, lookups
from services.actors import Actor
from services.errors import Forbidden, NotFound, Outsider
from services.events import record
from services.guard import DESK, Roles, require_role
from services.runtime import Foyer
from services.staff import owner_accounts
from services.transaction import Transaction, run


class NotAClient(Outsider):
    code = "not_a_client"
    message = "This portal is for named clients. Ask the business to add the address that you signed in with."


def _bind(tx: Transaction, actor: Actor) -> None:
    """An address binds once, to the first account that holds it, unless that is an owner's."""
    if actor.account_id in owner_accounts(tx):
        return
    keys = accounts.verified_keys(tx, actor)
    waiting = Client.account_id.is_(None) & Client.active & Client.email_key.in_(keys) & (Client.bind_until > tx.now)
    org_ids = tx.connection.scalars(tx.select(Client).with_only_columns(Client.org_id).where(waiting)).all()
    if not tx.lock_all(Organization, org_ids):
        return
    rows = tx.lock_where(Client, Client.org_id.in_(org_ids), waiting | (Client.account_id == actor.account_id))
    mine = {client.org_id: client for client in rows if client.account_id}
    for client in (client for client in rows if client.account_id is None):
        if client.org_id in mine:
            # Added again under another of their addresses: the earlier membership is the one that goes on.
            client.active, mine[client.org_id].active = False, True
        else:
            client.account_id, client.bind_until = actor.account_id, None
            mine[client.org_id] = client
        record(tx, actor, EventKind.CLIENT_JOINED, mine[client.org_id], org_id=client.org_id)


def bind_pending_clients(foyer: Foyer, actor: Actor) -> None:
    addresses = run(foyer, None, accounts.list_addresses, actor.require_account())
    for workspace_id in lookups.workspaces_awaiting_client(foyer, [address.email_key for address in addresses]):
        run(foyer, workspace_id, _bind, actor)


def _memberships(tx: Transaction, actor: Actor) -> sa.Select[Client]:
    return tx.select(Client).filter_by(account_id=actor.require_account(), active=True)


def is_staff(tx: Transaction, actor: Actor) -> bool:
    """False for a client. Anyone who is neither is refused."""
    if actor.kind == ActorKind.STAFF:
        return bool(require_role(tx, actor, DESK))
    if not (tx.workspace.active and tx.connection.scalar(sa.select(_memberships(tx, actor).exists()))):
        raise NotAClient
    return False


def visible_organizations(tx: Transaction, actor: Actor) -> sa.Select[Organization]:
    active = tx.select(Organization).where(Organization.active)
    if is_staff(tx, actor):
        return active
    return active.where(Organization.id.in_(_memberships(tx, actor).with_only_columns(Client.org_id)))


def _visible_org_ids(tx: Transaction, actor: Actor) -> sa.Select[UUID]:
    return visible_organizations(tx, actor).with_only_columns(Organization.id).correlate(None)


def visible_projects(tx: Transaction, actor: Actor) -> sa.Select[Project]:
    return tx.select(Project).where(Project.org_id.in_(_visible_org_ids(tx, actor)))


def visible_documents(tx: Transaction, actor: Actor) -> sa.Select[Document]:
    """Staff see every state. A client sees what is shared, and what they themselves have sent for review."""
    query = tx.select(Document).where(Document.org_id.in_(_visible_org_ids(tx, actor)))
    if actor.kind == ActorKind.STAFF:
        return query
    own_pending = (Document.visibility == Visibility.PENDING) & (Document.account_id == actor.account_id)
    return query.where(
        Document.storage_state == StorageState.READY, (Document.visibility == Visibility.SHARED) | own_pending
    )


def find_project(tx: Transaction, actor: Actor, project_id: UUID) -> Project:
    if project := tx.session.scalar(visible_projects(tx, actor).where(Project.id == project_id)):
        return project
    raise NotFound


def find_document(tx: Transaction, actor: Actor, project_id: UUID, document_id: UUID) -> Document:
    query = visible_documents(tx, actor).where(Document.id == document_id, Document.project_id == project_id)
    if document := tx.session.scalar(query):
        return document
    raise NotFound


def hold_project(tx: Transaction, actor: Actor, project_id: UUID) -> tuple[Project, Client | None]:
    """Share its organization, and ask again after the wait, so that a revocation wins. Staff are no client."""
    tx.lock_where(Organization, Organization.id == find_project(tx, actor, project_id).org_id, shared=True)
    project = find_project(tx, actor, project_id)
    if actor.kind == ActorKind.STAFF:
        return project, None
    return project, tx.session.scalars(_memberships(tx, actor).filter_by(org_id=project.org_id)).one()


def admit(tx: Transaction, actor: Actor, staff_only: Roles | None = None) -> None:
    if not is_staff(tx, actor) and staff_only:
        raise Forbidden("Only the business can do this.")
    if staff_only:
        require_role(tx, actor, staff_only)

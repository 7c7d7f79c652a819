"""Client organizations, and who belongs to them."""

from datetime import timedelta
from uuid import UUID

from models.events import EventKind
from models.limits import Revision, Title
from models.mail import MessageKind
from models.portal import Client, Organization
from services import accounts
from services.actors import Actor
from services.errors import Conflict, NotFound
from services.events import record
from services.guard import KEEP, OWNERS, Keep, apply_changes, guarded, require_revision
from services.people.emails import Email, email_key
from services.people.records import lock_person
from services.portal.news import portal_link, tell_client
from services.staff import owner_accounts
from services.transaction import Transaction

BIND_WITHIN = timedelta(days=14)


@guarded(OWNERS)
def create_organization(tx: Transaction, actor: Actor, *, name: Title) -> Organization:
    organization = tx.add(Organization(name=name, active=True, revision=1))
    record(tx, actor, EventKind.ORGANIZATION_CREATED, organization)
    return organization


@guarded(OWNERS)
def update_organization(
    tx: Transaction,
    actor: Actor,
    *,
    org_id: UUID,
    expected_revision: Revision | None = None,
    name: Title | Keep = KEEP,
    active: bool | Keep = KEEP,
) -> Organization:
    """Deactivating closes its projects to everyone, and changes no membership."""
    organization = tx.lock(Organization, org_id)
    organization.revision = require_revision(organization.revision, expected_revision)
    apply_changes(organization, name=name, active=active)
    record(
        tx,
        actor,
        EventKind.ORGANIZATION_CHANGED,
        organization,
        active=organization.active,
        revision=organization.revision,
    )
    return organization


def lock_active_organization(tx: Transaction, org_id: UUID) -> Organization:
    organization = tx.lock(Organization, org_id)
    if not organization.active:
        raise NotFound("This organization is deactivated. Reactivate it first.", code="inactive_organization")
    return organization


def lock_person_at(tx: Transaction, address: str) -> tuple[UUID, str]:
    key = email_key(address, ignore_case=tx.workspace.ignore_email_case)
    return lock_person(tx, address, key), key


@guarded(OWNERS)
def add_client(
    tx: Transaction,
    actor: Actor,
    *,
    org_id: UUID,
    email: Email | None = None,
    account_id: UUID | None = None,
    send_link: bool | None = None,
) -> Client:
    """By address or by account id. Without `send_link`, the workspace's setting says whether they are mailed."""
    address, account_id = accounts.identify(tx, email, account_id)
    person_id, key = lock_person_at(tx, address)
    organization = lock_active_organization(tx, org_id)
    if accounts.holder_among(tx, key, owner_accounts(tx)):
        raise Conflict(
            message := "This is an owner, who cannot also be a client.", code="is_owner", fields={"email": message}
        )
    members = tx.select(Client).filter_by(org_id=org_id).with_only_columns(Client.account_id)
    account_id = account_id or accounts.holder_among(tx, key, tx.connection.scalars(members).all())
    same = Client.account_id.in_([account_id]) | (Client.account_id.is_(None) & (Client.email_key == key))
    client = min(
        tx.lock_where(Client, Client.org_id == org_id, same), key=lambda each: each.account_id is None, default=None
    )
    if client and client.active and (client.bind_until is None or (client.bind_until > tx.now and not account_id)):
        raise Conflict(message := "This person is already a member.", code="already_member", fields={"email": message})

    client = client or tx.add(Client(org_id=org_id, person_id=person_id, email=address, email_key=key))
    client.active, client.account_id, client.bind_until = True, account_id, None if account_id else tx.now + BIND_WITHIN
    record(tx, actor, EventKind.CLIENT_ADDED, client, org_id=org_id)
    if MessageKind.PORTAL_WELCOME in tx.workspace.portal_mails if send_link is None else send_link:
        deadline = "Please sign in for the first time within 14 days." if client.bind_until else ""
        facts = {"organization": organization.name, "link": portal_link(tx), "deadline": deadline}
        tell_client(tx, client, MessageKind.PORTAL_WELCOME, **facts)
    return client


@guarded(OWNERS)
def remove_client(tx: Transaction, actor: Actor, *, client_id: UUID) -> Client:
    """It applies to their next request, and to no other organization. What they uploaded stays."""
    tx.lock(Organization, tx.get(Client, client_id).org_id)
    client = tx.lock(Client, client_id)
    if not client.active:
        raise Conflict("This person has already been removed.", code="wrong_state")
    # An invitation to another of their addresses would let them straight back in.
    theirs = Client.email_key.in_(accounts.keys_of(tx, client.account_id) if client.account_id else [])
    invited = tx.lock_where(Client, Client.org_id == client.org_id, Client.account_id.is_(None) & Client.active, theirs)
    for each in (client, *invited):
        each.active = False
        record(tx, actor, EventKind.CLIENT_REMOVED, each, org_id=client.org_id)
    return client

"""Creating a workspace, and changing how it looks and signs its mail."""

import hashlib

from models.events import EventKind
from models.limits import Revision, Slug
from models.workspaces import Colour, Name, Workspace
from services import booking
from services.actors import Actor
from services.events import record
from services.guard import OWNERS, guarded, require_operator, require_revision
from services.people.emails import Email
from services.transaction import Transaction
from services.workspaces.logo import Logo
from services.workspaces.members import add_owner
from services.zones import Zone


@guarded(None, exclusive=True)
def create_workspace(
    tx: Transaction,
    actor: Actor,
    *,
    slug: Slug,
    name: Name,
    owner: Email,
    time_zone: Zone = "UTC",
    ignore_email_case: bool = False,
) -> Workspace:
    """Create the workspace whose id the transaction was opened with, and its first owner."""
    require_operator(actor)
    workspace = Workspace(
        id=tx.workspace_id, slug=slug, name=name, time_zone=time_zone, ignore_email_case=ignore_email_case
    )
    tx.add(workspace)
    tx.session.flush()
    record(tx, actor, EventKind.WORKSPACE_CREATED, workspace)
    add_owner(tx, actor, email=owner)
    booking.add_default_resource(tx)
    return workspace


@guarded(None, exclusive=True)
def set_active(tx: Transaction, actor: Actor, *, active: bool) -> None:
    """An inactive workspace keeps its records, and answers neither staff nor the public."""
    require_operator(actor)
    tx.workspace.active = active
    record(tx, actor, EventKind.WORKSPACE_CHANGED, tx.workspace, active=active)


@guarded(OWNERS, exclusive=True)
def update_settings(
    tx: Transaction,
    actor: Actor,
    *,
    expected_revision: Revision,
    name: Name,
    colour: Colour,
    time_zone: Zone,
    sender_name: Name | None = None,
    reply_to: Email | None = None,
) -> Workspace:
    workspace = tx.workspace
    workspace.revision = require_revision(workspace.revision, expected_revision)
    if time_zone != workspace.time_zone:
        workspace.policy_revision += 1
    workspace.name, workspace.colour, workspace.time_zone = name, colour.lower(), time_zone
    workspace.sender_name, workspace.reply_to = sender_name, reply_to
    record(tx, actor, EventKind.WORKSPACE_CHANGED, workspace, revision=workspace.revision)
    return workspace


@guarded(OWNERS, exclusive=True)
def set_logo(tx: Transaction, actor: Actor, *, logo: Logo | None = None) -> Workspace:
    workspace = tx.workspace
    workspace.logo = logo.png if logo else None
    workspace.logo_checksum = hashlib.sha256(logo.png).hexdigest()[:16] if logo else None
    record(tx, actor, EventKind.WORKSPACE_CHANGED, workspace, logo=logo is not None)
    return workspace

"""People and rooms, each with a calendar of its own."""

from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from models.booking import BookableService, Resource, ShortName, Slot, SlotState, WeeklyHours
from models.events import EventKind
from models.limits import Revision
from services.actors import Actor
from services.booking.hours import renew
from services.errors import Conflict
from services.events import record
from services.guard import KEEP, OWNERS, Keep, apply_changes, guarded, require_revision
from services.keys import new_token, token_digest
from services.transaction import Transaction

DEFAULT_NAME = "Main calendar"


class Feed(NamedTuple):
    id: UUID
    # Shown once: only its digest is kept.
    url: str


def add_default_resource(tx: Transaction) -> None:
    tx.add(Resource(name=DEFAULT_NAME, is_default=True, shared_hours=False, revision=1))


@guarded(OWNERS)
def create_resource(tx: Transaction, actor: Actor, *, name: ShortName, shared_hours: bool = False) -> Resource:
    resource = tx.add(Resource(name=name, is_default=False, shared_hours=shared_hours, revision=1))
    record(tx, actor, EventKind.RESOURCE_CREATED, resource)
    return resource


def _switch_slots(tx: Transaction, resource: Resource, *, shared: bool) -> None:
    ahead = Slot.resource_id == resource.id, Slot.state == SlotState.OPEN, Slot.ends_at > tx.now
    slots = sorted(tx.lock_where(Slot, *ahead), key=lambda slot: slot.starts_at)
    for earlier, later in pairwise([] if shared else slots):
        if later.starts_at < earlier.ends_at:
            message = f"Open slots overlap, first “{earlier}” and “{later}”. End their hours or block them first."
            raise Conflict(message, code="overlap", fields={"shared_hours": message})
    for slot in slots:
        slot.shared = shared


@guarded(OWNERS)
def update_resource(
    tx: Transaction,
    actor: Actor,
    *,
    resource_id: UUID,
    expected_revision: Revision,
    name: ShortName | Keep = KEEP,
    shared_hours: bool | Keep = KEEP,
) -> Resource:
    """Once hours are shared, the times that weekly hours had to leave out are added."""
    tx.lock_where(BookableService, shared=True)
    resource = tx.lock(Resource, resource_id)
    was_shared, revision = resource.shared_hours, require_revision(resource.revision, expected_revision)
    if shared_hours not in (KEEP, resource.shared_hours):
        _switch_slots(tx, resource, shared=not resource.shared_hours)
    apply_changes(resource, name=name, shared_hours=shared_hours, revision=revision)
    if resource.shared_hours and not was_shared:
        renew(tx, WeeklyHours.resource_id == resource.id, replace=False)
    record(tx, actor, EventKind.RESOURCE_CHANGED, resource, shared_hours=resource.shared_hours, revision=revision)
    return resource


@guarded(OWNERS)
def issue_feed(tx: Transaction, actor: Actor, *, resource_id: UUID) -> Feed:
    """Any earlier link stops working."""
    resource, token = tx.lock(Resource, resource_id), new_token()
    resource.feed_digest = token_digest(token)
    record(tx, actor, EventKind.FEED_ISSUED, resource)
    return Feed(resource.id, f"{tx.foyer.site_url}/calendar/{token}.ics")


@guarded(OWNERS)
def revoke_feed(tx: Transaction, actor: Actor, *, resource_id: UUID) -> Resource:
    resource = tx.lock(Resource, resource_id)
    resource.feed_digest = None
    record(tx, actor, EventKind.FEED_REVOKED, resource)
    return resource

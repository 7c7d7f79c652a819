"""An event's ids and codes, in words and as JSON."""

import re

from backoffice.grid.cells import label_of
from config.web.api import Json, show
from models.events import ActorKind, Event

_ACTORS = {
    ActorKind.STAFF: "Themselves",
    ActorKind.RECIPIENT: "Themselves",
    ActorKind.PUBLIC: "The public form",
    ActorKind.SYSTEM: "Foyer",
    ActorKind.OPERATOR: "The command line",
}
# Ids mean nothing to a reader, and a document's event names its change already.
_UNSAID = re.compile("^(prior|next)_|(_id|revision)$")


def describe_actor(event: Event) -> str:
    return str(event.member or _ACTORS[event.actor_kind])


def describe_details(event: Event) -> str:
    shown = {name: value for name, value in event.details.items() if not _UNSAID.search(name)}
    return ", ".join(f"{label_of(name)}: {_in_words(value)}" for name, value in shown.items())


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value).replace("_", " ")


def present_event(found: Event) -> Json:
    details = show(None, **found.details)
    return show(
        found,
        "id",
        "actor_kind",
        type=found.kind,
        actor_id=found.account_id,
        at=found.created_at,
        details=details,
    )

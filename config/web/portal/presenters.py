"""Portal records as JSON. No object key is ever among them, and a client gets nothing about other people."""

from config.web.api import Json, show
from config.web.cookies import viewer
from models.events import ActorKind, Event
from models.portal import Client, Document, FileRequest, Organization, Project, StatusUpdate, Visibility


def organization(found: Organization) -> Json:
    return show(found, "id", "name", "active", "created_at", version=found.revision)


def client(found: Client) -> Json:
    return show(found, "id", "org_id", "email", "active", "bind_until", user_id=found.account_id)


def project(found: Project) -> Json:
    return show(found, "id", "org_id", "title", "summary", "status", "created_at", "updated_at", version=found.revision)


def status_update(found: StatusUpdate) -> Json:
    return show(found, "id", "from_status", "to_status", "note", changed_at=found.created_at)


def file_request(found: FileRequest) -> Json:
    return show(found, "id", "title", "note", "state", "created_at")


def document(found: Document) -> Json:
    shown = show(
        found,
        *("id", "project_id", "name", "folder", "media_type", "size", "storage_state", "visibility"),
        *("request_id", "created_at"),
        sha256=found.sha256.hex(),
        mine=found.account_id == viewer().account_id,
    )
    if viewer().actor.kind != ActorKind.STAFF:
        return shown if found.visibility == Visibility.SHARED else shown | {"folder": None}
    return shown | show(found, "reviewed_at", "rejection_reason", "problem", uploaded_by=found.account_id)


def document_event(found: Event) -> Json:
    names = (f"{when}_{what}" for what in ("storage_state", "visibility") for when in ("prior", "next"))
    states = {name: found.details.get(name) for name in names}
    action = found.kind.removeprefix("document_")
    return show(found, "id", action=action, **states, changed_by=found.account_id, changed_at=found.created_at)

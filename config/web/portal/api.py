"""The portal's JSON routes. Both apps have them all: the back office's callers are staff, the microsite's are not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar
from uuid import UUID

from flask import Response
from pydantic import Field

from config.web.access import Access, Routes, takes_file
from config.web.api import Body, Json, ListQuery, show
from config.web.context import foyer
from config.web.cookies import viewer
from config.web.portal import presenters as present
from config.web.portal.files import FAMILY, limits_in, receive, serve
from models.events import Event, EventKind
from models.limits import Revision, Title
from models.portal import (
    Client,
    Document,
    FileRequest,
    FolderName,
    Organization,
    Project,
    ProjectStatus,
    ProjectTitle,
    RejectionReason,
    Review,
    StatusNote,
    StatusUpdate,
    StorageState,
    Summary,
    Visibility,
)
from services import portal
from services.errors import NotFound
from services.events import events_about, matching_events
from services.guard import DESK, OWNERS, Roles, require_role
from services.paging import page_of
from services.people.emails import Email
from services.transaction import Transaction, run

T = TypeVar("T")
View = TypeVar("View", bound=Callable[..., Any])

ORG = "/orgs/<uuid:org_id>"
PROJECT = "/projects/<uuid:project_id>"
DOCUMENT = f"{PROJECT}/documents/<uuid:document_id>"
PARTS_SHOWN = 200


class NewOrganization(Body):
    name: Title


class OrganizationChange(Body):
    name: Title | None = None
    active: bool | None = None
    expected_revision: Revision | None = Field(default=None, alias="expectedVersion")


class NewClient(Body):
    email: Email | None = None
    account_id: UUID | None = Field(default=None, alias="userId")
    send_link: bool | None = None


class NewProject(Body):
    org_id: UUID
    title: ProjectTitle
    summary: Summary = ""
    status: ProjectStatus = ProjectStatus.PLANNED


class NewStatus(Body):
    status: ProjectStatus
    note: StatusNote = ""
    expected_revision: Revision | None = Field(default=None, alias="expectedVersion")


class NewRequest(Body):
    title: ProjectTitle
    note: StatusNote = ""
    folder: FolderName | None = None


class Decision(Body):
    action: Review
    expected_visibility: Visibility
    reason: RejectionReason | None = None


@dataclass(frozen=True)
class Caller:
    workspace_id: UUID

    def read(self, work: Callable[[Transaction], T]) -> T:
        return run(foyer(), self.workspace_id, work)

    def call(self, service: Callable[..., T], **arguments: Any) -> T:
        return run(foyer(), self.workspace_id, service, viewer().actor, **arguments)

    def require_document(self, project_id: UUID, document_id: UUID) -> None:
        """A document's id is good only under its own project."""
        self.call(portal.find_document, project_id=project_id, document_id=document_id)


_ROUTES: list[tuple[str, str, Roles | None, Callable[..., Any]]] = []


def _route(method: str, rule: str, staff_only: Roles | None = None) -> Callable[[View], View]:
    def add(view: View) -> View:
        _ROUTES.append((method, rule, staff_only, view))
        return view

    return add


@_route("GET", "/me")
def me(caller: Caller) -> Json:
    def read(tx: Transaction) -> Json:
        role = require_role(tx, viewer().actor, DESK).role if portal.is_staff(tx, viewer().actor) else "client"
        theirs = page_of(
            tx, portal.visible_organizations(tx, viewer().actor), Organization.created_at, limit=PARTS_SHOWN
        )
        return show(
            None, user_id=viewer().account_id, role=role, orgs=[show(each, "id", "name") for each in theirs.items]
        )

    return caller.read(read)


@_route("GET", "/orgs")
def list_organizations(caller: Caller) -> Response:
    def read(tx: Transaction) -> Response:
        query = portal.visible_organizations(tx, viewer().actor)
        return ListQuery.read().answer(tx, query, Organization.created_at, present.organization)

    return caller.read(read)


@_route("POST", "/orgs", OWNERS)
def create_organization(caller: Caller) -> tuple[Json, int]:
    return present.organization(caller.call(portal.create_organization, **NewOrganization.arguments())), 201


@_route("PATCH", ORG, OWNERS)
def update_organization(caller: Caller, org_id: UUID) -> Json:
    return present.organization(
        caller.call(portal.update_organization, org_id=org_id, **OrganizationChange.arguments())
    )


@_route("GET", f"{ORG}/members", DESK)
def list_clients(caller: Caller, org_id: UUID) -> Response:
    def read(tx: Transaction) -> Response:
        query = tx.select(Client).filter_by(org_id=tx.get(Organization, org_id).id)
        return ListQuery.read().answer(tx, query, Client.created_at, present.client)

    return caller.read(read)


@_route("POST", f"{ORG}/members", OWNERS)
def add_client(caller: Caller, org_id: UUID) -> tuple[Json, int]:
    return present.client(caller.call(portal.add_client, org_id=org_id, **NewClient.arguments())), 201


@_route("DELETE", f"{ORG}/members/<uuid:user_id>", OWNERS)
def remove_client(caller: Caller, org_id: UUID, user_id: UUID) -> Json:
    """By account id or, for someone who has not signed in yet, by the membership's own."""
    Body.read()
    named = Client.org_id == org_id, (Client.account_id == user_id) | (Client.id == user_id)
    if client := caller.read(lambda tx: tx.session.scalar(tx.select(Client).where(*named))):
        return present.client(caller.call(portal.remove_client, client_id=client.id))
    raise NotFound


@_route("GET", "/projects")
def list_projects(caller: Caller) -> Response:
    def read(tx: Transaction) -> Response:
        return ListQuery.read().answer(
            tx, portal.visible_projects(tx, viewer().actor), Project.created_at, present.project
        )

    return caller.read(read)


@_route("POST", "/projects", OWNERS)
def create_project(caller: Caller) -> tuple[Json, int]:
    return present.project(caller.call(portal.create_project, **NewProject.arguments())), 201


@_route("GET", PROJECT)
def get_project(caller: Caller, project_id: UUID) -> Json:
    def read(tx: Transaction) -> Json:
        shown = present.project(portal.find_project(tx, viewer().actor, project_id))
        parts: list[tuple[str, Any, Any, Callable[[Any], Json]]] = [
            ("statusHistory", StatusUpdate, tx.select(StatusUpdate), present.status_update),
            ("requests", FileRequest, tx.select(FileRequest), present.file_request),
            ("documents", Document, portal.visible_documents(tx, viewer().actor), present.document),
        ]
        for name, model, query, present_one in parts:
            latest = page_of(
                tx, query.filter_by(project_id=project_id), model.created_at, limit=PARTS_SHOWN, newest_first=True
            )
            shown[name] = [present_one(item) for item in reversed(latest.items)]
        return shown

    return caller.read(read)


@_route("PATCH", f"{PROJECT}/status", DESK)
def post_status(caller: Caller, project_id: UUID) -> Json:
    return present.project(caller.call(portal.post_status, project_id=project_id, **NewStatus.arguments()))


@_route("POST", f"{PROJECT}/requests", DESK)
def request_file(caller: Caller, project_id: UUID) -> tuple[Json, int]:
    return present.file_request(caller.call(portal.request_file, project_id=project_id, **NewRequest.arguments())), 201


@_route("GET", f"{PROJECT}/documents")
def list_documents(caller: Caller, project_id: UUID) -> Response:
    def read(tx: Transaction) -> Response:
        project = portal.find_project(tx, viewer().actor, project_id)
        query = portal.visible_documents(tx, viewer().actor).filter_by(project_id=project.id)
        return ListQuery.read().answer(tx, query, Document.created_at, present.document)

    return caller.read(read)


@_route("POST", f"{PROJECT}/documents")
def upload(caller: Caller, project_id: UUID) -> tuple[Json, int]:
    document, is_new = receive(caller.workspace_id, project_id)
    return present.document(
        document
    ), 202 if document.storage_state == StorageState.UPLOADING else 201 if is_new else 200


@_route("GET", f"{DOCUMENT}/download")
def download(caller: Caller, project_id: UUID, document_id: UUID) -> Response:
    return serve(caller.workspace_id, project_id, document_id)


@_route("GET", f"{DOCUMENT}/history", DESK)
def history(caller: Caller, project_id: UUID, document_id: UUID) -> Response:
    caller.require_document(project_id, document_id)
    about = events_about(document_id) & (Event.kind != EventKind.DOCUMENT_FILED)
    return caller.read(
        lambda tx: ListQuery.read().answer(tx, matching_events(tx, about), Event.created_at, present.document_event)
    )


@_route("PATCH", f"{DOCUMENT}/review", DESK)
def review(caller: Caller, project_id: UUID, document_id: UUID) -> Json:
    decision = Decision.arguments()
    caller.require_document(project_id, document_id)
    return present.document(caller.call(portal.review_document, document_id=document_id, **decision))


@_route("POST", f"{DOCUMENT}/reconcile", DESK)
def reconcile(caller: Caller, project_id: UUID, document_id: UUID) -> Json:
    Body.read()
    caller.require_document(project_id, document_id)
    return present.document(portal.reconcile(foyer(), caller.workspace_id, viewer().actor, document_id=document_id))


@_route("DELETE", DOCUMENT, OWNERS)
def delete(caller: Caller, project_id: UUID, document_id: UUID) -> tuple[Json, int]:
    Body.read()
    caller.require_document(project_id, document_id)
    document = portal.delete_permanently(foyer(), caller.workspace_id, viewer().actor, document_id=document_id)
    return present.document(document), 200 if document.storage_state == StorageState.DELETED else 202


def portal_routes(declare: Callable[[Roles], Access], workspace_id: Callable[[], UUID]) -> Routes:
    """`declare` gives a route's access in this app, and `workspace_id` the request's workspace, holding no lock."""
    routes = Routes("portal_api", __name__, url_prefix="/api", family=FAMILY)

    def admitting(view: Callable[..., Any], staff_only: Roles | None) -> Callable[..., Any]:
        @wraps(view)
        def admitted(**ids: UUID) -> Any:
            caller = Caller(workspace_id())
            caller.read(lambda tx: portal.admit(tx, viewer().actor, staff_only))
            return view(caller, **ids)

        if view is upload:
            takes_file(lambda project_id: limits_in(workspace_id(), project_id))(admitted)
        return declare(staff_only or DESK)(admitted)

    for method, rule, staff_only, view in _ROUTES:
        routes.add_url_rule(rule, view_func=admitting(view, staff_only), methods=[method])
    return routes

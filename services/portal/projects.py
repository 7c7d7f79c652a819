"""Projects, their dated status, and the files that they ask for."""

from uuid import UUID

from models.events import EventKind
from models.limits import Revision, Title
from models.mail import MessageKind
from models.portal import (
    FileRequest,
    FolderName,
    Project,
    ProjectStatus,
    ProjectTitle,
    RequestOutcome,
    StatusNote,
    StatusUpdate,
    Summary,
)
from services import leads
from services.actors import Actor
from services.errors import Conflict
from services.events import record
from services.guard import DESK, OWNERS, guarded, require_revision, require_role
from services.people.emails import Email
from services.portal.access import hold_project
from services.portal.folders import spelled_as_before
from services.portal.news import tell_clients
from services.portal.organizations import add_client, create_organization, lock_active_organization, lock_person_at
from services.transaction import Transaction


def _enter_status(tx: Transaction, actor: Actor, project: Project, previous: ProjectStatus | None, note: str) -> None:
    author = require_role(tx, actor, DESK).id
    tx.add(
        StatusUpdate(project_id=project.id, member_id=author, from_status=previous, to_status=project.status, note=note)
    )


@guarded(OWNERS)
def create_project(
    tx: Transaction,
    actor: Actor,
    *,
    org_id: UUID,
    title: ProjectTitle,
    summary: Summary = "",
    status: ProjectStatus = ProjectStatus.PLANNED,
) -> Project:
    lock_active_organization(tx, org_id)
    project = tx.add(Project(org_id=org_id, title=title, summary=summary, status=status, revision=1, updated_at=tx.now))
    tx.flush()
    _enter_status(tx, actor, project, None, "")
    record(tx, actor, EventKind.PROJECT_CREATED, project, status=status)
    return project


def _revise(tx: Transaction, actor: Actor, project_id: UUID, expected_revision: int | None) -> Project:
    hold_project(tx, actor, project_id)
    project = tx.lock(Project, project_id)
    project.revision, project.updated_at = require_revision(project.revision, expected_revision), tx.now
    return project


@guarded(OWNERS)
def update_project(
    tx: Transaction,
    actor: Actor,
    *,
    project_id: UUID,
    expected_revision: Revision,
    title: ProjectTitle,
    summary: Summary,
) -> Project:
    project = _revise(tx, actor, project_id, expected_revision)
    project.title, project.summary = title, summary
    record(tx, actor, EventKind.PROJECT_CHANGED, project, revision=project.revision)
    return project


@guarded(DESK)
def post_status(
    tx: Transaction,
    actor: Actor,
    *,
    project_id: UUID,
    status: ProjectStatus,
    note: StatusNote = "",
    expected_revision: Revision | None = None,
) -> Project:
    """The same status again is how staff post news without a change."""
    project = _revise(tx, actor, project_id, expected_revision)
    previous, project.status = project.status, status
    _enter_status(tx, actor, project, previous, note)
    record(tx, actor, EventKind.STATUS_POSTED, project, status=status, revision=project.revision)
    tell_clients(tx, project, MessageKind.PORTAL_STATUS, status=status, note=note)
    return project


@guarded(OWNERS)
def open_for_lead(
    tx: Transaction, actor: Actor, *, lead_id: UUID, name: Title, title: ProjectTitle, email: Email, send_link: bool
) -> Project:
    """A won lead becomes an organization, a project and an invited member, all or nothing."""
    lock_person_at(tx, email)
    lead = leads.lock_won_lead(tx, actor, lead_id)
    if tx.session.scalar(tx.select(Project).filter_by(lead_id=lead.id)):
        raise Conflict("This lead has a project already.", code="already_opened")
    organization = create_organization(tx, actor, name=name)
    tx.flush()
    project = create_project(tx, actor, org_id=organization.id, title=title)
    project.lead_id = lead.id
    add_client(tx, actor, org_id=organization.id, email=email, send_link=send_link)
    return project


@guarded(DESK)
def request_file(
    tx: Transaction,
    actor: Actor,
    *,
    project_id: UUID,
    title: ProjectTitle,
    note: StatusNote = "",
    folder: FolderName | None = None,
) -> FileRequest:
    project, _ = hold_project(tx, actor, project_id)
    folder = spelled_as_before(tx, project.id, folder)
    request = tx.add(FileRequest(project_id=project.id, title=title, note=note, folder=folder, answers_waiting=0))
    record(tx, actor, EventKind.FILE_REQUESTED, request)
    tell_clients(tx, project, MessageKind.PORTAL_REQUEST, request=title, note=note)
    return request


@guarded(DESK)
def withdraw_request(tx: Transaction, actor: Actor, *, request_id: UUID) -> FileRequest:
    hold_project(tx, actor, tx.get(FileRequest, request_id).project_id)
    request = tx.lock(FileRequest, request_id)
    if request.outcome:
        raise Conflict(f"This request is already {request.outcome}.", code="wrong_state")
    request.outcome = RequestOutcome.WITHDRAWN
    record(tx, actor, EventKind.REQUEST_WITHDRAWN, request)
    return request


@guarded(DESK)
def reopen_request(tx: Transaction, actor: Actor, *, request_id: UUID) -> FileRequest:
    project, _ = hold_project(tx, actor, tx.get(FileRequest, request_id).project_id)
    request = tx.lock(FileRequest, request_id)
    if not request.outcome:
        raise Conflict("This request is still open.", code="wrong_state")
    request.outcome = None
    record(tx, actor, EventKind.FILE_REQUESTED, request)
    tell_clients(tx, project, MessageKind.PORTAL_REQUEST, request=request.title, note=request.note)
    return request

"""A client's projects, each with its status, its documents and a way to send one."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar
from uuid import UUID

import sqlalchemy as sa
from flask import Response, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import joinedload

from config.web.access import Routes, anyone, signed_in, takes_file
from config.web.context import foyer
from config.web.cookies import find_viewer, viewer
from config.web.portal.files import FAMILY, UploadForm, limits_in, serve
from microsite.rendering import render
from models.portal import Document, FileRequest, Project, StatusUpdate, Visibility
from services import lookups, portal
from services.errors import NotFound
from services.paging import page_of
from services.transaction import Transaction, run

T = TypeVar("T")

routes = Routes("portal", __name__, url_prefix="/portal/<slug:slug>", family=FAMILY)

PROJECT = "/projects/<uuid:project_id>"
UPDATES_SHOWN = 20
REASON_SHOWN_FOR = timedelta(days=30)


def _visit(slug: str, work: Callable[[Transaction], T]) -> T:
    def in_its_colours(tx: Transaction) -> T:
        if not tx.workspace.active:
            raise NotFound
        g.brand = tx.workspace
        return work(tx)

    return run(foyer(), lookups.workspace_by_slug(foyer(), slug), in_its_colours)


def own_projects(tx: Transaction) -> Sequence[tuple[Project, int]]:
    """With the number of requests that each has open."""
    is_open = FileRequest.project_id == Project.id, FileRequest.outcome.is_(None), FileRequest.answers_waiting == 0
    asked = (
        tx.select(FileRequest).with_only_columns(sa.func.count()).where(*is_open).correlate(Project).scalar_subquery()
    )
    query = portal.visible_projects(tx, viewer().actor).add_columns(asked).options(joinedload(Project.organization))
    return [(project, count) for project, count in tx.session.execute(query.order_by(Project.updated_at.desc()))]


def _requests(tx: Transaction, project: Project) -> dict[str, Any]:
    """Those without an outcome, each with the viewer's latest rejected answer, and the other reasons that are news."""
    unmet = tx.select(FileRequest).filter_by(project_id=project.id, outcome=None).order_by(FileRequest.created_at)
    query = tx.select(Document).filter_by(project_id=project.id, account_id=viewer().account_id)
    mine = tx.session.scalars(query.order_by(Document.created_at)).all()
    last_sent = {document.request_id: document.created_at for document in mine}
    # A rejection is news until they send something in its place.
    rejected = [
        document
        for document in mine
        if document.visibility == Visibility.REJECTED
        and document.reviewed_at
        and document.reviewed_at > last_sent[document.request_id]
    ]
    beside = {document.request_id: document for document in rejected}
    requests = [(each, beside.get(each.id) if each.state == "open" else None) for each in tx.session.scalars(unmet)]
    told = [document for _, document in requests]
    return {
        "requests": requests,
        "rejections": [
            document
            for document in rejected
            if document.rejection_reason and document not in told and tx.now - document.updated_at < REASON_SHOWN_FOR
        ],
    }


def _project_page(slug: str, project_id: UUID, upload: UploadForm) -> ResponseReturnValue:
    def read(tx: Transaction) -> dict[str, Any]:
        project = portal.find_project(tx, viewer().actor, project_id)
        documents = portal.visible_documents(tx, viewer().actor).filter_by(project_id=project.id)
        shared = documents.filter_by(visibility=Visibility.SHARED)
        folders = portal.count_by_folder(tx, shared)
        folder = next((name for name in folders if name == request.args.get("folder")), None)
        pending = documents.filter_by(visibility=Visibility.PENDING).order_by(Document.created_at.desc())
        updates = tx.select(StatusUpdate).filter_by(project_id=project.id)
        cursor, earlier = request.args.get("cursor"), request.args.get("earlier")
        return {
            "project": project,
            "organization": project.organization,
            **_requests(tx, project),
            "folders": folders,
            "folder": folder,
            "shared": page_of(
                tx, shared.filter_by(folder=folder), Document.created_at, cursor=cursor, newest_first=True
            ),
            "pending": tx.session.scalars(pending).all(),
            "updates": page_of(
                tx, updates, StatusUpdate.created_at, cursor=earlier, limit=UPDATES_SHOWN, newest_first=True
            ),
            "limits": portal.limits_of(tx.workspace),
        }

    return render("portal/project.html", upload=upload, **_visit(slug, read))[0], upload.status


@routes.get("/", strict_slashes=False)
@anyone
def projects(slug: str) -> ResponseReturnValue:
    if (visitor := find_viewer()) is None:
        return _visit(slug, lambda tx: None) or render("portal/landing.html")
    portal.bind_pending_clients(foyer(), visitor.actor)
    try:
        return render("portal/projects.html", projects=_visit(slug, own_projects))
    except portal.NotAClient:
        return render("portal/landing.html")[0], 403


@routes.get(PROJECT)
@signed_in
def project(slug: str, project_id: UUID) -> ResponseReturnValue:
    portal.bind_pending_clients(foyer(), viewer().actor)
    return _project_page(slug, project_id, UploadForm())


@routes.post(PROJECT)
@signed_in
@takes_file(lambda slug, project_id: limits_in(_visit(slug, lambda tx: tx.workspace_id), project_id))
def upload(slug: str, project_id: UUID) -> ResponseReturnValue:
    form = UploadForm()
    if form.send(g.brand.id, project_id):
        return redirect(url_for(".project", slug=slug, project_id=project_id, uploaded=1, _anchor="content"), 303)
    return _project_page(slug, project_id, form)


@routes.get(f"{PROJECT}/documents/<uuid:document_id>/download")
@signed_in
def download(slug: str, project_id: UUID, document_id: UUID) -> Response:
    return serve(_visit(slug, lambda tx: tx.workspace_id), project_id, document_id)

"""Two sample clients, with projects, a request, and documents in several states."""

import io
from collections.abc import Callable
from typing import Any
from uuid import UUID, uuid4

from models.portal import REVIEW_MOVES, Project, ProjectStatus, Review
from services import portal
from services.actors import Actor
from services.runtime import Foyer
from services.transaction import run


def fill_portal(
    foyer: Foyer,
    workspace_id: UUID,
    *,
    owner: Actor,
    support: Actor,
    client_email: str,
    account: Callable[[str], Actor],
) -> None:
    def call(service: Any, actor: Actor = owner, **arguments: Any) -> Any:
        return run(foyer, workspace_id, service, actor, **arguments)

    def upload(actor: Actor, project: Project, name: str, *steps: Review, **place: Any) -> None:
        file: dict[str, Any] = {
            "content": io.BytesIO(f"This is sample data: {name}\n".encode()),
            "declared_type": "text/plain",
        }
        sent = portal.upload(
            foyer, workspace_id, actor, project_id=project.id, idempotency_key=uuid4().hex, name=name, **file, **place
        )
        for step in steps:
            call(
                portal.review_document,
                support,
                document_id=sent.document.id,
                action=step,
                expected_visibility=REVIEW_MOVES[step][0],
            )

    def client_of(name: str, email: str, title: str) -> tuple[Actor, Project]:
        actor, organization = account(email), call(portal.create_organization, name=name)
        call(portal.add_client, org_id=organization.id, email=email)
        return actor, call(portal.create_project, org_id=organization.id, title=title, summary="This is sample data.")

    client, site = client_of("Sample Bookshop", client_email, "Sample web site")
    for status, note in (
        (ProjectStatus.ACTIVE, "We have started on the design."),
        (ProjectStatus.WAITING, "We need the signed contract to go on."),
    ):
        call(portal.post_status, support, project_id=site.id, status=status, note=note)
    call(portal.request_file, support, project_id=site.id, title="Your signed contract", folder="Contracts")
    upload(owner, site, "Sample contract.txt", Review.SHARE, folder="Contracts")
    upload(owner, site, "Sample schedule.txt", Review.SHARE)
    upload(owner, site, "Sample internal notes.txt")
    upload(client, site, "Sample opening hours.txt")
    portal.download(
        foyer,
        workspace_id,
        client,
        project_id=site.id,
        document_id=call(lambda tx, _: tx.session.scalar(portal.visible_documents(tx, client))).id,
    )[1].close()

    other, menu = client_of("Sample Café", "sample-cafe@example.com", "Sample menu in three languages")
    upload(other, menu, "Sample menu.txt")
    upload(other, menu, "Sample prices.txt", Review.APPROVE)

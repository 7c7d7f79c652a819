"""Accounts' names at OpenID Connect providers."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from models.accounts import Identity
from services.accounts.sessions import Viewer
from services.errors import Conflict
from services.transaction import Transaction


class ProviderIdentity(NamedTuple):
    issuer: str
    subject: str


def account_known_as(tx: Transaction, identity: ProviderIdentity) -> UUID | None:
    return tx.connection.scalar(sa.select(Identity.account_id).filter_by(**identity._asdict()))


def attach_identity(tx: Transaction, account_id: UUID, identity: ProviderIdentity) -> None:
    holder = account_known_as(tx, identity)
    if holder is None:
        tx.add(Identity(account_id=account_id, **identity._asdict()))
    elif holder != account_id:
        raise Conflict("That sign-in already belongs to another account here.", code="identity_taken")


def connect_identity(tx: Transaction, viewer: Viewer, identity: ProviderIdentity) -> None:
    viewer.require_recent_sign_in()
    attach_identity(tx, viewer.account_id, identity)


def disconnect_identity(tx: Transaction, viewer: Viewer, *, identity_id: UUID) -> None:
    viewer.require_recent_sign_in()
    tx.connection.execute(sa.delete(Identity).filter_by(id=identity_id, account_id=viewer.account_id))


def list_identities(tx: Transaction, account_id: UUID) -> Sequence[Identity]:
    return tx.session.scalars(sa.select(Identity).filter_by(account_id=account_id)).all()

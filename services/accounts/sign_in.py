"""The three ways in. Each gives a session and nothing else: no role, no access."""

from typing import NamedTuple
from uuid import UUID

from models.accounts import Challenge
from services.accounts.addresses import create_account, lock_address
from services.accounts.challenges import spend_code, spend_link
from services.accounts.identities import ProviderIdentity, account_known_as, attach_identity
from services.accounts.sessions import Viewer, start_session
from services.transaction import Transaction


class SignedIn(NamedTuple):
    account_id: UUID
    token: str
    return_path: str


class PendingIdentity(NamedTuple):
    """A provider's identity that joins an account once this one challenge is met, in this browser."""

    challenge_id: UUID
    identity: ProviderIdentity


def _admit(tx: Transaction, proof: Challenge, current: Viewer | None, pending: PendingIdentity | None) -> SignedIn:
    account_id = lock_address(tx, proof.email_key) or create_account(tx, proof.email_key)
    if pending and pending.challenge_id == proof.id:
        attach_identity(tx, account_id, pending.identity)
    return SignedIn(account_id, start_session(tx, account_id, current), proof.return_path)


def sign_in_with_link(
    tx: Transaction, token: str, *, current: Viewer | None = None, pending: PendingIdentity | None = None
) -> SignedIn:
    return _admit(tx, spend_link(tx, token), current, pending)


def sign_in_with_code(
    tx: Transaction,
    challenge_id: UUID,
    code: str,
    *,
    current: Viewer | None = None,
    pending: PendingIdentity | None = None,
) -> SignedIn:
    return _admit(tx, spend_code(tx, challenge_id, code), current, pending)


def sign_in_with_provider(
    tx: Transaction,
    identity: ProviderIdentity,
    *,
    verified_email: str | None,
    return_path: str,
    current: Viewer | None = None,
) -> SignedIn | None:
    """None means that we need our own mailed proof: a provider's word never opens an existing account."""
    account_id = account_known_as(tx, identity)
    if account_id is None:
        if verified_email is None or lock_address(tx, verified_email):
            return None
        account_id = create_account(tx, verified_email)
        attach_identity(tx, account_id, identity)
    return SignedIn(account_id, start_session(tx, account_id, current), return_path)

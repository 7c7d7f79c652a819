"""Signing in, sessions and verified addresses. These run in transactions of no workspace."""

from services.accounts.addresses import (
    account_holding,
    add_address,
    holder_among,
    identify,
    keys_of,
    list_addresses,
    load_primary_addresses,
    make_primary,
    primary_address,
    remove_address,
    verified_keys,
)
from services.accounts.challenges import (
    challenge_is_open,
    issue_sign_in_link,
    open_link,
    request_address_proof,
    request_sign_in,
)
from services.accounts.identities import (
    ProviderIdentity,
    connect_identity,
    disconnect_identity,
    list_identities,
)
from services.accounts.sessions import (
    Viewer,
    finish_handover,
    forget_expired,
    sign_out,
    sign_out_everywhere,
    start_handover,
    viewer_of,
)
from services.accounts.sign_in import (
    PendingIdentity,
    SignedIn,
    sign_in_with_code,
    sign_in_with_link,
    sign_in_with_provider,
)

__all__ = [
    "PendingIdentity",
    "ProviderIdentity",
    "SignedIn",
    "Viewer",
    "account_holding",
    "add_address",
    "challenge_is_open",
    "connect_identity",
    "disconnect_identity",
    "finish_handover",
    "forget_expired",
    "holder_among",
    "identify",
    "issue_sign_in_link",
    "keys_of",
    "list_addresses",
    "list_identities",
    "load_primary_addresses",
    "make_primary",
    "open_link",
    "primary_address",
    "remove_address",
    "request_address_proof",
    "request_sign_in",
    "sign_in_with_code",
    "sign_in_with_link",
    "sign_in_with_provider",
    "sign_out",
    "sign_out_everywhere",
    "start_handover",
    "verified_keys",
    "viewer_of",
]

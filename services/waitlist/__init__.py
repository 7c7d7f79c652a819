"""From a public signup to a private page: programs, entries, invitations and grants."""

from services.waitlist.access import (
    Denied,
    PrivatePage,
    accept_invitation,
    read_asset,
    read_private_page,
    redeem,
    revoke_grant,
)
from services.waitlist.applicants import own_entries, own_entry, rejoin, withdraw_own
from services.waitlist.assets import (
    MAX_ASSET_BYTES,
    StagedFile,
    add_asset,
    discard_unused_asset,
    fetch_asset,
    remove_asset,
    stage_file,
)
from services.waitlist.entries import decline_entry, reinstate_entry, select_entry, withdraw_entry
from services.waitlist.invitations import (
    Issued,
    claim_invitation_mail,
    expire_lapsed_invitations,
    invite_entry,
    is_live,
    record_delivery,
    revoke_invitation,
)
from services.waitlist.product import (
    AccessToken,
    grant_of,
    issue_access_token,
    product_for,
    program_for_token,
    revoke_access_token,
    set_product,
)
from services.waitlist.programs import (
    create_program,
    publish_content,
    publish_notice,
    set_program_options,
    update_program,
)
from services.waitlist.seats import Seats, count_seats
from services.waitlist.signup import sign_up

__all__ = [
    "MAX_ASSET_BYTES",
    "AccessToken",
    "Denied",
    "Issued",
    "PrivatePage",
    "Seats",
    "StagedFile",
    "accept_invitation",
    "add_asset",
    "claim_invitation_mail",
    "count_seats",
    "create_program",
    "decline_entry",
    "discard_unused_asset",
    "expire_lapsed_invitations",
    "fetch_asset",
    "grant_of",
    "invite_entry",
    "is_live",
    "issue_access_token",
    "own_entries",
    "own_entry",
    "product_for",
    "program_for_token",
    "publish_content",
    "publish_notice",
    "read_asset",
    "read_private_page",
    "record_delivery",
    "redeem",
    "reinstate_entry",
    "rejoin",
    "remove_asset",
    "revoke_access_token",
    "revoke_grant",
    "revoke_invitation",
    "select_entry",
    "set_product",
    "set_program_options",
    "sign_up",
    "stage_file",
    "update_program",
    "withdraw_entry",
    "withdraw_own",
]

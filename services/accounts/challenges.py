"""Proving an address with a mailed link or code. Nothing here looks at whether the address is known."""

import re
import secrets
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import UUID, uuid4

from models.accounts import Challenge, ProofPurpose
from models.mail import MessageKind
from services.accounts.sessions import Viewer
from services.errors import Invalid, NotFound
from services.keys import TOKEN_PATTERN, new_token, token_digest
from services.mail import Draft, queue_message
from services.people.emails import fold_case, normalize_email
from services.rate_limits import throttle
from services.runtime import Foyer
from services.transaction import Transaction, run

MAILED_LIFETIME = timedelta(minutes=15)
PRINTED_LIFETIME = timedelta(hours=1)
CODE_DIGITS = 8
TRIES = 5
_CODE_PURPOSE = "sign-in code"

_SIGN_IN_MAIL = """\
To sign in to {site}, open this link and press Continue:

{link}

Or type this code on the page where you asked to sign in:

{code}

Either works once, within 15 minutes. Do not pass them on.
If you did not ask to sign in, you can ignore this mail.
"""
# No link: whoever clicked it would hand their address to the account that asked.
_ADD_ADDRESS_MAIL = """\
To add this address to your account at {site}, type this code on your account page:

{code}

It works once, within 15 minutes. Do not pass it on.
If you did not ask for this, you can ignore this mail.
"""


def _address(typed: str) -> str:
    try:
        return normalize_email(typed)
    except ValueError as error:
        raise Invalid.field("email", str(error)) from None


def _add_link(tx: Transaction, challenge: Challenge) -> tuple[str, str]:
    token = new_token()
    challenge.link_digest = token_digest(token)
    return token, f"{tx.foyer.site_url}/sign-in/link/{token}"


def _mail_challenge(tx: Transaction, email: str, return_path: str, adder_id: UUID | None, site: str) -> Challenge:
    code = f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}}"
    challenge = Challenge(
        id=uuid4(),
        purpose=ProofPurpose.ADD_ADDRESS if adder_id else ProofPurpose.SIGN_IN,
        email_key=email,
        account_id=adder_id,
        return_path=return_path,
        expires_at=tx.now + MAILED_LIFETIME,
    )
    challenge.code_mac = tx.foyer.keys.mac(_CODE_PURPOSE, challenge.id, code)
    hidden: tuple[str, ...]
    if adder_id:
        subject, body = f"Confirm your address for {site}", _ADD_ADDRESS_MAIL.format(site=site, code=code)
        hidden = (code,)
    else:
        token, link = _add_link(tx, challenge)
        subject, body = f"Sign in to {site}", _SIGN_IN_MAIL.format(site=site, link=link, code=code)
        hidden = (token, code)
    draft = Draft(MessageKind.SIGN_IN, email, subject, body, secrets=hidden, about_id=challenge.id)
    queue_message(tx, draft, sender_name=site)
    return tx.add(challenge)


def _request(foyer: Foyer, typed: str, return_path: str, adder_id: UUID | None, site: str | None) -> Challenge:
    email = _address(typed)
    throttle(foyer, "sign-in mail", fold_case(email), limit=foyer.sign_in_mails_per_hour, period=timedelta(hours=1))
    return run(foyer, None, _mail_challenge, email, return_path, adder_id, site or urlsplit(foyer.site_url).netloc)


def request_sign_in(foyer: Foyer, *, email: str, return_path: str = "/", site: str | None = None) -> Challenge:
    """`site` is what the mail calls us: the name on the page that the person has just seen."""
    return _request(foyer, email, return_path, None, site)


def request_address_proof(foyer: Foyer, viewer: Viewer, *, email: str, site: str | None = None) -> Challenge:
    viewer.require_recent_sign_in()
    return _request(foyer, email, "/account", viewer.account_id, site)


def issue_sign_in_link(tx: Transaction, *, email: str, return_path: str = "/") -> str:
    """A link that is printed, not mailed: the operator vouches for the address."""
    challenge = Challenge(
        purpose=ProofPurpose.SIGN_IN,
        email_key=_address(email),
        return_path=return_path,
        expires_at=tx.now + PRINTED_LIFETIME,
    )
    return _add_link(tx, tx.add(challenge))[1]


def challenge_is_open(tx: Transaction, challenge_id: UUID) -> bool:
    challenge = tx.session.get(Challenge, challenge_id)
    return challenge is not None and challenge.expires_at > tx.now


def open_link(tx: Transaction, token: str) -> Challenge:
    """The challenge behind a link. It changes nothing, because mail scanners open links too."""
    if re.fullmatch(TOKEN_PATTERN, token):
        for challenge in tx.lock_where(Challenge, Challenge.link_digest == token_digest(token)):
            if challenge.expires_at > tx.now:
                return challenge
    raise NotFound("This sign-in link has been used or has expired. Ask for a new one.", code="link_spent")


def spend_link(tx: Transaction, token: str) -> Challenge:
    challenge = open_link(tx, token)
    tx.session.delete(challenge)
    return challenge


def spend_code(tx: Transaction, challenge_id: UUID, typed: str, *, adder_id: UUID | None = None) -> Challenge:
    code = re.sub(r"[\s-]", "", typed)
    if not re.fullmatch(f"[0-9]{{{CODE_DIGITS}}}", code):
        raise Invalid.field("code", "Enter the 8 digits from the mail.")
    for challenge in tx.lock_all(Challenge, [challenge_id]):
        usable = challenge.expires_at > tx.now and challenge.wrong_tries < TRIES
        if not (usable and challenge.code_mac and challenge.account_id == adder_id):
            break
        if tx.foyer.keys.matches(challenge.code_mac, _CODE_PURPOSE, challenge.id, code):
            tx.session.delete(challenge)
            return challenge
        challenge.wrong_tries += 1
        tx.commit()  # the wrong try must outlive the refusal
        raise Invalid.field("code", "That is not the code we sent. Check the newest mail.")
    raise Invalid.field("code", "This code has expired or was tried too often. Ask for a new one.")

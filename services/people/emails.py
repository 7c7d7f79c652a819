"""The one reading of an email address. Dots and plus tags are never stripped."""

import re
import unicodedata
from typing import Annotated

import idna
from pydantic import AfterValidator

_ATOM = r"(?:[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]|[^\x00-\x7f])+"
_LOCAL = re.compile(rf"{_ATOM}(?:\.{_ATOM})*")
_LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_DOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})+")
_MALFORMED = "Enter an email address like name@example.com."
_TOO_LONG = "This address is too long: at most 254 characters, 64 of them before the @."


def normalize_email(typed: str) -> str:
    """Trim, compose (NFC), put the domain in lower-case IDNA, and keep the local part as typed."""
    typed = typed.strip()
    if len(typed) > 254:
        raise ValueError(_TOO_LONG)
    if typed.startswith('"'):
        raise ValueError("Quoted addresses are not supported. Enter one like name@example.com.")
    local, _, domain = unicodedata.normalize("NFC", typed).partition("@")
    try:
        domain = domain.lower() if domain.isascii() else idna.encode(domain, uts46=True).decode()
    except UnicodeError:
        raise ValueError(_MALFORMED) from None
    if not (local.isprintable() and _LOCAL.fullmatch(local) and _DOMAIN.fullmatch(domain)):
        raise ValueError(_MALFORMED)
    address = f"{local}@{domain}"
    # Folding can lengthen an address, and the folded key must fit too.
    if len(local) > 64 or len(fold_case(address)) > 254:
        raise ValueError(_TOO_LONG)
    return address


def normalize_ascii_email(typed: str) -> str:
    """For addresses that nobody proves, where a look-alike letter could pass for someone else."""
    if not typed.isascii():
        raise ValueError("This form takes only addresses without accents or other non-English characters.")
    if not typed.isprintable():
        raise ValueError(_MALFORMED)
    return normalize_email(typed)


def _as_typed(typed: str) -> str:
    normalize_email(typed)
    return typed.strip()


def fold_case(address: str) -> str:
    # Not casefold(), which would make "ß" and "ss" one mailbox.
    return address.lower()


def email_key(address: str, *, ignore_case: bool) -> str:
    """What makes two normalized addresses the same in one workspace."""
    return fold_case(address) if ignore_case else address


def typed_email_key(typed: str, *, ignore_case: bool) -> str:
    """The key of an address that is kept in its own spelling."""
    return email_key(normalize_email(typed), ignore_case=ignore_case)


Email = Annotated[str, AfterValidator(normalize_email)]
AsciiEmail = Annotated[str, AfterValidator(normalize_ascii_email)]
# Checked, but kept in its own spelling, to be shown. Mail goes to its normalized form.
TypedEmail = Annotated[str, AfterValidator(_as_typed)]

"""Where a visitor came from. It is their browser's word, so it is trimmed to fit and never refuses a form."""

from collections.abc import Mapping

from models.limits import UNSTORABLE
from services.errors import Invalid

NAMES = ("source", "referrer", "utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content")
LONGEST = 200


def clean_attribution(given: Mapping[str, str | None] | None, *, tracked: bool) -> dict[str, str] | None:
    if given is None:
        return None
    if not tracked:
        raise Invalid.field("attribution", "This form does not record where people come from.")
    cleaned = {name: " ".join(UNSTORABLE.sub("", given.get(name) or "").split())[:LONGEST] for name in NAMES}
    # A query or fragment may hold anything, another site's tokens included.
    cleaned["referrer"] = cleaned["referrer"].partition("?")[0].partition("#")[0]
    return {name: value for name, value in cleaned.items() if value} or None

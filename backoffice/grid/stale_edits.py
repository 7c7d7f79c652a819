"""After two people edited one record: keep both changes, and show the other's where they collide."""

import hashlib
from collections.abc import Mapping
from typing import Any

from config.web.forms import Form


def _fingerprint(name: str, value: object) -> str:
    text = " ".join(str("" if value is None else value).split())
    return hashlib.sha256(ascii((name, text)).encode()).hexdigest()[:12]


def fingerprints(values: Mapping[str, Any]) -> str:
    """Carried by the form, to tell later which fields each of the two changed."""
    return " ".join(_fingerprint(name, value) for name, value in values.items())


def catch_up(form: Form, seen: str, latest: Mapping[str, Any]) -> dict[str, Any]:
    """Give untouched fields their latest values. Returns what was saved meanwhile in the fields that changed."""
    original, saved = seen.split(), {}
    for name, value in latest.items():
        if name not in form or _fingerprint(name, value) in original:
            continue
        field = form[name]
        if name == "expected_revision" or _fingerprint(name, field.data) in original:
            field.data, field.raw_data = value, None
        saved[name] = dict(getattr(field, "choices", None) or ()).get(value, "(nothing)" if value is None else value)
    return saved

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


def _in_words(field: Any, value: object) -> str:
    labels = dict(getattr(field, "choices", None) or ())
    values = value if isinstance(value, list) else [value]
    return ", ".join(str(labels.get(each, each)) for each in values if each is not None) or "(nothing)"


def catch_up(form: Form, seen: str, latest: Mapping[str, Any]) -> dict[str, Any]:
    """Give untouched fields their latest values. Returns what was saved meanwhile in the fields that changed."""
    original, saved = seen.split(), {}
    for name, value in latest.items():
        if name == "expected_revision":
            form.refill(name, value)
        elif name in form and _fingerprint(name, value) not in original:
            field = form[name]
            if _fingerprint(name, field.data) in original:
                form.refill(name, value)
            saved[name] = _in_words(field, value)
    return saved

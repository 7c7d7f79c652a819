"""Telling other programs what happens in a workspace, as Standard Webhooks."""

from services.webhooks.endpoints import (
    WithSecret,
    create_webhook,
    delete_webhook,
    replay_delivery,
    replay_failed,
    rotate_secret,
    send_test,
    set_active,
    update_webhook,
)
from services.webhooks.payloads import OFFERED, TYPES, payload_of
from services.webhooks.sending import forget_old_deliveries, queue_due, send_due

__all__ = [
    "OFFERED",
    "TYPES",
    "WithSecret",
    "create_webhook",
    "delete_webhook",
    "forget_old_deliveries",
    "payload_of",
    "queue_due",
    "replay_delivery",
    "replay_failed",
    "rotate_secret",
    "send_due",
    "send_test",
    "set_active",
    "update_webhook",
]

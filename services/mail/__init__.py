"""One mail system for every area: queue with the change, send from the worker, show the true state."""

from services.mail.delivery import SendCheck, deliver, forget_sign_in_mail, mark_abandoned_sends
from services.mail.outbox import SECRET_MASK, queue_message, retry_message, send_test_mail

__all__ = [
    "SECRET_MASK",
    "SendCheck",
    "deliver",
    "forget_sign_in_mail",
    "mark_abandoned_sends",
    "queue_message",
    "retry_message",
    "send_test_mail",
]

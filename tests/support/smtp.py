"""A real SMTP server whose answers a test can script."""

from contextlib import contextmanager

from aiosmtpd.controller import Controller

from services.mail.smtp import SmtpTransport
from tests.support.processes import free_port


class Inbox:
    def __init__(self):
        self.port = free_port()
        self.received = []
        self.recipient_answers = []
        self.after_data = None

    def transport(self, security="none", **options):
        return SmtpTransport("127.0.0.1", self.port, security, **options)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.recipient_answers:
            return self.recipient_answers.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(envelope)
        return (self.after_data and await self.after_data(server)) or "250 OK"

    @contextmanager
    def listening(self, **options):
        controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60, **options)
        controller.start()
        try:
            yield self
        finally:
            controller.stop()

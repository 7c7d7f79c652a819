"""A program that receives webhooks, and checks their signatures as the Standard Webhooks specification says."""

import base64
import hmac
import json
import time
from typing import NamedTuple

from werkzeug import Response


class Received(NamedTuple):
    headers: dict
    body: bytes
    target: str

    @property
    def id(self):
        return self.headers["Webhook-Id"]

    @property
    def payload(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        timestamp = self.headers["Webhook-Timestamp"]
        key = base64.b64decode(secret.removeprefix("whsec_"))
        digest = hmac.digest(key, f"{self.id}.{timestamp}.".encode() + self.body, "sha256")
        signature = f"v1,{base64.b64encode(digest).decode()}"
        return abs(time.time() - int(timestamp)) < 300 and signature in self.headers["Webhook-Signature"].split()


class Receiver:
    def __init__(self):
        # What the next requests get: a status, or a function of the request. After those, 204.
        self.next, self.received = [], []

    def __call__(self, request):
        self.received.append(Received(dict(request.headers), request.get_data(), request.environ["RAW_URI"]))
        answer = self.next.pop(0) if self.next else 204
        return answer(request) if callable(answer) else Response(status=answer)

    @property
    def types(self):
        return [each.payload["type"] for each in self.received]

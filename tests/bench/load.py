"""A fixed number of requests from a fixed number of clients, to a server on loopback."""

import asyncio
import json
import re
import time


async def _client(port, path, bodies, expected):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while bodies:
        body = bodies.pop()
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        answer = await reader.readuntil(b"\r\n\r\n")
        content = await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", answer)[1]))
        if int(answer.split()[1]) != expected:
            raise RuntimeError(f"Expected {expected}, got {answer.splitlines()[0]} {content}")
    writer.close()


def requests_per_second(port, path, payloads, *, clients, expected):
    bodies = [json.dumps(payload).encode() for payload in payloads]

    async def run():
        await asyncio.wait_for(asyncio.gather(*(_client(port, path, bodies, expected) for _ in range(clients))), 300)

    started = time.perf_counter()
    asyncio.run(run())
    return len(payloads) / (time.perf_counter() - started)

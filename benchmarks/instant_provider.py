"""A Chat provider that reads nothing of a request, so that only the way there is timed.

A stream has EVENTS chunks, each of which holds the time at which it was sent.
"""

import argparse
import asyncio
import contextlib
import json
import re
import time

EVENTS = 200
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "gpt-4o"}
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "OK"}, "finish_reason": "stop"}
USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
REPLY = json.dumps(HEAD | {"object": "chat.completion", "choices": [CHOICE], "usage": USAGE})


def chunk(data: str) -> bytes:
    frame = f"data: {data}\n\n"
    return f"{len(frame):x}\r\n{frame}\r\n".encode()


def event(text: str, finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
    return chunk(json.dumps(HEAD | {"object": "chat.completion.chunk", "choices": [choice]}))


async def stream(writer: asyncio.StreamWriter, pause: float) -> None:
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
    writer.write(b"Transfer-Encoding: chunked\r\n\r\n")
    for _ in range(EVENTS):
        writer.write(event(f"at {time.monotonic_ns()}"))
        await asyncio.sleep(pause)
    writer.write(event("", "stop") + chunk("[DONE]") + b"0\r\n\r\n")


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(REPLY)}"
    with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            body = await reader.readexactly(int(length[1]) if length else 0)
            if len(body) < 100_000 and re.search(rb'"stream": ?true', body):
                await stream(writer, 1 if b"slowly" in body else 0.005)
            else:
                writer.write(f"{head}\r\n\r\n{REPLY}".encode())


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    port = parser.parse_args().port
    server = await asyncio.start_server(serve, "127.0.0.1", port, backlog=4096, limit=1 << 24)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())

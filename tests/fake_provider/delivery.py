"""Puts an answer on the wire: its pace, its chunks and its faults."""

import asyncio
import gzip
import json
import zlib

from aiohttp import web


async def hang():
    await asyncio.Event().wait()


def whole_response(body, headers, *, status=200, compressed=False):
    if not isinstance(body, bytes):
        body = json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
    headers = {"content-type": "application/json", **headers}
    if compressed:
        body, headers["content-encoding"] = gzip.compress(body), "gzip"
    return web.Response(status=status, body=body, headers=headers)


async def send_whole(http, reply, whole, headers):
    await asyncio.sleep(reply.delay)
    if reply.hang_after is not None:
        await hang()
    response = whole_response(whole, headers, compressed=reply.gzip)
    if reply.die_after is None:
        return response
    cut = web.StreamResponse(headers=response.headers)
    cut.content_length = len(response.body)
    await cut.prepare(http)
    await cut.write(response.body[: len(response.body) // 2])
    http.transport.close()
    return cut


async def send_stream(http, reply, events, headers):
    headers = {"content-type": "text/event-stream; charset=utf-8", **headers}
    packer = zlib.compressobj(wbits=31) if reply.gzip else None
    if packer:
        headers["content-encoding"] = "gzip"
    response = web.StreamResponse(headers=headers)
    await response.prepare(http)
    try:
        for index, event in enumerate(events):
            if reply.gate:
                await reply.gate.wait_for_turn(index)
            if index == reply.die_after:
                http.transport.close()
                return response
            if index == reply.hang_after:
                await hang()
            if reply.delay:
                await asyncio.sleep(reply.delay)
            data = event.encode()
            if packer:
                data = packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)
            size = reply.chunk_bytes or len(data)
            for at in range(0, len(data), size):
                await response.write(data[at : at + size])
            if reply.gate:
                reply.gate.note_written(index, event)
        await response.write_eof(packer.flush() if packer else b"")
    finally:
        if reply.gate:
            reply.gate.open()
    return response

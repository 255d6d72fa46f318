"""Keeps the gateway busy with faults, slow readers and disconnects, and checks every reply.

    PYTHONPATH=tests python benchmarks/soak.py --binary target/release/germane --minutes 15

Needs Linux and `pip install --group test`. Each request has a code word that only a retrieval
reveals, so a wrong or crossed reply shows. Every text is new, so the memos fill; they are made
small enough to do so early, and after that the resident memory must stay level.
"""

import argparse
import collections
import json
import logging
import random
import re
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import clients
import servers
from fake_provider import Call, Drop, FakeProvider, Reply, Status, Thinking
from samples import report

CALLERS = 6
SAMPLES = 15
#: How far the last third of the run may rise above the third before it.
MOST_GROWTH = 1.05
FAULTS = {
    "refuse": Status(429),
    "drop": Drop(),
    "die": Reply("The code word is", die_after=2),
    "fail": Reply("The code word is", error_after=2, die_after=4),
}


def respond(request: Any) -> Any:
    """Retrieves first, and then repeats the original's code word, or fails as the question says."""
    fault, round = re.search(rb"fault=(\w+) round=(\d)", request.raw).groups()
    outputs = request.tool_outputs
    if int(round) == len(outputs) and fault.decode() in FAULTS:
        return FAULTS[fault.decode()]
    if len(outputs) == 1:
        hash = re.search(r"hash=(\w+)", outputs[0])[1]
        return Reply(
            Thinking("Hm."), "Looking. ", Call(clients.RETRIEVE, {"hash": hash}), chunk_bytes=97
        )
    return Reply(Thinking("Ah."), re.search(r"WORD-\d+", outputs[1])[0], delay=0.002)


def raw_caller(gateway: servers.Server, path: str, body: bytes, leaves: bool) -> bytes:
    """Reads a stream in sips, and may hang up early."""
    with socket.create_connection(("127.0.0.1", gateway.port)) as connection:
        head = f"POST {path} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        received = b""
        while (sip := connection.recv(400)) and not (leaves and received):
            received += sip
            time.sleep(0.01)
        return received


def call(gateway: servers.Server, seed: int, deadline: float) -> collections.Counter[str]:
    pick, counts = random.Random(seed), collections.Counter[str]()
    kinds = [kind(gateway.url, stream=it) for kind in clients.SURFACES for it in (False, True)]
    while time.monotonic() < deadline:
        client, model, word = (
            pick.choice(kinds),
            pick.choice(["claude", "gpt", "local"]),
            f"WORD-{pick.getrandbits(60)}",
        )
        fault = pick.choice([*FAULTS, "slow", "leave", *["none"] * 8])
        history = client.search(report(f"The code word is {word}.", pick.randrange(100, 900)))
        history[0] = clients.user(f"{clients.QUESTION} fault={fault} round={pick.choice('12')}")
        counts[fault] += 1
        if fault in ("slow", "leave"):
            body = json.dumps(client.body(history, model=model, stream=True)).encode()
            received = raw_caller(gateway, client.path, body, fault == "leave")
            counts["wrong"] += clients.RETRIEVE.encode() in received or (
                fault == "slow" and word[:8].encode() not in received
            )
            continue
        try:
            counts["wrong"] += client.ask(history, model=model).text != f"Looking. {word}"
        except (*clients.ERRORS, RuntimeError):
            counts["wrong"] += fault == "none"
    return counts


def memo_mb(gateway: servers.Server) -> float:
    with urllib.request.urlopen(f"{gateway.url}/metrics") as metrics:
        return int(re.findall(rb"(?m)^germane_memo_bytes (\d+)", metrics.read())[0]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/germane"))
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--memo-mb", type=float, default=16, help="the server's memo_size_mb")
    arguments = parser.parse_args()
    # The provider would print a traceback whenever a caller leaves as its reply begins.
    logging.getLogger("aiohttp.server").disabled = True
    deadline, resident, memos = time.monotonic() + arguments.minutes * 60, [], []
    with FakeProvider(record=False) as provider, ThreadPoolExecutor(CALLERS) as threads:
        provider.respond = respond
        limits = {"germane_settings": {"memo_size_mb": arguments.memo_mb}}
        with servers.germane(arguments.binary, config=clients.config(provider) | limits) as gateway:
            callers = [threads.submit(call, gateway, seed, deadline) for seed in range(CALLERS)]
            for _ in range(SAMPLES):
                time.sleep(arguments.minutes * 60 / SAMPLES)
                resident.append(gateway.memory_mb())
                memos.append(memo_mb(gateway))
            counts = sum((caller.result() for caller in callers), collections.Counter[str]())
    wrong = counts.pop("wrong", 0)
    print(f"{counts.total()} requests ({dict(counts)}), {wrong} wrong")
    for name, sizes in [("Resident", resident), ("Memos", memos)]:
        print(f"{name}, in MB, at even intervals: {', '.join(f'{size:.0f}' for size in sizes)}")
    third = SAMPLES // 3
    grows = max(resident[-third:]) > MOST_GROWTH * max(resident[third:-third])
    print("Memory still grows" if grows else "Memory is level")
    raise SystemExit(wrong > 0 or grows)


if __name__ == "__main__":
    main()

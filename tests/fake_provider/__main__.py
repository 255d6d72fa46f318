"""Serves the fake provider until stopped, for benchmarks and outside clients."""

import argparse
import contextlib
import runpy
import threading

from . import FakeProvider, Reply


def main():
    parser = argparse.ArgumentParser(prog="python -m fake_provider", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--text", default="OK", help="the answer to every request")
    parser.add_argument("--delay", type=float, default=0, help="seconds before each event")
    parser.add_argument(
        "--script", metavar="FILE", help="a Python file whose respond(request) answers instead"
    )
    parser.add_argument(
        "--lenient", action="store_true", help="check and bill nothing, to answer sooner"
    )
    arguments = parser.parse_args()

    provider = FakeProvider(port=arguments.port, strict=not arguments.lenient, record=False)
    if arguments.script:
        provider.respond = runpy.run_path(arguments.script)["respond"]
    else:
        provider.respond = Reply(arguments.text, delay=arguments.delay)
    with provider, contextlib.suppress(KeyboardInterrupt):
        print(provider.url, flush=True)
        threading.Event().wait()


main()

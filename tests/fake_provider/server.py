"""The provider's HTTP server, in a thread of its own."""

import asyncio
import contextlib
import itertools
import json
import socket
import threading
from collections import deque

from aiohttp import web

from . import delivery, embeddings, models
from .billing import PromptCache, four_bytes_a_token
from .chat import Chat
from .errors import Refusal, anthropic_error, openai_error, require
from .messages import Messages
from .request import Request
from .responses import Responses, Store
from .script import PATIENCE_SECONDS, Drop, Hang, Reply, Status, resolve

SURFACES = {
    "/v1/chat/completions": ("chat", Chat),
    "/v1/messages": ("messages", Messages),
    "/v1/messages/count_tokens": ("messages", Messages),
    "/v1/responses": ("responses", Responses),
    "/v1/responses/input_tokens": ("responses", Responses),
}


class FakeProvider:
    """Serves inside a `with` block.

    `api_key`, if given, is the only key accepted. `name` goes into every id, which tells two
    providers apart. With `strict=False` nothing is checked, cached or stored.
    """

    def __init__(
        self,
        *,
        port=0,
        api_key=None,
        name="fake",
        strict=True,
        record=True,
        context_window=1_000_000,
        count_tokens=four_bytes_a_token,
    ):
        self.port = port
        self.api_key = api_key
        self.name = name
        self.strict = strict
        self.context_window = context_window
        self.cache = PromptCache(count_tokens)
        self.store = Store()
        self.requests = []
        self.respond = "OK"
        self._record = record
        self._script = deque()
        self._numbers = itertools.count(1)
        self._arrival = threading.Condition()
        self._crashes = []

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def openai_url(self):
        return f"{self.url}/v1"

    @property
    def refused(self):
        return [request for request in self.requests if request.error]

    @property
    def input_cost(self):
        return sum(request.bill.input_cost for request in self.requests if request.bill)

    def script(self, *answers):
        """Queues one answer for each of the next accepted requests."""
        self._script.extend(answers)

    def wait_for_request(self, count=1):
        """Waits until `count` requests have arrived, and returns the last of those."""
        with self._arrival:
            if not self._arrival.wait_for(lambda: len(self.requests) >= count, PATIENCE_SECONDS):
                raise TimeoutError(f"{len(self.requests)} of {count} requests arrived")
        return self.requests[count - 1]

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", self.port), backlog=4096)
        self.port = listener.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=[listener], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        # An assertion that failed in a scripted function must fail the test too.
        if self._crashes:
            raise self._crashes[0]

    def _run(self, listener):
        with contextlib.closing(self._loop):
            self._loop.run_until_complete(self._serve(listener))

    async def _serve(self, listener):
        app = web.Application(client_max_size=512 << 20)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, http):
        raw = await http.read()
        query = http.rel_url.raw_query_string
        request = Request(next(self._numbers), http.method, http.path, query, http.headers, raw)
        request.surface = SURFACES.get(http.path, [None])[0]
        with contextlib.suppress(ValueError):
            request.body = json.loads(raw)
        if self._record:
            with self._arrival:
                self.requests.append(request)
                self._arrival.notify_all()
        try:
            return await self._route(http, request)
        except Refusal as refusal:
            request.error = refusal.message
            status = Status(refusal.status, refusal.message, code=refusal.code)
            return _error_response(request, status, refusal.param)
        except (asyncio.CancelledError, ConnectionError):
            request.disconnected.set()
            raise
        except Exception as crash:
            self._crashes.append(crash)
            raise

    async def _route(self, http, request):
        self._authenticate(request)
        if request.method == "GET":
            return await self._look_up(http, request)
        known = request.surface or request.path == "/v1/embeddings"
        require(known and request.method == "POST", f"Invalid URL ({request.path})", status=404)
        require(isinstance(request.body, dict), "The request body is not a valid JSON object.")
        with _refusing_malformed_bodies():
            if not request.surface:
                return _success(request, embeddings.answer(request.body, self.cache.tokens))
            exchange = SURFACES[request.path][1](self, request)
            if self.strict:
                exchange.check()
            if request.path.endswith("count_tokens"):
                return _success(request, {"input_tokens": exchange.prompt_tokens()})
            if request.path.endswith("input_tokens"):
                count = exchange.prompt_tokens()
                return _success(request, {"object": "response.input_tokens", "input_tokens": count})
            if self.strict:
                exchange.check_fits()
        return await self._answer(http, request, exchange)

    def _authenticate(self, request):
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        keys = [bearer, request.headers.get("x-api-key") if _is_for_anthropic(request) else None]
        require(
            self.api_key is None or self.api_key in keys,
            f"Incorrect API key provided: {keys[1] or bearer}",
            code="invalid_api_key",
            status=401,
        )

    async def _look_up(self, http, request):
        if request.path == "/v1/models":
            return _success(request, _model_list(request))
        id, _, action = request.path.removeprefix("/v1/responses/").partition("/")
        known = id in self.store.responses and action in ("", "input_items")
        require(known, f"Not found ({request.path})", status=404)
        if action:
            return _success(request, _page(self.store.inputs[id], http.query))
        if http.query.get("stream") != "true":
            return _success(request, self.store.responses[id])
        events = list(self.store.replays[id]())[int(http.query.get("starting_after", -1)) + 1 :]
        return await delivery.send_stream(http, Reply(), events, _headers(request))

    async def _answer(self, http, request, exchange):
        reply = resolve(self._script.popleft() if self._script else self.respond, request)
        match reply:
            case Status():
                return _error_response(request, reply)
            case Hang():
                await delivery.hang()
            case Drop():
                http.transport.close()
                return web.Response()
        request.status, request.reply = 200, exchange.answer(reply)
        headers = _headers(request) | (reply.headers or {})
        if not request.streamed:
            return await delivery.send_whole(http, reply, request.reply, headers)
        events = exchange.events(reply, request.reply)
        if reply.error_after is not None:
            failure = exchange.error_event(request.reply, reply.error_after)
            events = [*itertools.islice(events, reply.error_after), failure]
        return await delivery.send_stream(http, reply, events, headers)


@contextlib.contextmanager
def _refusing_malformed_bodies():
    """The rules index into the body freely: a missing field or a wrong type is a 400 as well."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise Refusal(f"The request body is malformed: {error!r}") from error


def _is_for_anthropic(request):
    if request.surface:
        return request.surface == "messages"
    return "anthropic-version" in request.headers


def _headers(request):
    request_id = f"req_{request.number:04}"
    if _is_for_anthropic(request):
        return {"request-id": request_id, "anthropic-ratelimit-requests-remaining": "999"}
    return {"x-request-id": request_id, "x-ratelimit-remaining-requests": "999"}


def _success(request, body):
    request.status, request.reply = 200, body
    return delivery.whole_response(body, _headers(request))


def _error_response(request, fault, param=None):
    request.status, headers = fault.status, _headers(request)
    if fault.body is not None:
        body = fault.body
    elif _is_for_anthropic(request):
        body = anthropic_error(fault.status, fault.message, headers["request-id"])
    else:
        body = openai_error(fault.status, fault.message, param, fault.code)
    headers |= fault.headers or {}
    return delivery.whole_response(body, headers, status=fault.status, compressed=fault.gzip)


def _page(items, query):
    items = items if query.get("order") == "asc" else items[::-1]
    if "after" in query:
        items = items[[item["id"] for item in items].index(query["after"]) + 1 :]
    data = items[: int(query.get("limit", 20))]
    first, last = (data[0]["id"], data[-1]["id"]) if data else (None, None)
    more = len(data) < len(items)
    return {"object": "list", "data": data, "first_id": first, "last_id": last, "has_more": more}


def _model_list(request):
    if not _is_for_anthropic(request):
        entry = {"object": "model", "created": 1_800_000_000, "owned_by": "system"}
        return {"object": "list", "data": [{"id": name, **entry} for name in models.LISTED]}
    names = [name for name in models.LISTED if name.startswith("claude")]
    entry = {"type": "model", "created_at": "2026-01-01T00:00:00Z", "lifecycle": "active"}
    data = [{"id": name, "display_name": name, **entry} for name in names]
    return {"data": data, "has_more": False, "first_id": names[0], "last_id": names[-1]}

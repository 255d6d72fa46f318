"""OpenAI's Responses."""

from dataclasses import dataclass, field

from . import responses_rules
from .billing import Segment
from .errors import require
from .exchange import Exchange
from .request import as_blocks
from .responses_rules import kind_of
from .script import Block, Call, CustomCall, Event, RedactedThinking, Text, Thinking, WebSearch
from .signing import History, Seal

CACHE_SETTINGS = ("parallel_tool_calls", "text", "reasoning")
ECHOED = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "reasoning": None,
    "store": True,
    "tool_choice": "auto",
    "tools": [],
}


@dataclass
class Store:
    """What the provider remembers between requests."""

    responses: dict = field(default_factory=dict)
    #: All the items up to the end of a response or a conversation, by its id.
    chains: dict = field(default_factory=dict)
    items: dict = field(default_factory=dict)
    #: A stored response's input items, and a function that gives its events, by its id.
    inputs: dict = field(default_factory=dict)
    replays: dict = field(default_factory=dict)
    #: The id of the reasoning that an output item came with, stored or not.
    reasoning_before: dict = field(default_factory=dict)


class Responses(Exchange):
    def __init__(self, provider, request):
        super().__init__(provider, request)
        self._store = provider.store
        self._history = History("responses", [self.body.get("instructions"), self._tools()])
        self._items = []
        self._item_of_parts = []

    def _tools(self):
        return self.body.get("tools") or []

    def _conversation(self):
        conversation = self.body.get("conversation")
        return conversation["id"] if isinstance(conversation, dict) else conversation

    def check(self):
        counting = self.request.path.endswith("input_tokens")
        responses_rules.check_options(self.body, self.model, counting=counting)
        given = self.body.get("input") or []
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        for at, item in enumerate(given):
            responses_rules.check_item(item, f"input[{at}]")
        self._items = self._inherited() + [self._looked_up(item) for item in given]
        responses_rules.check_conversation(self._items, self._store.reasoning_before)
        self._check_signatures()

    def _inherited(self):
        previous = self.body.get("previous_response_id")
        require(
            previous is None or previous in self._store.responses,
            f"Previous response with id '{previous}' not found.",
            param="previous_response_id",
            code="previous_response_not_found",
        )
        return self._store.chains.get(previous or self._conversation(), [])

    def _looked_up(self, item):
        if kind_of(item) not in ("item_reference", "reasoning") or item.get("encrypted_content"):
            return item
        require(
            item.get("id") in self._store.items,
            f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is "
            "set to false.",
            param="input",
            status=404,
        )
        return self._store.items[item["id"]]

    def _check_signatures(self):
        for item in self._items:
            if kind_of(item) != "reasoning":
                self._history.add(_bare(item))
                continue
            seal = Seal.decode(item["encrypted_content"], "responses")
            require(
                seal,
                f"The encrypted content for item {item.get('id')} could not be verified.",
                code="invalid_encrypted_content",
            )
            if self._history.accepts(seal):
                self._history.add_reasoning(seal)
            else:
                self.request.dropped_reasoning.append(item.get("id"))

    def segments(self):
        settings = [self.body.get(name) for name in CACHE_SETTINGS]
        return [
            Segment(self._tools(), settings=settings),
            Segment(self.body.get("instructions") or ""),
            *(Segment(_bare(item)) for item in self._items),
        ]

    def answer(self, reply):
        self._item_of_parts = [self._item(part) for part in reply.parts]
        output = [item for item in self._item_of_parts if item]
        bill = self.charge([_bare(item) for item in output])
        reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(
            reply.stop, reply.stop
        )
        whole = {
            "id": self.new_id("resp_"),
            "object": "response",
            "created_at": 1_800_000_000,
            "status": "incomplete" if reason else "completed",
            "error": None,
            "incomplete_details": {"reason": reason} if reason else None,
            "model": self.body["model"],
            "output": output,
            **{name: self.body.get(name, default) for name, default in ECHOED.items()},
            "usage": {
                "input_tokens": bill.input_tokens,
                "input_tokens_details": {
                    "cached_tokens": bill.read,
                    "cache_write_tokens": bill.written,
                },
                "output_tokens": bill.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": bill.input_tokens + bill.output,
            },
        }
        if dropped := self.request.dropped_reasoning:
            whole["input_transformations"] = [
                {"type": "reasoning", "id": name, "action": "removed", "reason": "prefix_mismatch"}
                for name in dropped
            ]
        if self.provider.strict:
            self._remember(reply, whole)
        return whole

    def _remember(self, reply, whole):
        reasoning = None
        for item in whole["output"]:
            if item["type"] == "reasoning":
                reasoning = item["id"]
            elif reasoning and "id" in item:
                self._store.reasoning_before[item["id"]] = reasoning
        chain = self._items + whole["output"]
        if conversation := self._conversation():
            self._store.chains[conversation] = chain
        if whole["store"] is not False:
            self._store.responses[whole["id"]] = whole
            self._store.chains[whole["id"]] = chain
            self._store.inputs[whole["id"]] = [
                {"id": f"item_{at}", **item} for at, item in enumerate(self._items)
            ]
            self._store.replays[whole["id"]] = lambda: self.events(reply, whole)
            self._store.items |= {item["id"]: item for item in whole["output"] if "id" in item}

    def _item(self, part):
        if isinstance(part, Thinking | RedactedThinking):
            text = getattr(part, "text", "")
            return {
                "id": self.new_id("rs_"),
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": text}] if text else [],
                "encrypted_content": self._history.sign(text),
            }
        item = self._visible_item(part)
        if item:
            self._history.add(_bare(item))
        return item

    def _visible_item(self, part):
        def made(prefix, kind, **fields):
            return {"id": self.new_id(prefix), "type": kind, "status": "completed", **fields}

        def call(prefix, kind, **fields):
            fields |= {"namespace": part.namespace} if part.namespace else {}
            call_id = part.id or self.new_id("call_")
            return made(prefix, kind, call_id=call_id, name=part.name, **fields)

        match part:
            case Text(text, citations):
                content = {"type": "output_text", "text": text, "annotations": citations or []}
                return made("msg_", "message", role="assistant", content=[content])
            case Call():
                return call("fc_", "function_call", arguments=part.arguments_text)
            case CustomCall():
                return call("ctc_", "custom_tool_call", input=part.input)
            case WebSearch(query):
                return made("ws_", "web_search_call", action={"type": "search", "query": query})
            case Block(value):
                return value
        return None

    def events(self, reply, whole):
        for number, event in enumerate(self._unnumbered_events(reply, whole)):
            if not isinstance(event, Event):
                kind, fields = event
                name = f"response.{kind}"
                event = Event(name, {"type": name, "sequence_number": number, **fields})
            yield event

    def _unnumbered_events(self, reply, whole):
        yield "created", {"response": _begun(whole)}
        yield "in_progress", {"response": _begun(whole)}
        index = 0
        for part, item in zip(reply.parts, self._item_of_parts, strict=True):
            if isinstance(part, Event):
                yield part
                continue
            empty, steps = _split(item, reply)
            yield "output_item.added", {"output_index": index, "item": empty}
            for kind, fields in steps:
                yield kind, {"item_id": item["id"], "output_index": index, **fields}
            yield "output_item.done", {"output_index": index, "item": item}
            index += 1
        yield whole["status"], {"response": whole}

    def error_event(self, whole, sent):
        error = {"code": "server_error", "message": "The server had an error."}
        failed = {**_begun(whole), "status": "failed", "error": error}
        name = "response.failed"
        return Event(name, {"type": name, "sequence_number": sent, "response": failed})


def _begun(whole):
    empty = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    return {**whole, **empty}


def _split(item, reply):
    """An item as it is added, and the events that complete it."""

    def filling(kind, key, text, **fields):
        deltas = [(f"{kind}.delta", {**fields, "delta": piece}) for piece in reply.pieces(text)]
        return [*deltas, (f"{kind}.done", {**fields, key: text})]

    def parts(key, kind, text_kind, **fields):
        for at, part in enumerate(item[key]):
            place = {f"{key}_index": at}
            yield f"{kind}.added", {**place, "part": {**part, "text": ""}}
            yield from filling(text_kind, "text", part["text"], **place, **fields)
            yield f"{kind}.done", {**place, "part": part}

    begun = {**item, "status": "in_progress"}
    match item["type"]:
        case "message":
            steps = parts("content", "content_part", "output_text", logprobs=[])
            return {**begun, "content": []}, steps
        case "reasoning":
            steps = parts("summary", "reasoning_summary_part", "reasoning_summary_text")
            # The blob on the added item is partial, as the real one may be.
            partial = item["encrypted_content"][:10]
            return {**item, "summary": [], "encrypted_content": partial}, steps
        case "function_call":
            steps = filling("function_call_arguments", "arguments", item["arguments"])
            return {**begun, "arguments": ""}, steps
        case "custom_tool_call":
            return {**begun, "input": ""}, filling("custom_tool_call_input", "input", item["input"])
        case "web_search_call":
            stages = ("in_progress", "searching", "completed")
            return begun, [(f"web_search_call.{stage}", {}) for stage in stages]
    return item, []


def _bare(item):
    """An item as the model reads it, whichever way the client spelled it."""
    if kind_of(item) == "message":
        parts = [part.get("text", part) for part in as_blocks(item["content"])]
        return {"role": item["role"], "content": parts}
    ignored = ("id", "status", "parsed_arguments")
    return {k: item[k] for k in sorted(item) if k not in ignored and item[k] is not None}

"""What Messages refuses, signatures aside."""

import re

from anthropic.types import message_create_params
from anthropic.types.beta import message_create_params as beta_create_params

from . import rules
from .errors import require
from .request import as_blocks

SAMPLING = {"temperature", "top_p", "top_k"}
FIELDS = rules.fields_of(message_create_params.MessageCreateParamsStreaming) | SAMPLING
BETA_FIELDS = rules.fields_of(beta_create_params.MessageCreateParamsStreaming) - {"betas"}
BETA_FIELDS |= {"safeguards", "output_format"}
NOT_FOR_COUNTING = {"max_tokens", "stream", "stop_sequences", "metadata"} | SAMPLING
BINDING_BETA = "thinking-binding-controls-2026-08-01"
THINKING = ("thinking", "redacted_thinking")
#: Required and optional fields of the commonest blocks, besides `type`.
BLOCK_FIELDS = {
    "text": ({"text"}, {"cache_control", "citations"}),
    "thinking": ({"thinking", "signature"}, set()),
    "redacted_thinking": ({"data"}, set()),
    "tool_use": ({"id", "name", "input"}, {"cache_control", "caller", "toolset_name"}),
    "tool_result": (
        {"tool_use_id"},
        {"content", "is_error", "status", "toolset_name", "cache_control"},
    ),
}
OPENAI_PARTS = {"image_url", "file", "input_text", "output_text", "input_image", "input_file"}


def check(body, headers, model, *, counting):
    version = headers.get("anthropic-version")
    require(version, "anthropic-version: header is required")
    require(version in ("2023-06-01", "2026-10-21"), f"anthropic-version: {version} is not valid")
    betas = ",".join(headers.getall("anthropic-beta", []))
    known = FIELDS | BETA_FIELDS if betas else FIELDS
    _check_fields(body, known - NOT_FOR_COUNTING if counting else known, "")
    for name in ["model", "messages"] + ([] if counting else ["max_tokens"]):
        require(body.get(name) is not None, f"{name}: Field required")
    _check_fields(body.get("metadata") or {}, {"user_id"}, "metadata.")
    _check_sampling(body, version, model)
    _check_thinking(body, betas, model)
    _check_tools(body, model)
    for at, block in enumerate(as_blocks(body.get("system") or [])):
        _check_block(block, f"system.{at}")
    _check_messages(body["messages"], model)
    _check_pairs(body["messages"])
    _check_breakpoints(body)


def _check_fields(value, known, path):
    for name in value:
        require(name in known, f"{path}{name}: Extra inputs are not permitted")


def _check_sampling(body, version, model):
    for name in SAMPLING & body.keys():
        require(version == "2023-06-01", f"{name}: Extra inputs are not permitted")
        require(
            body[name] == 1 or not model.is_claude((4, 7)),
            f"`{name}` is deprecated for this model.",
        )
    require(0 <= body.get("temperature", 1) <= 1, "temperature: range: 0..1")


def _check_thinking(body, betas, model):
    thinking = body.get("thinking") or {}
    kind = thinking.get("type")
    unsupported = {
        "enabled": model.is_claude((4, 7)),
        "adaptive": model.is_claude(until=(4, 5)),
        "disabled": model.always_thinks,
    }
    require(not unsupported.get(kind), f'"thinking.type.{kind}" is not supported for this model.')
    if kind == "enabled":
        budget = thinking["budget_tokens"]
        require(budget >= 1024, "thinking.enabled.budget_tokens: Input should be at least 1024")
        require(
            budget < body.get("max_tokens", budget + 1),
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        )
    require(
        "block_binding" not in thinking or (BINDING_BETA in betas and kind != "disabled"),
        "thinking.block_binding: Extra inputs are not permitted",
    )
    effort = (body.get("output_config") or {}).get("effort")
    require(effort not in ("none", "minimal"), f"output_config.effort: '{effort}' is not valid")


def _check_tools(body, model):
    tools = body.get("tools") or []
    names = [tool["name"] for tool in tools if "name" in tool]
    require(len(names) == len(set(names)), "tools: Tool names must be unique.")
    require(
        not tools or not all(tool.get("defer_loading") for tool in tools),
        "At least one tool must have defer_loading=false. All tools cannot be deferred.",
    )
    for at, tool in enumerate(tools):
        require(tool.get("type") != "function", f"tools.{at}: Input tag 'function' is not valid")
        if tool.get("type") in (None, "custom"):
            _check_custom_tool(tool, f"tools.{at}.custom")
    strict = sum(bool(tool.get("strict")) for tool in tools)
    require(strict <= 20, f"Too many strict tools ({strict}). The maximum is 20.")
    choice = body.get("tool_choice") or {"type": "auto"}
    require(choice["type"] in ("auto", "none", "any", "tool"), "tool_choice: Input tag not valid")
    if choice["type"] in ("any", "tool"):
        require(tools, "tool_choice may only be specified while providing tools")
        require(
            (body.get("thinking") or {}).get("type") != "enabled",
            "Thinking may not be enabled when tool_choice forces tool use.",
        )
        require(
            not model.bans_forced_tools,
            'tool_choice: type "tool" and "any" are not supported for this model.',
        )
    require(choice.get("name") in [None, *names], f"Tool '{choice.get('name')}' not found in tools")


def _check_custom_tool(tool, path):
    require(
        rules.TOOL_NAME.fullmatch(tool["name"]),
        f"{path}.name: String should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'",
    )
    require("input_schema" in tool, f"{path}.input_schema: Field required")
    schema = tool["input_schema"]
    require(schema.get("type") == "object", f"{path}.input_schema.type: Input should be 'object'")
    require(
        not {"oneOf", "anyOf", "allOf"} & schema.keys(),
        f"{path}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the "
        "top level",
    )
    for node in rules.object_schemas(schema if tool.get("strict") else None):
        require(
            node.get("additionalProperties") is False,
            f"{path}: For 'object' type, 'additionalProperties' must be explicitly set to false",
        )
        for member in node.get("properties", {}).values():
            bounds = {"minimum", "maximum", "minLength", "maxLength"} & member.keys()
            require(not bounds, f"{path}: {sorted(bounds)} are not supported in a strict schema")


def _check_messages(messages, model):
    require(messages, "messages: at least one message is required")
    require(len(messages) <= 100_000, "messages: List should have at most 100000 items")
    roles = [message["role"] for message in messages]
    for at, message in enumerate(messages):
        path, role, last = f"messages.{at}", message["role"], at == len(messages) - 1
        require(role in ("user", "assistant", "system"), f'{path}: Unexpected role "{role}".')
        if role == "system":
            require(not model.is_claude(until=(4, 7)), f'{path}: Unexpected role "system".')
            require(
                at > 0 and roles[at - 1] != "assistant" and (last or roles[at + 1] != "user"),
                f"{path}: a system message must follow a user turn, and be last or precede an "
                "assistant turn",
            )
            continue
        _check_fields(message, {"role", "content"}, f"{path}.")
        require(
            message["content"] or (last and role == "assistant"),
            f"{path}: all messages must have non-empty content except for the optional final "
            "assistant message",
        )
        blocks = as_blocks(message["content"] or [])
        for index, block in enumerate(blocks):
            _check_block(block, f"{path}.content.{index}")
        if role == "assistant" and blocks:
            require(
                blocks[-1]["type"] != "thinking",
                f"{path}: The final block in an assistant message cannot be `thinking`.",
            )
    if roles[-1] == "assistant":
        _check_prefill(as_blocks(messages[-1]["content"]), model)


def _check_prefill(blocks, model):
    if not blocks or blocks[-1]["type"] != "text":
        return
    require(
        not model.is_claude((4, 6)),
        "This model does not support assistant message prefill. The conversation must end with "
        "a user message.",
    )
    require(
        not blocks[-1]["text"][-1:].isspace(),
        "messages: final assistant content cannot end with trailing whitespace",
    )


def _check_block(block, path):
    kind = block["type"]
    require(kind not in OPENAI_PARTS, f"{path}: Input tag '{kind}' does not match any expected tag")
    if kind in BLOCK_FIELDS:
        required, optional = BLOCK_FIELDS[kind]
        _check_fields(block, required | optional | {"type"}, f"{path}.{kind}.")
        for name in required:
            require(block.get(name) is not None, f"{path}.{kind}.{name}: Field required")
    if kind == "text":
        require(block["text"], f"{path}: text content blocks must be non-empty")
        require(
            block["text"].strip(), f"{path}: text content blocks must contain non-whitespace text"
        )
    elif kind == "tool_use":
        require(
            re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]),
            f"{path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
        )
        require(
            isinstance(block["input"], dict),
            f"{path}.tool_use.input: Input should be a valid dictionary",
        )
    elif kind == "tool_result":
        _check_result(block, path)


def _check_result(result, path):
    content = result.get("content")
    kinds = {block["type"] for block in as_blocks(content or [])}
    if result.get("is_error"):
        require(kinds, f"{path}.tool_result: content cannot be empty if `is_error` is true")
        require(kinds == {"text"}, f"{path}: all content must be type `text` if `is_error` is true")
        require("status" not in result, f"{path}: `status` cannot be combined with `is_error`")
    require(
        "search_result" not in kinds or len(kinds) == 1,
        f"{path}: if any block of a tool result is a `search_result`, all must be",
    )
    for at, block in enumerate(content if isinstance(content, list) else []):
        _check_block(block, f"{path}.content.{at}")


def _turns(messages):
    """Consecutive messages of one role count as one turn."""
    turns = []
    for at, message in enumerate(messages):
        if message["role"] == "system":
            continue
        if not turns or turns[-1][1] != message["role"]:
            turns.append((at, message["role"], []))
        turns[-1][2].extend(as_blocks(message["content"]))
    return turns


def _check_pairs(messages):
    seen, running, unanswered, asked_at = set(), set(), [], 0
    for at, _, blocks in [*_turns(messages), (len(messages), "user", [])]:
        leading = True
        for index, block in enumerate(blocks):
            if block["type"] != "tool_result":
                leading = False
                continue
            call = block["tool_use_id"]
            require(
                call in unanswered or call in running,
                f"messages.{at}.content.{index}: unexpected `tool_use_id` found in `tool_result` "
                f"blocks: {call}. Each `tool_result` block must have a corresponding `tool_use` "
                "block in the previous message.",
            )
            if leading and call in unanswered:
                unanswered.remove(call)
            if block.get("status") == "running":
                running.add(call)
        require(
            not unanswered,
            f"messages.{asked_at}: `tool_use` ids were found without `tool_result` blocks "
            f"immediately after: {', '.join(unanswered)}. Each `tool_use` block must have a "
            "corresponding `tool_result` block in the next message.",
        )
        unanswered, asked_at = [b["id"] for b in blocks if b["type"] == "tool_use"], at
        for call in unanswered:
            require(call not in seen, f"messages.{at}: `tool_use` ids must be unique")
            seen.add(call)


def _check_breakpoints(body):
    holders = [*(body.get("tools") or []), *as_blocks(body.get("system"))]
    for message in body["messages"]:
        for block in as_blocks(message.get("content")):
            if block["type"] == "tool_result":
                holders += as_blocks(block.get("content"))
            holders.append(block)
    marks = [holder["cache_control"] for holder in [*holders, body] if holder.get("cache_control")]
    require(
        len(marks) <= 4,
        f"A maximum of 4 blocks with cache_control may be provided. Found {len(marks)}.",
    )
    lifetimes = [mark.get("ttl", "5m") for mark in marks]
    require(set(lifetimes) <= {"5m", "1h"}, "cache_control.ttl: Input should be '5m' or '1h'")
    require(
        lifetimes == sorted(lifetimes),
        "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.",
    )

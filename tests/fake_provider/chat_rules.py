"""What Chat Completions refuses."""

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from . import rules
from .errors import require

FIELDS = rules.fields_of(CompletionCreateParamsStreaming)
ROLES = {"system", "developer", "user", "assistant", "tool", "function"}
USER_PARTS = {"text", "image_url", "file", "input_audio"}


def check(body, model):
    rules.check_openai_fields(body, FIELDS)
    rules.check_openai_required(body, ["model", "messages"])
    require(body["messages"], "Invalid 'messages': empty array.", code="empty_array")
    _check_options(body, model)
    _check_tools(body, model)
    for at, message in enumerate(body["messages"]):
        _check_message(message, f"messages[{at}]")
    _check_pairs(body["messages"])


def _check_options(body, model):
    require(
        body.get("stream") or body.get("stream_options") is None,
        "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
        param="stream_options",
    )
    if isinstance(body.get("stop"), list):
        rules.check_openai_length(body["stop"], 4, "stop")
    require(
        not model.is_gpt((5, 0)) or body.get("max_tokens") is None,
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead.",
        param="max_tokens",
        code="unsupported_parameter",
    )
    rules.check_openai_sampling(body, model, body.get("reasoning_effort"))
    if schema := (body.get("response_format") or {}).get("json_schema"):
        rules.check_openai_required(schema, ["name"], "response_format.json_schema.")
        if schema.get("strict"):
            rules.check_openai_strict_schema(schema.get("schema"), "response_format")


def _check_tools(body, model):
    tools = body.get("tools") or []
    for name in ("tool_choice", "parallel_tool_calls"):
        require(
            tools or body.get(name) is None,
            f"Invalid value for '{name}': '{name}' is only allowed when 'tools' are specified.",
            param=name,
        )
    require(not (tools and body.get("functions")), "'functions' and 'tools' exclude each other.")
    rules.check_openai_length(tools, 128, "tools")
    for at, tool in enumerate(tools):
        rules.check_openai_required(tool, ["type", tool.get("type")], f"tools[{at}].")
    rules.check_openai_functions([tool[tool["type"]] for tool in tools], "tools")
    rules.check_openai_functions(body.get("functions") or [], "functions")
    require(
        not (tools and model.is_gpt((5, 4))) or body.get("reasoning_effort") in (None, "none"),
        f"Function tools with reasoning_effort are not supported for {body['model']} in "
        "/v1/chat/completions. Please use /v1/responses instead.",
        param="reasoning_effort",
    )


def _check_message(message, path):
    role, content, calls = message.get("role"), message.get("content"), message.get("tool_calls")
    require(role in ROLES, f"Invalid value: '{role}'.", param=f"{path}.role")
    require(calls != [], f"Invalid '{path}.tool_calls': empty array.", code="empty_array")
    may_be_null = calls or message.get("function_call") or role == "function"
    require(
        isinstance(content, str | list) or (content is None and may_be_null),
        "Invalid value for 'content': expected a string or an array of parts.",
        param=f"{path}.content",
    )
    require(content != [], f"Invalid '{path}.content': empty array.", code="empty_array")
    allowed = {"user": USER_PARTS, "assistant": {"text", "refusal"}}.get(role, {"text"})
    for part in content if isinstance(content, list) else []:
        require(
            part["type"] in allowed,
            f"Invalid value: '{part['type']}' in a message with role '{role}'.",
            param=f"{path}.content",
        )
        rules.check_openai_required(part, [part["type"]], f"{path}.content.")
    for at, call in enumerate(calls or []):
        where = f"{path}.tool_calls[{at}]"
        rules.check_openai_length(call["id"], 40, f"{where}.id")
        inner = call[call["type"]]
        rules.check_openai_name(inner["name"], f"{where}.{call['type']}.name")
        require(
            isinstance(inner.get("arguments", inner.get("input")), str),
            f"Invalid type for '{where}.function.arguments': expected a string.",
            code="invalid_type",
        )


def _check_pairs(messages):
    unanswered = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            require(
                message.get("tool_call_id") in unanswered,
                "Invalid parameter: messages with role 'tool' must be a response to a "
                "preceeding message with 'tool_calls'.",
                param="messages",
            )
            unanswered.remove(message["tool_call_id"])
            continue
        require(
            not unanswered,
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(unanswered),
            param="messages",
        )
        unanswered = [call["id"] for call in message.get("tool_calls") or []]

"""What Responses refuses, signatures aside."""

from openai.types.responses.input_token_count_params import InputTokenCountParams
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from . import rules
from .errors import require

# Codex sends `client_metadata`, which the SDK does not declare.
FIELDS = rules.fields_of(ResponseCreateParamsStreaming) | {"client_metadata"}
COUNTING_FIELDS = rules.fields_of(InputTokenCountParams)
CALLS = ("function_call", "custom_tool_call", "shell_call", "apply_patch_call", "computer_call")
OUTPUTS = tuple(f"{call}_output" for call in CALLS)
INPUT_PARTS = {"input_text", "input_image", "input_file", "input_audio"}
REQUIRED = {
    "message": ["role", "content"],
    "reasoning": ["summary"],
    "function_call": ["call_id", "name", "arguments"],
    "custom_tool_call": ["call_id", "name", "input"],
    "function_call_output": ["output"],
    "custom_tool_call_output": ["call_id", "output"],
}


def kind_of(item):
    return item.get("type") or ("message" if "role" in item else "item_reference")


def check_options(body, model, *, counting):
    rules.check_openai_fields(body, COUNTING_FIELDS if counting else FIELDS)
    rules.check_openai_required(body, ["model"])
    require(
        body.get("input") or body.get("previous_response_id") or body.get("conversation"),
        "One of 'input', 'previous_response_id' or 'conversation' must be provided.",
        code="missing_required_parameter",
    )
    require(
        not (body.get("previous_response_id") and body.get("conversation")),
        "Mutually exclusive parameters: 'previous_response_id' and 'conversation'.",
        code="mutually_exclusive_parameters",
    )
    limit = body.get("max_output_tokens")
    require(
        limit is None or limit >= 16,
        f"Invalid 'max_output_tokens': expected a value >= 16, but got {limit} instead.",
        param="max_output_tokens",
        code="integer_below_min_value",
    )
    rules.check_openai_sampling(body, model, (body.get("reasoning") or {}).get("effort"))
    _check_tools(body.get("tools") or [])
    output_format = (body.get("text") or {}).get("format") or {}
    if output_format.get("type") == "json_schema":
        rules.check_openai_required(output_format, ["name", "schema"], "text.format.")
        if output_format.get("strict"):
            rules.check_openai_strict_schema(output_format["schema"], "text.format.schema")


def _check_tools(tools):
    for at, tool in enumerate(tools):
        rules.check_openai_required(tool, ["type"], f"tools[{at}].")
        if tool["type"] == "namespace":
            _check_tools(tool["tools"])
    rules.check_openai_functions([t for t in tools if t["type"] in ("function", "custom")], "tools")


def check_item(item, path):
    kind = kind_of(item)
    rules.check_openai_required(item, REQUIRED.get(kind, []), f"{path}.")
    rules.check_openai_length(item.get("call_id") or "", 64, f"{path}.call_id")
    prefix = {"function_call": "fc", "reasoning": "rs", "message": "msg"}.get(kind, "")
    require(
        (item.get("id") or prefix).startswith(prefix),
        f"Invalid '{path}.id': '{item.get('id')}'. Expected an ID that begins with '{prefix}'.",
        param=f"{path}.id",
    )
    if kind == "function_call":
        rules.check_openai_name(item["name"], f"{path}.name")
    if kind in ("message", "function_call_output", "custom_tool_call_output"):
        key = "content" if kind == "message" else "output"
        _check_content(item[key], item.get("role"), f"{path}.{key}")


def _check_content(content, role, path):
    if isinstance(content, str):
        rules.check_openai_length(content, 10_485_760, path)
        return
    allowed = {"output_text", "refusal"} if role == "assistant" else INPUT_PARTS
    for at, part in enumerate(content):
        require(
            part["type"] in allowed,
            f"Invalid value: '{part['type']}'. Supported values are: {sorted(allowed)}.",
            param=f"{path}[{at}]",
            code="invalid_value",
        )
        rules.check_openai_length(part.get("text", ""), 10_485_760, f"{path}[{at}].text")


def check_conversation(items, reasoning_before):
    """Checks all the items, inherited ones too. `reasoning_before` maps ids of output items."""
    ids = set()
    for at, item in enumerate(items):
        kind, name = kind_of(item), item.get("id")
        require(name not in ids, f"Duplicate item found with id {name}.", param="input")
        ids |= {name} - {None}
        needed = reasoning_before.get(name)
        require(
            needed is None or needed in ids,
            f"Item '{name}' of type '{kind}' was provided without its required 'reasoning' "
            f"item: '{needed}'.",
            param="input",
        )
        following = items[at + 1] if at + 1 < len(items) else None
        require(
            kind != "reasoning" or (following and _is_from_model(following)),
            f"Item '{name}' of type 'reasoning' was provided without its required following item.",
            param="input",
        )
        require(
            kind != "compaction_trigger" or following is None,
            "A 'compaction_trigger' must be the last input item.",
            param="input",
        )
    _check_pairs(items)


def _is_from_model(item):
    kind = kind_of(item)
    return item["role"] == "assistant" if kind == "message" else not kind.endswith("_output")


def _check_pairs(items):
    answered = {}
    for item in items:
        call = item.get("call_id")
        if kind_of(item) in CALLS:
            answered[call] = False
        elif kind_of(item) in OUTPUTS:
            require(
                call in answered,
                f"No tool call found for function call output with call_id {call}.",
                param="input",
            )
            answered[call] = True
    for call, has_output in answered.items():
        require(has_output, f"No tool output found for function call {call}.", param="input")

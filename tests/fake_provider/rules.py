"""Request rules that several surfaces share."""

import re

from .errors import require

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def fields_of(*typed_dicts):
    """The fields that the official SDK's request types declare."""
    return {name for typed_dict in typed_dicts for name in typed_dict.__annotations__}


def object_schemas(schema):
    """Every schema of an object within `schema`."""
    if isinstance(schema, list):
        for child in schema:
            yield from object_schemas(child)
    elif isinstance(schema, dict):
        if schema.get("type") == "object":
            yield schema
        for child in schema.values():
            yield from object_schemas(child)


def check_openai_fields(value, known, path=""):
    for name in value:
        param = f"{path}{name}"
        require(
            name in known, f"Unknown parameter: '{param}'.", param=param, code="unknown_parameter"
        )


def check_openai_required(value, names, path=""):
    for name in names:
        require(
            value.get(name) is not None,
            f"Missing required parameter: '{path}{name}'.",
            param=f"{path}{name}",
            code="missing_required_parameter",
        )


def check_openai_length(value, limit, param):
    kind = "string" if isinstance(value, str) else "array"
    require(
        len(value) <= limit,
        f"Invalid '{param}': {kind} too long. Expected a maximum length of {limit}, "
        f"but got {len(value)}.",
        param=param,
        code=f"{kind}_above_max_length",
    )


def check_openai_name(name, param):
    require(
        TOOL_NAME.fullmatch(name),
        f"Invalid '{param}': string does not match pattern '^[a-zA-Z0-9_-]{{1,64}}$'.",
        param=param,
        code="invalid_value",
    )


def check_openai_strict_schema(schema, param):
    for node in object_schemas(schema):
        require(
            node.get("additionalProperties") is False,
            "Invalid schema: 'additionalProperties' is required to be supplied and to be false.",
            param=param,
        )
        require(
            set(node.get("required", [])) == set(node.get("properties", {})),
            "Invalid schema: 'required' is required to be supplied and to be an array "
            "including every key in properties.",
            param=param,
        )


def check_openai_functions(functions, param):
    """Checks tool definitions, given without Chat's wrapper."""
    seen = set()
    for at, function in enumerate(functions):
        check_openai_required(function, ["name"], f"{param}[{at}].")
        name = function["name"]
        check_openai_name(name, f"{param}[{at}].name")
        require(name not in seen, f"Duplicate function name '{name}'.", param=param)
        seen.add(name)
        if function.get("strict"):
            check_openai_strict_schema(function.get("parameters"), f"{param}[{at}].parameters")


def check_openai_sampling(body, model, effort):
    if model.is_gpt((5, 0)) and effort != "none":
        require(
            body.get("temperature") in (None, 1),
            "Unsupported value: 'temperature' supports only the default (1) with this model.",
            param="temperature",
            code="unsupported_value",
        )

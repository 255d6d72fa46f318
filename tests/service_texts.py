"""Texts and requests that the service's tests share."""

import json

SINGLE = "/api/compress/question-specific/"
BATCH = "/api/compress/question-specific/batch"
TOOL = "/api/compress/tool-output/"

QUESTION = "How long do refunds take?"
ANSWER = "Refunds take ten working days."


def prose(sentences=200, answer=ANSWER):
    lines = [
        f"The ferry to pier {n} leaves the north quay at dawn, and it returns before the tide."
        for n in range(sentences)
    ]
    lines[sentences * 2 // 3] = answer
    return "\n\n".join(" ".join(lines[at : at + 4]) for at in range(0, sentences, 4))


def log(lines=1000):
    return "".join(f"12:00:07 INFO parcel P{n} left depot {n % 7}\r\n" for n in range(lines))


def records(count=100):
    note = 'Said "fragile", 깨지기 쉬움 📦. ' * 12
    orders = [{"id": n, "items": [{"sku": f"S{n}", "note": note}]} for n in range(count)]
    return json.dumps({"orders": orders}, ensure_ascii=False)


def code(functions=100):
    return "".join(
        f"def step_{n}(cart, tax):\n\ttotal = cart.sum({n}, tax)\n\treturn total\n\n"
        for n in range(functions)
    )


def tool_rows(*texts):
    rows = [{"role": "tool", "tool_call_id": f"c{n}", "content": t} for n, t in enumerate(texts)]
    return {"messages": rows, "model": "gpt-4o"}


def called(name, arguments, result, call_id="c1"):
    """A tool call and its result, as Chat Completions messages."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": call_id, "type": "function", "function": function}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]

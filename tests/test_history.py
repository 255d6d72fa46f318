"""`germane.compress` by itself. `test_history_providers.py` sends its results on."""

import copy
import json
import random
import subprocess

import germane
import litellm
import pytest
from litellm.types.utils import CallTypes
from samples import filler, report, source

MODEL = "gpt-4o"
FACT = "Refunds for the Zephyr plan take eleven days."
QUESTION = "How long do Zephyr refunds take?"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
REFERENCE = [
    {"role": "system", "content": "You are a coding assistant."},
    {"role": "user", "content": "# auth.py\n" + "def authenticate():\n    pass\n" * 2000},
    {"role": "user", "content": "# utils.py\n" + "def helper():\n    pass\n" * 2000},
    {"role": "user", "content": "Fix the bug in auth.py"},
]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def stub(key, lines, kind):
    return (
        f"[Compressed: {key} — {lines} lines, {kind}. "
        "Use litellm_content_retrieve tool to get full content.]"
    )


def reports(count=6, sentences=200):
    return [user(report(FACT if n == 1 else "", sentences, seed=n)) for n in range(count)]


def shown(result):
    return json.dumps(result["messages"], ensure_ascii=False)


def compress(messages, target, call_type="completion"):
    """Compresses, and checks what must hold of any result."""
    before = copy.deepcopy(messages)
    result = germane.compress(messages, MODEL, call_type, target, target)
    assert messages == before
    assert ("target_missed_reason" in result) == (result["compressed_tokens"] > target)
    assert result["compressed_tokens"] <= result["original_tokens"]
    text = shown(result)
    assert all(f"[Compressed: {key} — " in text for key in result["cache"])
    if call_type == "completion":
        sent = litellm.token_counter(MODEL, messages=result["messages"], tools=result["tools"])
        assert sent <= result["compressed_tokens"] * 1.015
    return result


def test_the_reference_example_meets_its_target_and_loses_nothing():
    result = germane.compress(REFERENCE, MODEL, CallTypes.completion, 1000, 500)
    theirs = litellm.compress(REFERENCE, MODEL, CallTypes.completion, 1000, 500)
    assert list(result) == list(theirs)
    assert result["original_tokens"] == pytest.approx(theirs["original_tokens"], rel=0.005)
    assert result["compressed_tokens"] <= 500
    ratio = 1 - result["compressed_tokens"] / result["original_tokens"]
    assert result["compression_ratio"] == round(ratio, 4)
    assert result["cache"] == {
        "auth.py": REFERENCE[1]["content"],
        "utils.py": REFERENCE[2]["content"],
    }
    assert result["messages"][::3] == REFERENCE[::3]
    assert "def authenticate():" in result["messages"][1]["content"]


@pytest.mark.parametrize("call_type", ["completion", "acompletion", "anthropic_messages"])
def test_stubs_keys_and_the_tool_are_litellms(call_type):
    ours = germane.compress(REFERENCE, MODEL, call_type, 1000, 50)
    theirs = litellm.compress(REFERENCE, MODEL, call_type, 1000, 50)
    assert ours["messages"] == theirs["messages"]
    assert ours["messages"][1]["content"] == stub("auth.py", 4002, "code")
    assert ours["cache"] == theirs["cache"]
    assert ours["target_missed_reason"] == "protected_messages_and_stubs_exceed_target"

    def shape(tools):
        def hide(fields):
            return {name: "" if name == "description" else v for name, v in fields.items()}

        return json.loads(json.dumps(tools), object_hook=hide)

    assert shape(ours["tools"]) == shape(theirs["tools"])
    assert 'Available keys: auth.py, utils.py"' in json.dumps(ours["tools"])


def test_keys_and_kinds_follow_the_contract():
    texts = [
        "// src/app.js\n" + report(seed=1),
        "File: docs/notes\n" + report(seed=2),
        "--- a/app.js\n" + report(seed=3),
        "See `setup.cfg` first. " + report(seed=4),
        json.dumps([filler(n) for n in range(99)]),
    ]
    result = compress([*map(user, texts), user("Hello there, Zephyr")], 20)
    assert list(result["cache"]) == ["app.js", "notes", "app.js_2", "setup.cfg", "message_4"]
    assert result["messages"][4]["content"] == stub("message_4", 1, "json")


def test_below_the_trigger_nothing_changes():
    tokens = germane.compress(REFERENCE, MODEL)["original_tokens"]
    assert germane.compress(REFERENCE, MODEL, compression_trigger=tokens) == {
        "messages": REFERENCE,
        "original_tokens": tokens,
        "compressed_tokens": tokens,
        "compression_ratio": 0.0,
        "cache": {},
        "tools": [],
        "compression_skipped_reason": "below_trigger",
    }
    result = germane.compress(REFERENCE, MODEL, compression_trigger=tokens - 1)
    assert result["compressed_tokens"] <= tokens * 7 // 10
    assert germane.compress([], MODEL, compression_trigger=0)["messages"] == []


def test_a_partly_relevant_message_keeps_its_relevant_part():
    messages = [*reports(), user(QUESTION)]
    result = compress(messages, 900)
    assert FACT in result["messages"][1]["content"]
    assert result["cache"]["message_1"] == messages[1]["content"]


def test_relevant_and_recent_messages_stay_whole():
    relevant, recent = user(report(FACT, 30)), user(report(sentences=20, seed=9))
    messages = [relevant, *reports()[2:], recent, assistant("Noted."), user(QUESTION)]
    result = compress(messages, 3000)
    assert result["messages"][0] is relevant
    assert result["messages"][-3] is recent


def test_repeated_content_is_kept_once():
    rule = "def refund_window(order):\n    return order.zephyr_days + 11\n\n"
    file = source("billing.py", body=rule)
    edited = file.replace("billing_3 ", "billing_three ")
    others = [user(source(f"other{n}.py")) for n in range(4)]
    messages = [user(file), user(file), *others, user(edited), user("Change refund_window")]
    result = compress(messages, 5000)
    assert shown(result).count("order.zephyr_days") == 1
    assert result["messages"][6]["content"] == edited
    assert result["cache"]["billing.py"] == result["cache"]["billing.py_2"] == file


def test_a_korean_conversation_keeps_its_answer():
    def notes(seed):
        return " ".join(
            f"{seed}층 {n}번 창고의 재고는 매주 월요일에 점검합니다." for n in range(120)
        )

    answer = "환불은 14일 이내에만 가능합니다."
    messages = [user(notes(1)), user(f"{notes(2)} {answer} {notes(3)}"), user(notes(4))]
    result = compress([*messages, assistant("알겠습니다."), user("환불 기간은?")], 600)
    assert answer in result["messages"][1]["content"]


@pytest.mark.parametrize("nod", ["go on", "Yes, please continue.", "계속해줘", "ok"])
def test_after_a_nod_relevance_comes_from_the_task(nod):
    messages = [*reports(), user(QUESTION), assistant("Let me think."), user(nod)]
    assert FACT in shown(compress(messages, 900))


def test_a_task_before_pasted_files_still_leads():
    files = [user(f"# notes{n}.md\n{m['content']}") for n, m in enumerate(reports())]
    assert FACT in shown(compress([user(QUESTION), *files, user("go on")], 900))


def test_protected_messages_stay_even_beyond_the_target():
    messages = [
        {"role": "system", "content": report(seed=7)},
        *reports(2),
        assistant(report(seed=8)),
        user(report(seed=9)),
    ]
    result = compress(messages, 1000)
    assert [result["messages"][at] for at in (0, 3, 4)] == [messages[at] for at in (0, 3, 4)]
    assert result["target_missed_reason"] == "protected_messages_exceed_target"


def test_an_image_stays_in_its_place():
    parts = [{"type": "text", "text": report(FACT)}, IMAGE, {"type": "text", "text": "Thanks."}]
    result = compress([user(parts), *reports()[2:], user(QUESTION)], 900)
    assert result["messages"][0]["content"][1:] == parts[1:]
    assert FACT in result["messages"][0]["content"][0]["text"]
    assert result["cache"]["message_0"] == f"{report(FACT)} Thanks."


def test_a_breakpoint_on_the_last_message_does_not_stop_compression():
    last = user([{"type": "text", "text": QUESTION, **BREAKPOINT}])
    result = compress([*reports(), assistant("Noted."), last], 900, "anthropic_messages")
    assert result["compressed_tokens"] <= 900
    assert result["messages"][-1] == last


def test_a_prefix_that_the_caller_caches_stays():
    cached = user([{"type": "text", "text": report(seed=9), **BREAKPOINT}])
    messages = [reports()[0], cached, *reports()[1:], assistant("Noted."), user(QUESTION)]
    result = compress(messages, 9000, "anthropic_messages")
    assert result["messages"][:2] == messages[:2]
    assert result["compressed_tokens"] <= 9000


def test_a_call_without_its_result_skips_compression():
    call = assistant([{"type": "tool_use", "id": "a", "name": "search", "input": {}}])
    messages = [*reports(), call, user(QUESTION)]
    result = germane.compress(messages, MODEL, "anthropic_messages", 1000)
    assert result["compression_skipped_reason"] == "invalid_anthropic_tool_sequence"
    assert result["messages"] == messages


def test_thousands_of_short_messages_are_folded_to_meet_the_target():
    messages = [(user, assistant)[n % 2](filler(n)) for n in range(3000)]
    messages[1200] = user(FACT)
    result = compress([*messages, user(QUESTION)], 2000)
    assert 1500 < result["compressed_tokens"] <= 2000
    assert user(FACT) in result["messages"]
    everything = shown(result) + "".join(result["cache"].values())
    assert all(message["content"] in everything for message in messages)
    key, text = next(iter(result["cache"].items()))
    assert user(stub(key, text.count("\n") + 1, "text")) in result["messages"]


@pytest.mark.parametrize("seed", range(25))
def test_any_conversation_meets_its_target_and_loses_nothing(seed):
    pick = random.Random(seed)
    writers = [
        lambda n: filler(n),
        lambda n: report(sentences=pick.randrange(2, 90), seed=n % 9),
        lambda n: source(f"part{n % 5}.py", pick.randrange(2, 50)),
        lambda n: json.dumps([{"id": i, "note": filler(n + i)} for i in range(pick.randrange(40))]),
    ]
    texts = [pick.choice(writers)(n) for n in range(pick.randrange(5, 120))]
    messages = [pick.choice([user, assistant])(text) for text in texts]
    target = pick.choice([300, 1000, 4000, 12000])
    result = compress([*messages, assistant("Noted."), user(QUESTION)], target)
    assert result["compressed_tokens"] <= target
    available = [m["content"] for m in result["messages"]] + list(result["cache"].values())
    assert all(any(text in place for place in available) for text in texts)


def test_a_second_compression_reuses_no_key():
    first = compress([*reports(), user(QUESTION)], 6000)
    second = compress(first["messages"], 900)
    assert second["cache"]
    assert not first["cache"].keys() & second["cache"].keys()


def test_lone_surrogates_come_back_from_the_cache():
    text = report(FACT).replace("hall", "h\ud800ll")
    result = germane.compress([user(text), user(QUESTION + "\udc00")], MODEL, "completion", 500)
    assert result["cache"] == {"message_0": text}
    assert FACT in result["messages"][0]["content"]


@pytest.mark.parametrize(
    ("arguments", "error", "name"),
    [
        ({"messages": "hello"}, TypeError, "messages"),
        ({"messages": [user("a"), "b"]}, ValueError, r"messages\[1\]"),
        ({"messages": [user(b"a")]}, TypeError, "messages"),
        ({"messages": [user(json.loads("[" * 200 + "]" * 200))]}, ValueError, "messages.*nested"),
        ({"model": None}, TypeError, "model"),
        ({"call_type": CallTypes.embedding}, ValueError, "call_type"),
        ({"compression_trigger": "9"}, TypeError, "compression_trigger"),
        ({"compression_target": -1}, ValueError, "compression_target"),
        ({"embedding_model": 3}, TypeError, "embedding_model"),
        ({"embedding_model": ""}, ValueError, "embedding_model"),
        ({"embedding_model_params": []}, TypeError, "embedding_model_params"),
        ({"compression_cache": "redis"}, TypeError, "compression_cache"),
    ],
)
def test_an_error_names_its_argument(arguments, error, name):
    with pytest.raises(error, match=name):
        germane.compress(**{"messages": REFERENCE, "model": MODEL, **arguments})


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: {"model": MODEL, "messages": m}])
def test_the_command_gives_the_same_result(binary, tmp_path, wrap):
    messages = [*reports(), user(QUESTION)]
    file = tmp_path / "chat.json"
    file.write_text("\ufeff" + json.dumps(wrap(messages), indent=2), newline="\r\n")
    output = subprocess.check_output([binary, "history", file, "--trigger", "2000"])
    assert json.loads(output) == germane.compress(messages, MODEL, compression_trigger=2000)

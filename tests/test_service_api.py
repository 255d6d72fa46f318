"""The routes on the wire: shapes, bad input, what is left alone, and retrieval."""

import gzip
import hashlib
import json
import re

import pytest
from served import serve, wait_until
from service_texts import (
    ANSWER,
    BATCH,
    QUESTION,
    SINGLE,
    TOOL,
    called,
    code,
    log,
    prose,
    records,
    tool_rows,
)

AGNOSTIC = "/api/compress/question-agnostic/"
ASKED = {"context": "text", "query": "query"}


@pytest.fixture(scope="module")
def service(binary):
    with serve(binary, {"general_settings": {"max_request_size_mb": 1}}) as running:
        yield running


def shortened(service, context, query=QUESTION, **options):
    answer = service.post(SINGLE, {"context": context, "query": query, **options})
    assert answer.status == 200, answer.raw
    return answer.body["data"]


def hash_of(text):
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def zstd_frame(data):
    """`data` as one stored block, which needs no library."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def test_the_routes_with_no_question_agree(service):
    single = service.post(AGNOSTIC, {"context": log(), "compression_model_name": "espresso_v1"})
    text = single.body["data"]["compressed_context"]
    assert single.body["data"]["actual_compression_ratio"] >= 0.5
    batch = service.post(AGNOSTIC + "batch", {"inputs": [{"context": log()}]})
    assert batch.body["data"]["results"][0]["compressed_context"] == text
    stream = service.post(AGNOSTIC + "stream", {"context": log()})
    *events, last = re.findall(r"data: (.*)\n\n", stream.raw.decode())
    assert "".join(json.loads(event)["content"] for event in events) == text
    assert json.loads(events[-1])["done"] and last == "[DONE]"


def test_a_batch_may_exceed_100_rows(service):
    inputs = [{"context": log(100), "query": f"parcel P{n % 100}"} for n in range(150)]
    data = service.post(BATCH, {"inputs": inputs, "target_compression_ratio": 10}).body["data"]
    assert data["count"] == 150
    for n, row in enumerate(data["results"]):
        assert f"P{n % 100} left" in row["compressed_context"] and row["tokens_saved"] > 0


@pytest.mark.parametrize("context", [None, ""])
def test_no_text_gives_an_empty_result(service, context):
    data = shortened(service, context, a_field_of_litellms={"any": 1})
    assert (data["compressed_context"], data["actual_compression_ratio"]) == ("", 0)


def test_a_ratio_that_nothing_fits_leaves_the_text_whole_and_says_so(service):
    data = shortened(service, prose(20), target_compression_ratio=200)
    assert (data["compressed_context"], data["unchanged"]) == (prose(20), "ratio_unreachable")


def test_escapes_that_litellm_leaves_in_a_query_are_undone(service):
    text = prose(answer="환불은 14일 이내에만 가능합니다.")
    query = "search: " + json.dumps({"query": "환불 기간은?"})
    assert (
        "14일" in shortened(service, text, query, target_compression_ratio=50)["compressed_context"]
    )


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        (SINGLE, {"query": "q"}, "context"),
        (SINGLE, ASKED | {"context": 7}, "context"),
        (SINGLE, ASKED | {"query": " "}, "query"),
        (SINGLE, ASKED | {"coarse": "yes"}, "coarse"),
        (SINGLE, ASKED | {"target_compression_ratio": -1}, "target_compression_ratio"),
        (SINGLE, ASKED | {"target_compresion_ratio": 4}, "target_compresion_ratio"),
        (SINGLE, ASKED | {"dynamic_min_ratio": 5, "dynamic_max_ratio": 2}, "dynamic_max_ratio"),
        (SINGLE, [], "body"),
        (BATCH, {"inputs": []}, "inputs"),
        (BATCH, {"inputs": [ASKED] * 10_001}, "inputs"),
        (BATCH, {"inputs": [ASKED, {"context": "text"}]}, "inputs[1].query"),
        (BATCH, {"inputs": [ASKED, ASKED | {"context": []}]}, "inputs[1].context"),
        (BATCH, {"inputs": [{"query": "q"}]}, "inputs[0].context"),
        (TOOL, {"tool_output": [1], "tool_name": "t"}, "tool_output"),
        (TOOL, {"tool_output": "text", "tool_name": ""}, "tool_name"),
        ("/v1/compress", {"messages": ["text"]}, "messages[0]"),
    ],
)
def test_an_invalid_field_is_refused_by_name(service, path, body, field):
    answer = service.post(path, body)
    assert answer.status == 422
    assert (answer.body["code"], answer.body["field"]) == ("validation_error", field)


@pytest.mark.parametrize(
    ("body", "encoding", "status", "cause"),
    [
        (b"", "", 400, "not valid JSON"),
        (b'{"context": "\xff"}', "", 400, "not valid JSON"),
        (b'{"context": "\\ud83d"}', "", 400, "not valid JSON"),
        (b'{"extra":' + b"[" * 10**5, "", 400, "100 levels"),
        (b" " * (8 << 20), "", 413, "max_request_size_mb"),
        (iter([b" " * (1 << 20), b" "]), "", 413, "max_request_size_mb"),
        (gzip.compress(b" " * (50 << 20)), "gzip", 413, "max_request_size_mb"),
        (gzip.compress(b"{}")[:-4], "gzip", 400, "Content-Encoding"),
        (b"{}", "zstd", 400, "Content-Encoding"),
        (b"{}", "br", 415, "gzip, zstd"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_body_is_refused_with_the_cause(service, body, encoding, status, cause):
    answer = service.post(SINGLE, body, headers={"Content-Encoding": encoding})
    assert (answer.status, answer.body["success"]) == (status, False)
    assert cause in answer.body["error"]


@pytest.mark.parametrize(("name", "encode"), [("gzip", gzip.compress), ("zstd", zstd_frame)])
def test_an_encoded_body_gives_the_same_result(service, name, encode):
    body = encode(json.dumps({"context": prose(), "query": QUESTION}).encode())
    data = service.post(SINGLE, body, headers={"Content-Encoding": name}).body["data"]
    assert data["compressed_context"] == shortened(service, prose())["compressed_context"]


def test_a_wrong_route_or_method_gets_the_same_envelope(service):
    assert service.get("/nowhere").body["code"] == "not_found"
    assert service.get(SINGLE).body["code"] == "method_not_allowed"
    assert service.post(SINGLE.rstrip("/"), ASKED).status == 200


@pytest.mark.parametrize(
    ("text", "query", "reason"),
    [
        (code(), "Where is step_7?", "source_code"),
        (prose(), 'open_doc: {"path": "notes.md"}', "file_read"),
        (prose(), 'shell: {"command": "cat notes.md"}', "file_read"),
        (prose(), 'load_skill: {"name": "refunds"}', "instructions"),
        (prose(), 'mcp__ctx__retrieve: {"hash": "ab12"}', "retrieved"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_left_alone_comes_back_whole_with_the_reason(service, text, query, reason):
    data = shortened(service, text, query)
    assert (data["compressed_context"], data["unchanged"]) == (text, reason)
    assert data["original_tokens"] == data["compressed_tokens"] > 0


@pytest.mark.parametrize("ratio", [8, 80, 100, 120])
@pytest.mark.parametrize("coarse", [True, False])
def test_code_is_pruned_by_whole_lines_on_request(service, coarse, ratio):
    options = {"compress_code": True, "coarse": coarse, "target_compression_ratio": ratio}
    data = shortened(service, code(), "step_7", **options)
    kept = data["compressed_context"].splitlines()
    if ratio == 8:
        assert "\ttotal = cart.sum(7, tax)" in kept and data["tokens_saved"] > 0
    for line in set(kept) - set(code().splitlines()):
        assert re.fullmatch(r"\[\d+ lines? omitted.*\]", line)


def test_compressing_a_result_again_changes_nothing(service):
    once = shortened(service, prose())["compressed_context"]
    assert shortened(service, once)["compressed_context"] == once
    rows = service.post("/v1/compress", tool_rows(log(5000))).body["messages"]
    assert service.post("/v1/compress", {"messages": rows}).body["messages"] == rows


def test_only_tool_results_change_among_messages(service):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    parts = [{"type": "text", "text": prose(), "cache_control": {"type": "ephemeral"}}, image]
    messages = [
        {"role": "system", "content": prose()},
        {"role": "user", "content": QUESTION},
        *called("search", {}, parts),
        *called("Read", {"file_path": "a.log"}, log(), "c2"),
        {"role": "user", "content": prose()},
    ]
    messages[4]["tool_calls"][0]["function"]["arguments"] = {"file_path": "a.log"}
    messages[3]["rate"] = "RATE"
    body = json.dumps({"messages": messages}).replace('"RATE"', "1.10").encode()
    answer = service.post("/v1/compress", body)
    text = answer.body["messages"][3]["content"][0]["text"]
    assert ANSWER in text and len(text) < len(prose()) / 2
    parts[0]["text"], messages[3]["rate"] = text, 1.1
    assert answer.body["messages"] == messages and b'"rate": 1.10' in answer.raw
    assert answer.body["transforms_applied"] == ["germane:compressed", "germane:file_read"]
    counts = [shortened(service, it)["original_tokens"] for it in (prose(), text)]
    assert answer.body["tokens_saved"] == counts[0] - counts[1]


def test_a_result_without_its_call_does_not_depend_on_other_messages(service):
    alone = tool_rows(prose())
    later = {"messages": [{"role": "user", "content": "Pier 7?"}, *alone["messages"]]}
    first, second = (service.post("/v1/compress", body).body["messages"] for body in (alone, later))
    assert first[-1] == second[-1] != alone["messages"][0]


def test_a_nod_does_not_replace_the_question_among_messages(service):
    asked, step = {"role": "user", "content": QUESTION}, called("search", {}, prose())
    nod = [{"role": "assistant", "content": "Search?"}, {"role": "user", "content": "Yes, go on."}]
    direct, nodded, unasked = (
        service.post("/v1/compress", {"messages": [*before, *step]}).body["messages"][-1]
        for before in ([asked], [asked, *nod], nod)
    )
    assert direct == nodded != unasked


def test_every_offered_hash_returns_the_exact_original(service):
    texts = [records(), log(), prose()]
    body = service.post("/v1/compress", tool_rows(*texts, "short", code())).body
    assert body["ccr_hashes"] == re.findall(r"hash=(\w+)", json.dumps(body["messages"]))
    assert body["ccr_hashes"] == [hash_of(text) for text in texts]
    for text in texts:
        assert service.get(f"/v1/retrieve/{hash_of(text)}").body["original_content"] == text
    assert "hash" not in shortened(service, log())["compressed_context"]


def test_a_part_of_an_original_can_be_fetched_alone(service):
    service.post("/v1/compress", tool_rows(log(5000)))
    path = f"/v1/retrieve/{hash_of(log(5000))}"
    found = service.get(f"{path}?query=parcel+P3172").body["original_content"]
    assert "P3172 left" in found and len(found) < len(log(5000)) / 20
    assert service.get(f"{path}?start_line=1&end_line=2").body["original_content"] == log(2)
    assert "5000 lines" in service.get(f"{path}?start_line=5001").body["error"]
    assert service.get(f"{path}?start_line=one").status == 422


def test_one_key_cannot_tell_that_another_keys_original_exists(service):
    text = prose(answer="The code is PLUM-4471.")
    service.post("/v1/compress", tool_rows(text), key="key-a")
    path = f"/v1/retrieve/{hash_of(text)}"
    never = service.get(f"/v1/retrieve/{'0' * 24}", key="key-b")
    for key in ["key-b", None]:
        answer = service.get(path, key=key)
        assert (answer.status, answer.raw) == (404, never.raw)
    assert service.get(path, key="key-a").body["original_content"] == text


@pytest.mark.parametrize(
    ("settings", "offered"),
    [
        ({"compression_api": {"max_bytes_per_call": 50_000}}, [True, False]),
        ({"store_size_mb": 0.03}, [False, True]),
        ({"compression_api": {"enable_retrieval": False}}, [False, False]),
    ],
)
def test_a_text_that_was_not_stored_gets_no_offer(binary, settings, offered):
    texts = [log(), prose()]
    with serve(binary, {"germane_settings": settings}) as service:
        body = service.post("/v1/compress", tool_rows(*texts)).body
        for text, row, expected in zip(texts, body["messages"], offered, strict=True):
            assert len(row["content"]) < len(text)
            assert ("retrieve" in row["content"]) == expected
            assert (hash_of(text) in body["ccr_hashes"]) == expected
            assert (service.get(f"/v1/retrieve/{hash_of(text)}").status == 200) == expected


def test_an_expired_original_leaves_memory(binary):
    with serve(binary, {"germane_settings": {"store_lifetime": 0.05}}) as service:
        [digest] = service.post("/v1/compress", tool_rows(log())).body["ccr_hashes"]
        wait_until(lambda: service.metric("germane_store_bytes") == 0)
        assert service.get(f"/v1/retrieve/{digest}").status == 404


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"exclude_tools": ["crm_*"]}, prose()),
        ({"include_tools": ["crm_*"]}, code()),
        ({"compress_code": True}, code()),
        ({"disable_placeholders": True}, prose()),
        ({"target_compression_ratio": 5}, prose()),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_option_works_alike_on_every_route_and_from_the_config(binary, service, options, text):
    query = 'crm_find: {"q": "refunds"}'

    def results(server, options):
        options = {"dynamic": False} | options
        row = {"context": text, "query": query}
        tool = {"tool_output": text, "tool_name": "crm_find", "query": query}
        chat = {"messages": called("crm_find", {"q": "refunds"}, text)}
        batch = server.post(BATCH, {"inputs": [row]} | options).body["data"]["results"]
        content = server.post("/v1/compress", chat | options).body["messages"][1]["content"]
        return {
            server.post(SINGLE, row | options).body["data"]["compressed_context"],
            batch[0]["compressed_context"],
            server.post(TOOL, tool | options).body["data"]["compressed_output"],
            content.split("\n\n[Only this view")[0],
        }

    with serve(binary, {"germane_settings": {"compression_api": options}}) as configured:
        assert results(configured, {}) == results(service, options) != results(service, {})
    assert len(results(service, options)) == 1


def test_the_openapi_document_describes_exactly_the_services_routes(service):
    answer = service.get("/openapi.json")
    paths, schemas = answer.body["paths"], answer.body["components"]["schemas"]
    texts = {kind + form for kind in (SINGLE, AGNOSTIC) for form in ("", "batch", "stream")}
    others = {TOOL, "/v1/compress", "/v1/retrieve/{hash}", "/health", "/metrics"}
    assert set(paths) == texts | others
    assert set(re.findall(r"#/components/schemas/(\w+)", answer.raw.decode())) <= set(schemas)
    assert set(shortened(service, "text")) == set(schemas["Row"]["properties"])
    for path in (path for path, methods in paths.items() if "post" in methods):
        assert service.post(path, {}).status == 422

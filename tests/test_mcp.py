"""`germane mcp`, alone and around another server, through the official client."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import mcp_server
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import ElicitResult
from mcp_server import FACT, SOURCE, log
from served import PATIENCE_SECONDS, clean_environment, wait_until

pytestmark = pytest.mark.anyio

DEPOT = [sys.executable, mcp_server.__file__]
QUERY = {"query": "who took parcel P7731"}
# With the handshake of the protocol's earlier versions, and without.
both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(binary, tmp_path):
    def connect(*arguments, direct=False, **options):
        command = [*map(str, arguments)] if direct else [str(binary), "mcp", *map(str, arguments)]
        environment = clean_environment(tmp_path)
        server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
        return Client(server, read_timeout_seconds=PATIENCE_SECONDS, **options)

    return connect


@pytest.fixture
def start(binary, tmp_path):
    """Starts the command with pipes, for what the official client would not send or show."""
    started = []

    def start(*arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [binary, "mcp", *arguments]
        started.append(subprocess.Popen(command, env=clean_environment(tmp_path), **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


async def text_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.content[0].text


async def error_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def hash_in(text):
    return re.search(r"hash=([0-9a-f]{24})]$", text)[1]


def assert_cut(text):
    assert FACT in text
    assert len(text) * 4 < len(log())


@both_protocols
async def test_alone_it_compresses_and_gives_the_original_back(connect, mode):
    async with connect(mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["germane_compress", "germane_retrieve"]
        cut = await text_of(client, "germane_compress", text=log(), **QUERY)
        assert_cut(cut)
        assert await text_of(client, "germane_retrieve", hash=hash_in(cut)) == log()
        assert await text_of(client, "germane_compress", text="Short.") == "Short."


async def test_a_budget_counts_the_offer_of_the_original(connect, binary):
    async with connect() as client:
        cut = await text_of(client, "germane_compress", text=log(), budget=120, **QUERY)
    counted = subprocess.check_output([binary, "compress", "--json"], input=cut.encode())
    assert FACT in cut and hash_in(cut)
    assert json.loads(counted)["original_tokens"] <= 120


async def test_a_bad_call_is_told_what_is_wrong(connect):
    async with connect() as client:
        for arguments, cause in [
            ({}, "pass text"),
            ({"path": "notes.txt"}, "--root"),
            ({"text": log(), "ratio": 0.5}, "ratio"),
            ({"text": log(), "budget": 7}, "7"),
            ({"text": log(), "budget": "few"}, "budget"),
            ({"text": log(), "qeury": "x"}, "qeury"),
        ]:
            assert cause in await error_of(client, "germane_compress", **arguments)
        assert "will not help" in await error_of(client, "germane_retrieve", hash="0" * 24)
        with pytest.raises(MCPError, match="no tool named squeeze"):
            await client.call_tool("squeeze", {})


async def test_only_files_under_the_root_are_read(connect, tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside.log"
    root.mkdir()
    for file in (root / "depot.log", outside):
        file.write_text(log())
    (root / "link.log").symlink_to(outside)
    async with connect("--root", root) as client:
        assert_cut(await text_of(client, "germane_compress", path="depot.log", **QUERY))
        for path in ["../outside.log", str(outside), "link.log", "missing.log", "."]:
            assert "not a file under" in await error_of(client, "germane_compress", path=path)


@both_protocols
async def test_a_wrapped_server_looks_the_same_but_for_one_tool(connect, mode):
    async def look(client):
        return [
            client.protocol_version,
            client.instructions,
            client.server_capabilities,
            await client.list_resources(),
            await client.read_resource("depot://log"),
            await client.list_prompts(),
            await client.get_prompt("review", {"topic": "gates"}),
            await client.call_tool("search_log", {"lines": 2, **QUERY}),
            await client.call_tool("search_log", {}),
        ], (await client.list_tools()).tools

    async with connect(*DEPOT, direct=True, mode=mode) as client:
        direct, its_tools = await look(client)
    async with connect("--", *DEPOT, mode=mode) as client:
        wrapped, tools = await look(client)
    assert wrapped == direct
    assert tools[:-1] == its_tools
    assert tools[-1].name == "germane_retrieve"


@both_protocols
async def test_a_long_result_is_cut_and_can_be_fetched_whole_or_in_part(connect, mode):
    async with connect("--prefix", "depot", "--", *DEPOT, mode=mode) as client:
        await client.list_tools()
        result = await client.call_tool("search_log", QUERY)
        cut = result.content[0].text
        assert_cut(cut)
        assert "call depot_retrieve" in cut
        assert result.structured_content == {"result": cut}

        async def fetch(hash=None, **part):
            return await text_of(client, "depot_retrieve", hash=hash or hash_in(cut), **part)

        assert await fetch() == log()
        assert await fetch(hash_in(cut)[:-1]) == log()
        assert await fetch(start_line=301, end_line=301) == FACT
        found = await fetch(query="parcel P412")
        assert "parcel P412 left" in found and len(found) * 4 < len(log())
        past_the_end = await error_of(client, "depot_retrieve", hash=hash_in(cut), start_line=999)
        assert "601 lines" in past_the_end


async def test_structured_results_stay_valid_and_other_blocks_whole(connect):
    # The client checks each result against the tool's output schema.
    async with connect("--", *DEPOT) as client:
        await client.list_tools()
        result = await client.call_tool("manifest", {"query": "9137"})
        assert len(result.structured_content["parcels"]) == 200
        assert "9137" in result.content[0].text and hash_in(result.content[0].text)

        result = await client.call_tool("padded_log", QUERY)
        assert_cut(result.content[0].text)
        assert result.structured_content == {"result": log()}

        result = await client.call_tool("mixed", QUERY)
        image, for_model, for_user = result.content
        assert_cut(for_model.text)
        assert (image, for_user.text, result.is_error) == (mcp_server.PIXEL, log(), True)


async def test_files_code_skills_and_what_programs_read_are_left_alone(connect):
    async with connect("--exclude-tools", "search_*", "--", *DEPOT) as client:
        await client.list_tools()
        assert await text_of(client, "read_file", path="depot.log") == log()
        assert await text_of(client, "find_function", query="rate_77") == SOURCE
        assert await text_of(client, "load_skill", name="parcel P7731") == log()
        assert await text_of(client, "chart", **QUERY) == log()
        assert await text_of(client, "search_log", **QUERY) == log()


async def test_flags_widen_what_is_cut_and_set_how_hard(connect):
    flags = ["--compress-code", "--include-tools", "load_skill", "--ratio", 30, "--min-chars", 5000]
    async with connect(*flags, "--", *DEPOT) as client:
        code = await text_of(client, "find_function", query="rate_77")
        assert "def rate_77(weight):\n" in code and len(code) * 5 < len(SOURCE)
        assert len(await text_of(client, "load_skill", name="parcel P7731")) * 20 < len(log())
        assert await text_of(client, "search_log", lines=70, **QUERY) == log(70)


async def test_the_store_is_bounded_and_offers_only_what_it_holds(connect):
    async with connect("--store-size-mb", 1, "--", *DEPOT) as client:
        first, second = [
            hash_in(await text_of(client, "search_log", lines=10_000, depot=depot, **QUERY))
            for depot in ("east", "west")
        ]
        assert "will not help" in await error_of(client, "germane_retrieve", hash=first)
        assert await text_of(client, "search_log", lines=20_000, **QUERY) == log(20_000)
        assert await text_of(client, "germane_retrieve", hash=second) == log(10_000, "west")


async def test_progress_notifications_and_the_servers_requests_pass(connect):
    progress, notified = [], anyio.Event()

    async def on_progress(done, total, _message):
        progress.append((done, total))

    async def on_message(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            notified.set()

    async def on_question(_context, _question):
        return ElicitResult(action="accept", content={"id": 1, "note": "fragile"})

    callbacks = {"message_handler": on_message, "elicitation_callback": on_question}
    async with connect("--", *DEPOT, mode="legacy", **callbacks) as client:
        await client.call_tool("count_crates", {}, progress_callback=on_progress)
        answered = await text_of(client, "ask_for_a_parcel", **QUERY)
        with anyio.fail_after(PATIENCE_SECONDS):
            await notified.wait()
    assert progress == [(1, 2), (2, 2)]
    assert_cut(answered)
    assert "P7731 is fragile" in answered


@both_protocols
async def test_a_cancellation_reaches_the_server(connect, tmp_path, mode):
    note = tmp_path / "cancelled"
    async with connect("--", *DEPOT, mode=mode) as client:
        with anyio.CancelScope() as scope:

            async def cancel(*_):
                scope.cancel()

            await client.call_tool("wait", {"note": str(note)}, progress_callback=cancel)
        await anyio.to_thread.run_sync(wait_until, note.exists)
        assert_cut(await text_of(client, "search_log", **QUERY))


async def test_a_server_that_has_our_tools_name_keeps_it(connect, binary):
    async with connect("--ratio", 50, "--", binary, "mcp") as client:
        assert len((await client.list_tools()).tools) == 2
        cut = await text_of(client, "germane_compress", text=log(), **QUERY)
        assert await text_of(client, "germane_retrieve", hash=hash_in(cut)) == log()


def test_all_else_passes_byte_for_byte_and_a_request_is_not_taken_for_an_answer(start):
    def line(**message):
        return json.dumps({"jsonrpc": "2.0", "id": "é", **message}).encode() + b"\n"

    # `cat` sends everything back, so these lines play both ends.
    untouched = b"".join(
        [
            b"not JSON \xff\n",
            b'{ "method":"new/thing", "params":{"n":1.10,"id":90071992547409931234} }\r\n',
            line(method="tools/call", params={"name": "search_log", "arguments": QUERY}),
        ]
    )
    answer = line(result={"content": [{"type": "text", "text": log()}], "extra": 1})
    output, logged = start("--", "cat").communicate(untouched + answer, PATIENCE_SECONDS)
    assert output.startswith(untouched)
    result = json.loads(output[len(untouched) :])["result"]
    assert_cut(result["content"][0]["text"])
    assert result["extra"] == 1
    assert b"compressed" in logged and b"P7731" not in logged


@pytest.mark.parametrize("level", ["info", "debug"])
def test_the_log_holds_no_dump_of_a_message(start, level):
    client = {"name": "PLUM-4471", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"name": "germane_compress", "arguments": {"text": log(), **QUERY}}
    process = start("--log-level", level)
    for message in [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]:
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        process.stdin.flush()
        answer = process.stdout.readline() if "id" in message else None
    assert FACT in json.loads(answer)["result"]["content"][0]["text"]
    _, logged = process.communicate(b"", PATIENCE_SECONDS)
    assert b"PLUM" not in logged and b"P7731" not in logged


def test_the_servers_last_words_and_exit_code_are_ours(start):
    wrapper = start("--", "sh", "-c", "echo last; echo trouble >&2; exit 3")
    assert wrapper.wait(PATIENCE_SECONDS) == 3
    assert (wrapper.stdout.read(), wrapper.stderr.read()) == (b"last\n", b"trouble\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a child of a killed parent")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_server_ends_with_us(start, ending):
    wrapper = start("--", "sh", "-c", "echo $$; exec sleep 600")
    status = Path(f"/proc/{int(wrapper.stdout.readline())}/status")
    wrapper.send_signal(ending)

    def has_ended():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    wait_until(has_ended)


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([], 0, b""),
        (["--", "no-such-server"], 127, b"cannot run no-such-server"),
        (["--compress-code"], 2, b"COMMAND"),
        (["--prefix", "a b"], 2, b"letters, digits"),
        (["--root", "no-such-folder"], 1, b"cannot open no-such-folder"),
    ],
)
def test_it_ends_at_once_without_a_client_or_with_a_bad_setting(start, arguments, code, cause):
    process = start(*arguments)
    output, logged = process.communicate(b"", PATIENCE_SECONDS)
    assert (process.returncode, output) == (code, b"")
    assert cause in logged

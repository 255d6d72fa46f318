"""The unmodified Compresr SDK against the service."""

import asyncio
import os
import subprocess
from unittest import mock

import pytest
from compresr import CompressionClient, RetryConfig, exceptions
from served import MASTER_KEY, clean_environment, serve, wait_until
from service_texts import ANSWER, BATCH, QUESTION, code, log, prose


@pytest.fixture(autouse=True)
def scratch_home(binary, tmp_path):
    with mock.patch.dict(os.environ, clean_environment(tmp_path), clear=True):
        yield


@pytest.fixture(scope="module")
def service(binary):
    with serve(binary, key=MASTER_KEY) as running:
        yield running


@pytest.fixture
def client(service):
    return CompressionClient(api_key=MASTER_KEY, base_url=service.url)


def test_the_default_removes_half_and_keeps_the_answer(client):
    data = client.compress(prose(), QUESTION).data
    assert ANSWER in data.compressed_context
    assert data.original_context == prose()
    assert data.tokens_saved == data.original_tokens - data.compressed_tokens
    assert 0.5 <= data.actual_compression_ratio < 0.55


@pytest.mark.parametrize(("ratio", "removed"), [(0, 0), (0.8, 0.8), (1, 0), (5, 0.8), (20, 0.95)])
def test_a_ratio_is_a_share_below_one_and_a_factor_from_there(client, ratio, removed):
    data = client.compress(prose(), QUESTION, target_compression_ratio=ratio).data
    assert removed <= data.actual_compression_ratio < removed + 0.02
    assert data.target_compression_ratio == ratio


def test_dynamic_mode_ignores_the_target_and_keeps_its_bounds(client):
    def factor(query, **bounds):
        data = client.compress(log(), query, "latte_v2", 1, dynamic=True, **bounds).data
        return data.original_tokens / data.compressed_tokens

    assert 3 < factor("Where is parcel P317?") <= 10
    assert 1.5 <= factor("Where is parcel P317?", dynamic_max_ratio=3) <= 3
    assert factor("Translate all of this into French.") == 1
    assert factor("Translate all of this into French.", dynamic_min_ratio=4) >= 4


def test_the_style_options_show_in_the_text(client):
    def text(**options):
        return client.compress(prose(), QUESTION, **options).data.compressed_context

    assert "omitted" in text()
    assert "omitted" not in text(disable_placeholders=True)
    assert text(coarse=False) != text(coarse=True) == text(heuristic_chunking=True)


def test_a_batch_answers_each_query_in_order(client):
    queries = ["P17", "P555", "P901"]
    data = client.compress_batch([log()] * 3, queries, target_compression_ratio=50).data
    for parcel, row in zip(["P17 ", "P555 ", "P901 "], data.results, strict=True):
        assert parcel in row.compressed_context
    assert data.count == 3
    assert data.total_tokens_saved == sum(row.tokens_saved for row in data.results)


def test_a_stream_joins_up_to_the_same_text(client):
    text = prose(answer="Refunds take ten days\u2028(열흘) 📦.")
    pieces = [chunk.content for chunk in client.compress_stream(text, QUESTION)]
    assert len(pieces) > 2
    assert "".join(pieces) == client.compress(text, QUESTION).data.compressed_context


def test_tool_output_comes_back_in_the_shape_that_was_sent(client):
    one = client.compress_tool_output(prose(), "search", QUESTION).data
    assert ANSWER in one.compressed_output and one.compression_ratio >= 0.5
    many = client.compress_tool_output([prose(), code()], "search", QUESTION).data
    assert many.compressed_output == [one.compressed_output, code()]
    assert client.compress_tool_output([log()], "read_file", "P7").data.compressed_output == [log()]


def test_the_async_methods_agree_with_the_others(client):
    async def texts():
        single = await client.compress_async(prose(), QUESTION)
        batch = await client.compress_batch_async([prose()], QUESTION)
        tool = await client.compress_tool_output_async(prose(), "search", QUESTION)
        with pytest.raises(exceptions.ValidationError):
            await client.compress_async(prose())
        await client.aclose()
        rows = [single.data, batch.data.results[0]]
        return {tool.data.compressed_output, *(row.compressed_context for row in rows)}

    assert asyncio.run(texts()) == {client.compress(prose(), QUESTION).data.compressed_context}


def test_each_mistake_raises_its_own_exception(service, client):
    with pytest.raises(exceptions.AuthenticationError):
        CompressionClient(api_key="cmp_wrong", base_url=service.url).compress(log(400_000), "P7")
    with pytest.raises(exceptions.ValidationError, match="0 to 200") as invalid:
        client.compress("text", "query", target_compression_ratio=201)
    assert invalid.value.field == "target_compression_ratio"
    with pytest.raises(exceptions.ModelNotFoundError) as unknown:
        client.compress("text", "query", "mocha_v1")
    assert "latte_v2" in unknown.value.available_models
    with pytest.raises(exceptions.ValidationError):
        list(client.compress_stream("text"))


def test_a_missed_deadline_is_a_server_error_that_the_next_call_does_not_feel(binary):
    with serve(binary, {"germane_settings": {"compression_timeout": 0.001}}) as service:
        client = CompressionClient(api_key="cmp_any", base_url=service.url)
        with pytest.raises(exceptions.ServerError, match="compression_timeout"):
            client.compress(log(200_000), "P7")
        wait_until(lambda: service.metric("germane_jobs") == 0)
        assert ANSWER in client.compress(prose(30), QUESTION).data.compressed_context


def test_a_server_at_capacity_says_when_to_come_back(binary):
    limits = {
        "general_settings": {"max_request_size_mb": 1},
        "germane_settings": {"max_buffered_mb": 2},
    }
    with serve(binary, limits) as service:
        client = CompressionClient("cmp_any", service.url, retry_config=RetryConfig(max_retries=0))
        unfinished = {"Content-Length": "1000001"}
        uploads = [service.send("POST", BATCH, b" " * 10**6, headers=unfinished) for _ in "ab"]
        wait_until(lambda: service.metric("germane_buffered_bytes") == 2 * 10**6)
        with pytest.raises(exceptions.ServiceUnavailableError) as busy:
            client.compress(log(10_000), "P7")
        assert busy.value.retry_after == 1
        assert service.post(BATCH, b" " * 10**6).headers["Retry-After"] == "1"
        assert ANSWER in client.compress(prose(), QUESTION).data.compressed_context

        for upload in uploads:
            upload.close()
        wait_until(lambda: service.metric("germane_buffered_bytes") == 0)
        assert client.compress(log(10_000), "P7").data.tokens_saved > 0


def test_the_sdk_works_over_tls(binary, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
        " -subj /CN=germane -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    os.environ["SSL_CERT_FILE"] = str(certificate)
    with serve(binary, arguments=["--tls-cert", certificate, "--tls-key", key]) as service:
        assert service.url.startswith("https://")
        client = CompressionClient(api_key="cmp_any", base_url=service.url)
        assert ANSWER in client.compress(prose(), QUESTION).data.compressed_context

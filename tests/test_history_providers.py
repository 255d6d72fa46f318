"""What `germane.compress` returns is accepted by a strict provider, through real clients."""

import json

import anthropic
import germane
import litellm
import openai
import pytest
from fake_provider import Call, Text, Thinking
from samples import report

FACT = "Refunds for the Zephyr plan take eleven days."
QUESTION = "How long do Zephyr refunds take?"
SCHEMA = {"type": "object", "properties": {"page": {"type": "integer"}}}
RETRIEVE = "litellm_content_retrieve"


class Chat:
    call_type = "completion"
    tool = {"type": "function", "function": {"name": "fetch", "parameters": SCHEMA}}

    def __init__(self, provider):
        self.url = provider.openai_url

    def ask(self, messages, tools):
        return litellm.completion(
            "openai/gpt-4o", messages, tools=tools, api_base=self.url, api_key="k"
        )

    def turn(self, reply, output):
        message = reply.choices[0].message
        return [
            message,
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output},
        ]


class Messages:
    call_type = "anthropic_messages"
    tool = {"name": "fetch", "input_schema": SCHEMA}

    def __init__(self, provider):
        self.client = anthropic.Anthropic(base_url=provider.url, api_key="k", max_retries=0)

    def ask(self, messages, tools):
        return self.client.messages.create(
            model="claude-sonnet-5-5",
            max_tokens=2000,
            thinking={"type": "adaptive"},
            messages=messages,
            tools=tools,
        )

    def turn(self, reply, output):
        result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": output}
        return [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": [result]},
        ]


class Responses:
    call_type = "responses"
    tool = {"type": "function", "name": "fetch", "parameters": SCHEMA, "strict": False}

    def __init__(self, provider):
        self.client = openai.OpenAI(base_url=provider.openai_url, api_key="k", max_retries=0)

    def ask(self, messages, tools):
        return self.client.responses.create(
            model="gpt-5.2", input=messages, tools=tools, store=False
        )

    def turn(self, reply, output):
        call_id = reply.output[-1].call_id
        return [
            *reply.output,
            {"type": "function_call_output", "call_id": call_id, "output": output},
        ]


@pytest.fixture(params=[Chat, Messages, Responses])
def client(request, provider):
    return request.param(provider)


def agent_history(client, provider, outputs):
    """A tool loop as an SDK's user builds it, with the SDK's objects and signed reasoning."""
    messages = [{"role": "user", "content": QUESTION}]
    for page, output in enumerate(outputs):
        provider.script([Thinking("Next page."), Text("Reading."), Call("fetch", {"page": page})])
        messages += client.turn(client.ask(messages, [client.tool]), output)
    return messages


@pytest.mark.parametrize(("pages", "sentences"), [(6, 150), (60, 12)])
def test_a_compressed_tool_loop_is_accepted_and_keeps_the_evidence(
    client, provider, pages, sentences
):
    outputs = [report(FACT if n == 2 else "", sentences, seed=n) for n in range(pages)]
    messages = agent_history(client, provider, [*outputs, "No more pages."])
    result = germane.compress(messages, "gpt-4o", client.call_type, 1500, 1500)
    assert result["compressed_tokens"] <= 1500

    client.ask(result["messages"], [client.tool, *result["tools"]])
    sent = provider.requests[-1]
    assert not provider.refused
    assert any(FACT in output for output in sent.tool_outputs)
    available = [*sent.tool_outputs, *result["cache"].values()]
    assert all(any(output in place for place in available) for output in outputs)


def test_the_helper_answers_retrievals_until_the_model_is_done(client, provider):
    outputs = [report(seed=n) for n in range(4)]
    messages = agent_history(client, provider, [*outputs, "No more pages."])
    result = germane.compress(messages, "gpt-4o", client.call_type, 1000)
    key = next(iter(result["cache"]))
    provider.script(
        [Thinking("I need more."), Call(RETRIEVE, {"key": key}), Call("fetch", {"page": 9})],
        [Call(RETRIEVE, {"key": "nothing"}), Call(RETRIEVE, {})],
        "Eleven days.",
    )

    messages, tools = result["messages"], [client.tool, *result["tools"]]
    while more := germane.answer_retrievals(result, reply := client.ask(messages, tools)):
        messages += more

    assert "Eleven days." in json.dumps(reply.model_dump())
    assert provider.requests[-1].tool_outputs[-3:] == [
        outputs[0],
        "[compressed content key 'nothing' not found]",
        "No retrieval key provided.",
    ]


def test_what_the_model_just_retrieved_is_not_cut_again(client, provider):
    messages = agent_history(client, provider, [report(seed=1), report(seed=2), "No more pages."])
    result = germane.compress(messages, "gpt-4o", client.call_type, 1000)
    provider.script(Call(RETRIEVE, {"key": next(iter(result["cache"]))}))
    more = germane.answer_retrievals(result, client.ask(result["messages"], result["tools"]))
    again = germane.compress(result["messages"] + more, "gpt-4o", client.call_type, 1000)
    assert again["messages"][-1] == more[-1]

"""`cider serve` at URL, with the token TOKEN, through the official client."""

import asyncio
import os

import openai
import pytest

SETTINGS = {"base_url": os.environ["URL"] + "/v1", "api_key": os.environ["TOKEN"], "max_retries": 0}
client = openai.OpenAI(**SETTINGS)


def asking(question):
    return {"model": "debate", "messages": [{"role": "user", "content": question}]}


def test_methods_are_models():
    assert [model.id for model in client.models.list()] == ["majority_vote", "debate"]
    assert client.models.retrieve("debate").owned_by == "cider"


def test_a_completion_has_confidence_and_cost():
    reply = client.chat.completions.create(**asking("Echo w7"))
    assert reply.choices[0].message.content == "w7"
    assert reply.usage.total_tokens == 6 * 15
    assert (reply.cider["confidence"], reply.cider["cost"]["calls"]) == (1, 6)


def test_a_stream_has_the_answer_and_then_the_usage():
    options = {"stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = client.chat.completions.create(**asking("Echo w8"), **options)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "w8"
    assert chunks[-1].choices[0].finish_reason == "stop"
    assert last.usage.prompt_tokens == 60


def test_errors_have_their_usual_types():
    with pytest.raises(openai.NotFoundError, match="did you mean `debate`"):
        client.chat.completions.create(**asking("?") | {"model": "debat"})
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_two_hundred_requests_at_once_each_get_their_own_answer():
    async def ask_all():
        create = openai.AsyncOpenAI(**SETTINGS).chat.completions.create
        return await asyncio.gather(*(create(**asking(f"Echo w{n}")) for n in range(200)))

    answers = [reply.choices[0].message.content for reply in asyncio.run(ask_all())]
    assert answers == [f"w{n}" for n in range(200)]

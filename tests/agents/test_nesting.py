import pytest

from tests.support.servers import chunk, streamed
from tests.support.tools import collect


@pytest.mark.parametrize("form", [chunk("X"), chunk("Hi.", reasoning_details="X"), 'data: {"error": "X"}\n\n'])
async def test_a_chunk_that_is_nested_too_deeply_is_refused(model_server, shop, form):
    shop.agents.create("plain")
    model_server.will_say(streamed(form.replace('"X"', "[" * 100_000 + "]" * 100_000) + chunk(finish="stop")), "Hi.")
    assert "nested too deeply" in (await collect(shop.agents.chat("plain", "hello")))[-1].error
    assert (await collect(shop.agents.chat("plain", "hello")))[-1].status == "ok"

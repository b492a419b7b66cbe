import pytest

from tests.support.servers import ModelServer
from tests.support.tools import files_holding
from toolkiln import ToolkilnError, Workshop


def key_sent_to(server, shop):
    shop.model.status()
    return server.seen[-1].headers["Authorization"].removeprefix("Bearer ")


def test_a_key_is_sealed_and_goes_only_to_its_own_endpoint(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    with ModelServer() as first, ModelServer() as second:
        with Workshop(home) as shop:
            shop.choose_model("mock", endpoint=f"{first.url}/v1", key="typed-in-the-app")
        assert files_holding(home, "typed-in-the-app") == []
        with Workshop(home) as shop:
            assert (shop.model_name, key_sent_to(first, shop)) == ("mock", "typed-in-the-app")
            shop.choose_model("other", endpoint=f"{second.url}/v1")
            assert (shop.model_name, key_sent_to(second, shop)) == ("other", "no-key-set")
            shop.choose_model("mock", endpoint=f"{first.url}/v1")
            assert key_sent_to(first, shop) == "typed-in-the-app"
        monkeypatch.setenv("OPENAI_BASE_URL", f"{second.url}/v1")
        with Workshop(home) as shop:
            assert key_sent_to(second, shop) == "meant-for-openai"


def test_a_bad_endpoint_changes_nothing(shop, home):
    for endpoint, cause in [("localhost", "not a URL"), ("http://a:b@127.0.0.1/v1", "password"), ("", "or a key")]:
        with pytest.raises(ToolkilnError, match=cause):
            shop.choose_model("mock", endpoint=endpoint)
    assert not (home / "config.toml").exists()

"""A help desk: one agent, whose tools know who is asking, behind a real server."""

import json
import threading
from contextlib import ExitStack

import pytest

from tests.support.http import Served
from tests.support.servers import ModelServer, Site, calls
from tests.support.tools import published, tool
from toolkiln import Workshop

WITH_CONTEXT = "import json, urllib.request\nfrom toolkiln import ToolContext"
ORDERS = 'return {"ann": ["kettle"], "bob": ["ladder"]}.get(context.user, [])'
CART = "context.set_state('cart', cart := [*context.get_state('cart', []), item])\nreturn cart"
POST = """
request = urllib.request.Request("{url}", json.dumps([context.user, text]).encode(), {{"Idempotency-Key": context.call_id}})
return json.load(urllib.request.urlopen(request))
"""


def with_context(name, body, parameters="", header=""):
    parameters = ", ".join(filter(None, ["context: ToolContext", parameters]))
    return tool(body, name=name, parameters=parameters, above=WITH_CONTEXT, header=header)


def posting(name, site, header=""):
    return with_context(name, POST.format(url=f"{site.url}/{name}"), "text: str", f'hosts = ["{site.host}"]\n{header}')


def publish_unsent(shop, source):
    name = shop.tools.add(source).name
    assert shop.tools.test(name, {"text": "a"}).held
    assert shop.tools.test(name, {"text": "a"}, reply={"id": 0}).ok
    return shop.tools.publish(name)


def does_as_told(body):
    """The user's message is the call to make, as [tool, arguments]. The answer is its result."""
    last = body["messages"][-1]
    return last["content"] if last["role"] == "tool" else calls(tuple(json.loads(last["content"])))


def order(name, **arguments):
    return json.dumps([name, arguments])


class HelpDesk:
    def __init__(self, stack, home):
        self.home, self.site, self.may_answer = home, stack.enter_context(Site()), threading.Event()
        self.model = stack.enter_context(ModelServer(does_as_told))
        (home / "config.toml").write_text(f'model = "mock"\nopenai_base_url = "{self.model.url}/v1"')
        self.shop = shop = stack.enter_context(Workshop(home))
        published(shop, with_context("my_orders", ORDERS), {})
        published(shop, with_context("cart", CART, "item: str"), {"item": "a"})
        shop.agents.create("desk")
        for name, header in {"ticket": "", "cancel": "approval = true", "refund": 'approval = "admin"'}.items():
            self.site.routes[f"/{name}"] = lambda request: (
                self.may_answer.wait(60),
                (200, {"id": len(self.site.seen)}),
            )[1]
            publish_unsent(shop, posting(name, self.site, header))
        for name in ("my_orders", "cart", "ticket", "cancel", "refund", "run_python"):
            shop.agents.attach("desk", name)
        self.served = stack.enter_context(Served(shop))
        self.host = self.served.client(shop.tokens.create("host", "caller", for_users=True).token)

    def ask(self, user, method, path, content=None, **headers):
        return self.host.request(method, path, json=content, headers={"Toolkiln-User": user.encode()} | headers)

    def chat(self, user, text, conversation=None):
        return self.ask(user, "POST", "/v1/agents/desk/chat", {"text": text, "conversation": conversation})

    @property
    def posts(self):
        return [json.loads(seen.body) for seen in self.site.seen]


@pytest.fixture(scope="package")
def _help_desk(tmp_path_factory, _own_environment):
    with ExitStack() as stack:
        yield HelpDesk(stack, tmp_path_factory.mktemp("desk"))


@pytest.fixture
def desk(_help_desk):
    for emptied in (_help_desk.site.seen, _help_desk.model.seen, _help_desk.model.replies):
        emptied.clear()
    _help_desk.may_answer.set()
    return _help_desk

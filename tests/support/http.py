"""A real toolkiln server on loopback, in a thread of the test's process."""

import json
import queue
import threading
from contextlib import ExitStack, contextmanager

import httpx2

from tests.support.servers import chunk, streamed
from toolkiln.http.server import Server
from toolkiln.listening import listen

SSE = {"Accept": "text/event-stream"}
PATIENCE = 60


class Served:
    """`caller`, `author`, `admin` and `nobody` are clients."""

    def __init__(self, shop, roles=("caller", "author", "admin")):
        self.shop, self._roles = shop, roles
        self._stack = ExitStack()

    def __enter__(self):
        addresses = queue.Queue()
        self.server = Server(self.shop, self._stack.enter_context(listen("127.0.0.1", 0)), addresses.put)
        self._thread = threading.Thread(target=self.server.serve_until_stopped, daemon=True)
        self._thread.start()
        self.url = addresses.get(timeout=PATIENCE)
        self.nobody = self.client(None)
        for role in self._roles:
            setattr(self, role, self.holder(role, role))
        return self

    def __exit__(self, *_):
        self.stop()
        self._stack.close()

    def stop(self):
        self.server.should_exit = True
        self._thread.join(PATIENCE)
        assert not self._thread.is_alive()

    def holder(self, name, role):
        return self.client(self.shop.tokens.create(name, role).token)

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # With no TLS, loading the certificate store would be most of what a client costs.
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=PATIENCE, verify=False, trust_env=False)
        client.token = token
        return self._stack.enter_context(client)


def body(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status, type):
    """The error's message, once its shape is known to be the one shape."""
    error = body(response, status)["error"]
    assert (error["type"], set(error)) == (type, {"message", "type", "param", "findings"})
    return error["message"]


@contextmanager
def stream(client, method, path, headers=(), **options):
    """An iterator over the events of a response, each checked against its `event:` and `id:` lines."""

    def events(response):
        fields = {}
        for line in response.iter_lines():
            if line:
                name, _, value = line.partition(": ")
                fields[name] = value
            elif "data" in fields:
                event = json.loads(fields["data"])
                assert (fields["event"], int(fields.get("id", 0))) == (event["type"], event.get("seq", 0))
                fields = {}
                yield event

    with client.stream(method, path, headers=SSE | dict(headers), **options) as response:
        assert response.status_code == 200, response.read()
        assert response.headers["content-type"].startswith("text/event-stream")
        yield events(response)


def held_reply(model, text):
    """Queue a reply that waits. Gives two events: the model has been asked; it may answer."""
    asked, release = threading.Event(), threading.Event()

    def pieces():
        asked.set()
        release.wait(PATIENCE)
        yield from (chunk(text), chunk(finish="stop"), "data: [DONE]\n\n")

    model.will_say(streamed(pieces()))
    return asked, release


def conversation(client):
    return "/v1/conversations/" + body(client.post("/v1/conversations"), 201)["id"]

"""Real HTTP servers on loopback."""

import json
import re
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    port: int
    """The client's."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class Site:
    """`routes` maps a path to a function of the request, giving (status, body) or (status, body, headers)."""

    def __init__(self, tls=None, address=("127.0.0.1", 0), keep_alive=False):
        self.routes = {"/": lambda request: (200, "hello")}
        self.seen = []
        self.closing = threading.Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"
            disable_nagle_algorithm = True

            def do_GET(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                query, port = dict(parse_qsl(url.query)), self.client_address[1]
                site.seen.append(request := Seen(self.command, url.path, query, self.headers, body, port))
                self.answer(*site.routes.get(url.path, lambda request: (404, {}))(request))

            do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_GET

            def answer(self, status, body, headers=()):
                self.send_response(status)
                if isinstance(body, dict | list):
                    body = json.dumps(body)
                    self.send_header("Content-Type", "application/json")
                if keep_alive:
                    self.send_header("Content-Length", len(body))
                for name, value in dict(headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in [body] if isinstance(body, str | bytes) else body:
                    self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def log_message(self, *_):
                pass

        self._server = _Server(address, Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.host = f"{address[0]}:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def hang_up(self):
        """For a route that gives no reply."""
        raise ConnectionResetError

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def chunk(text=None, finish=None, **fields):
    choice = {"index": 0, "delta": {"content": text, **fields}, "finish_reason": finish}
    return f"data: {json.dumps({'id': 'c', 'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n"


def streamed(pieces):
    return 200, pieces, {"Content-Type": "text/event-stream"}


def call_delta(name=None, arguments=None, **fields):
    """A piece of a native tool call. `fields` are its index, id and so on."""
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def calls(*wanted, text=None):
    """A well-formed reply that makes each (name, arguments) call."""
    deltas = [
        call_delta(name, json.dumps(arguments), index=index, id=f"call_{index}", type="function")
        for index, (name, arguments) in enumerate(wanted)
    ]
    return streamed("".join([chunk(text), *deltas, chunk(finish="tool_calls"), "data: [DONE]\n\n"]))


def obliging(body):
    """Calls the first tool on offer with plain values, and then repeats its result."""
    last = body["messages"][-1]
    if last["role"] == "tool" or not body.get("tools"):
        return f"The answer is {last['content']}."
    tool = body["tools"][0]["function"]
    plain = {"integer": 2, "number": 2, "boolean": True, "array": [], "object": {}}
    kinds = {name: part.get("type") for name, part in tool["parameters"]["properties"].items()}
    return calls((tool["name"], {name: plain.get(kinds[name], "2") for name in tool["parameters"].get("required", [])}))


def fault_in(body):
    """What a strict server would refuse in a request's tools and history."""
    waiting, ids, previous = [], set(), None
    for tool in body.get("tools", []):
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool["function"]["name"]):
            return "a name is not valid"
    for message in body["messages"]:
        if message["role"] == "tool":
            if not waiting or message["tool_call_id"] != waiting.pop(0):
                return "a result answers no call"
        elif waiting:
            return "a call has no result"
        elif message["role"] == "user" and previous in ("user", "tool"):
            return f"the user speaks after the role {previous}"
        for call in message.get("tool_calls", []):
            is_sound = re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call["function"]["name"]) and call["id"] not in ids
            if not (call["id"] and is_sound and isinstance(json.loads(call["function"]["arguments"]), dict)):
                return "a call is not valid"
            ids.add(call["id"])
            waiting.append(call["id"])
        previous = message["role"]
    return "a call has no result" if waiting else None


class ModelServer(Site):
    """Speaks Chat Completions. Each reply is text, JSON, or a whole response as `Site` takes them.

    With none queued, `otherwise` makes one from the request. A request with tools is checked as strict servers do.
    """

    def __init__(self, otherwise=lambda body: (400, {"error": {"message": "no reply was queued"}}), **options):
        super().__init__(**options)
        self.otherwise = otherwise
        self.replies = deque()
        self.routes["/v1/chat/completions"] = self._complete
        self.routes["/v1/models"] = lambda request: (200, {"object": "list", "data": [{"id": "mock"}]})

    def will_say(self, *replies):
        self.replies.extend(replies)

    def will_stall(self):
        """Start a reply and never finish it."""

        def pieces():
            yield chunk("```python\ndef ")
            self.closing.wait()

        self.replies.append(streamed(pieces()))

    @property
    def requests(self):
        return [json.loads(request.body) for request in self.seen if request.body]

    def _complete(self, request):
        body = json.loads(request.body)
        if "tools" in body and (fault := fault_in(body)):
            return 418, {"error": {"message": fault.replace("tool", "result")}}
        reply = self.replies.popleft() if self.replies else self.otherwise(body)
        if isinstance(reply, tuple):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return streamed(iter([*map(chunk, text.splitlines(keepends=True)), chunk(finish="stop"), "data: [DONE]\n\n"]))

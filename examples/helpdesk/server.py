"""A small helpdesk API for docs/tutorial.md. It keeps its tickets in memory, so a restart resets them.

python examples/helpdesk/server.py [PORT]
"""

import json
import re
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

KEY = "sample-helpdesk-key"
DESCRIPTION = json.loads(Path(__file__).with_name("openapi.json").read_text(encoding="utf-8"))
TICKETS = [
    {"id": 1, "team": "billing", "status": "open", "subject": "I was charged twice"},
    {"id": 2, "team": "billing", "status": "closed", "subject": "Please send last year's invoices"},
    {"id": 3, "team": "shipping", "status": "open", "subject": "My parcel has not come"},
    {"id": 4, "team": "billing", "status": "open", "subject": "My card was declined"},
    {"id": 5, "team": "shipping", "status": "open", "subject": "The box was damaged"},
    {"id": 6, "team": "billing", "status": "open", "subject": "The invoice has the wrong address"},
    {"id": 7, "team": "shipping", "status": "closed", "subject": "Can you deliver on Saturday?"},
]


def answer(method: str, path: str, query: dict[str, str], key: str | None) -> tuple[int, object]:
    if (method, path) == ("GET", "/openapi.json"):
        return 200, DESCRIPTION
    if key != KEY:
        return 401, {"error": "Send the key in the header X-API-Key."}
    if (method, path) == ("GET", "/"):
        return 200, {"name": "Sample helpdesk", "description": "/openapi.json"}
    if (method, path) == ("GET", "/tickets"):
        wanted = {field: query[field].lower() for field in ("team", "status") if field in query}
        return 200, {"tickets": [ticket for ticket in TICKETS if wanted.items() <= ticket.items()]}
    if method == "POST" and (found := re.fullmatch(r"/tickets/(\d+)/close", path)):
        for ticket in TICKETS:
            if str(ticket["id"]) == found[1]:
                ticket["status"] = "closed"
                return 200, ticket
    return 404, {"error": "There is no such ticket or path."}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        status, reply = answer(self.command, url.path, dict(parse_qsl(url.query)), self.headers["X-API-Key"])
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()


def main(port: str = "8700") -> None:
    try:
        server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError) as error:
        sys.exit(f"Could not listen on port {port}: {error}. Give another port as the argument.")
    print(f"The helpdesk is at http://127.0.0.1:{server.server_port}, and its key is {KEY}", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:2])

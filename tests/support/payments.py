"""Tools that act on a loopback service, and the service's view of what they did."""

from tests.support.tools import tool


def posting(site, name="pay", parameters="ref: str", after="", header="", above=""):
    """POSTs its arguments to /NAME, and then does `after`."""
    site.routes[f"/{name}"] = lambda request: (200, {"id": f"{name}_{len(sent(site, name))}"})
    arguments = ", ".join(
        f"{word}={word}" for part in parameters.split(", ") if (word := part.split(":")[0]) != "context"
    )
    body = (
        f"data = json.dumps(dict({arguments}), default=str).encode()\n"
        f'reply = json.load(urllib.request.urlopen("{site.url}/{name}", data))\n{after}\nreturn reply["id"]'
    )
    above = f"import json, time, urllib.request\n{above}"
    return tool(body, parameters=parameters, above=above, header=f'hosts = ["{site.host}"]\n{header}', name=name)


def publish_unsent(shop, source, arguments, agent=None):
    """Tested with a supplied reply, so that the service has seen nothing."""
    name = shop.tools.add(source).name
    run = shop.tools.test(name, arguments, reply={"id": "supplied"})
    assert run.ok, run.error
    shop.tools.publish(name)
    if agent:
        shop.agents.attach(agent, name)


def sent(site, name):
    return [request.body.decode() for request in site.seen if request.path == f"/{name}"]

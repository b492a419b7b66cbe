"""A home as the public interface shows it. The release that filled it and today's code are asked in the same way."""

import json


def everything(shop):
    tools = shop.tools.list()
    usage = shop.tools.usage([tool.name for tool in tools])
    return {
        "tools": {
            tool.name: {
                "tool": plain(tool),
                "versions": plain(shop.tools.versions(tool.name)),
                "examples": plain(shop.tools.examples(tool.name)),
                "failures": plain(shop.tools.failures(tool.name)),
                # Which local day a call falls on depends on the hour and the zone.
                "usage": plain(usage[tool.name], "per_day"),
            }
            for tool in tools
        },
        "agents": plain(shop.agents.list()),
        "servers": [
            plain(server) | {"tools": plain(shop.servers.tools(server.name))} for server in shop.servers.list()
        ],
        "credentials": plain(shop.credentials.list()),
        "tokens": plain(shop.tokens.list()),
        "approvals": plain(shop.approvals.list()),
        "conversations": {
            talk.id: plain(talk) | {"history": plain(shop.chat.history(talk.id))} for talk in shop.chat.list()
        },
        # The detail may quote arguments, which a later version is free to take out.
        "audit": plain(shop.audit.list(), "detail"),
    }


def plain(value, *left_out):
    if isinstance(value, list):
        return [plain(item, *left_out) for item in value]
    return value.model_dump(mode="json", exclude=set(left_out))


def losses(then, now, where=""):
    """Each place where `now` lacks something of `then`, or has it otherwise. It may have more fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from losses(value, now[key], f"{where}/{key}") if key in now else [f"{where}/{key} is gone"]
    elif isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            yield f"{where} had {len(then)} items, and has {len(now)}"
        for index, pair in enumerate(zip(then, now, strict=False)):
            yield from losses(*pair, f"{where}/{index}")
    elif json.dumps(then) != json.dumps(now):
        yield f"{where} was {then!r}, and is {now!r}"

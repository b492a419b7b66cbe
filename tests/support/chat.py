"""A conversation with a scripted model."""

import json

from tests.support.tools import collect
from toolkiln.cli.headless import is_covered_by_yes


class Talk:
    """`await talk(text, *actions, draft=...)` sends a message, whose reading is `actions`, and gives the events."""

    def __init__(self, shop, *, yes=False):
        self.shop, self.id = shop, shop.chat.create()
        self._yes, self.allows = yes, []

    async def __call__(self, text, *actions, **replies):
        for purpose, reply in (replies | ({"understand": json.dumps({"actions": actions})} if actions else {})).items():
            self.shop.model.queue(purpose, reply if isinstance(reply, list) else [reply])
        events = await collect(self.shop.chat.send(text, self.id))
        while self._agrees_to(events):
            events += await collect(self.shop.chat.decide(events[-2].id, approve=True))
        return events

    def _agrees_to(self, events):
        waiting = [one for one in self.shop.approvals.list() if asked(events) and one.id == events[-2].id]
        return any((self._yes and is_covered_by_yes(one)) or one.kind in self.allows for one in waiting)

    def told(self, purpose):
        """What the model was last sent for this purpose, after its instructions."""
        request = [request for request in self.shop.model.requests if request.purpose == purpose][-1]
        return "\n".join(message.text for message in request.messages[1:])


def said(events):
    return "\n".join(event.text for event in events if event.type in ("message", "pending"))


def asked(events):
    return events[-2].kind if events[-1].status == "waiting" else None


def examples(shop, name="add"):
    return [(*example.input.values(), example.expectation) for example in shop.tools.examples(name)]

"""Chat's stored plans, for the graph of thirteen steps. Each pause keeps its id, subject and digest."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_STEPS = {
    **dict.fromkeys(("guard", "understand"), "read"),
    **dict.fromkeys(("look_around", "confine", "begin"), "brief"),
    **dict.fromkeys(("judge", "diagnose", "manage"), "act"),
    **dict.fromkeys(("get_input", "reconcile", "keep_untested"), "examples"),
    "review_write": "test",
    "give_up": "repair",
    "review": "publish",
}
# These wishes used to be looked for in an action's words each time, and are now its fields.
_FIX = r"(?i)^(?!.*\b(?:not|\w+n['\u2019]?t|without|how) (?:\w+ ){0,2}fix).*\b(?:fix|repair|mend)\b"
_KEEP = r"(?i)\b(?:(?:stays?|keep \w+(?: \w+)?) tested|(?:keep|save|add)\b.{0,40}\b(?:test|example)|regression)\b"

_JSON = sa.JSON(none_as_null=True)
_pending = sa.table("pending", sa.column("id"), sa.column("plan", _JSON))
_conversations = sa.table("conversations", sa.column("id"), sa.column("interrupted", _JSON))


def upgrade() -> None:
    database = op.get_bind()
    for row in database.execute(sa.select(_pending).where(_pending.c.plan.is_not(None))).all():
        database.execute(sa.update(_pending).where(_pending.c.id == row.id).values(plan=_plan(row.plan)))
    for id, plan in database.execute(sa.select(_conversations).where(_conversations.c.interrupted.is_not(None))).all():
        database.execute(sa.update(_conversations).where(_conversations.c.id == id).values(interrupted=_plan(plan)))


def _plan(plan: dict[str, Any] | None) -> dict[str, Any] | None:
    # An agent's plan has no actions, and stays as it is.
    if not plan or "actions" not in plan:
        return plan
    holds, step = plan.pop("holds", False), plan["step"]
    actions = [_action(action, holds) for action in plan["actions"][step == "finish" :]]
    step = "choose" if step == "finish" else _STEPS.get(step, step)
    return plan | {"step": step, "is_heard": True, "actions": actions}


def _action(action: dict[str, Any], holds: bool) -> dict[str, Any]:
    action.pop("is_plain", None)
    text = action.get("text", "")
    if action["do"] in ("attach", "detach") and action.get("value"):
        action["tool"], action["value"] = action["value"], ""
    if action["do"] == "why":
        action |= {"fix": bool(re.search(_FIX, text)), "keep": bool(re.search(_KEEP, text))}
    return action | {"holds": holds}

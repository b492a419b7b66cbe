"""Starting a request, writing a draft, and deciding whether to try again."""

import ast
import builtins
import re
from contextlib import suppress

from toolkiln.chat import literals, sampling
from toolkiln.chat.plan import Work
from toolkiln.chat.steps.library import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Tool
from toolkiln.languages.python import imports, rewriting, snippets
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import entry, header
from toolkiln_sandbox.screen import source as reader

_NAMED = re.compile(r"(?i)\b(?:tool|function|one|it) (?:named|called)\s+[`'\"]?([a-z]\w{0,63})\b(?![ -]tool)")
_CALL_IT = re.compile(r"(?i)\b(?:call|name) it\s+[`'\"]?([a-z]\w{0,63})[`'\"]?\s*(?:[.,;!]|and\b|$)")
_RENAME = re.compile(r"(?i)\brename (it|the tool|the function) to\b")
_NO_NAMES = {"tool", *dir(builtins)}


async def begin(turn: Turn) -> str:
    action = turn.plan.action
    pasted, words = snippets.pasted_code(action.text)
    work = Work(request=words)
    turn.draft = turn.unscreened = None
    if action.do == "test":
        tool = await target(turn)
        given = await turn.run(literals.find, words, only_input=action.direct or "=" in words, tool=tool.name)
        turn.plan.work = Work(request=words, only_test=True, name=tool.name, source=tool.source, given=given)
        return "test"
    if action.do == "edit" and (action.tool or not pasted):
        tool = await target(turn)
        if _renames_the_tool(words, tool):
            raise ToolkilnError("A tool keeps its name, since agents call it by that. Ask for a new tool instead.")
        work.name, work.base, work.head_digest = tool.name, tool.source, tool.digest
        work.pasted = pasted
    elif action.do == "edit":
        work.base = pasted
    elif pasted:
        work.pasted = pasted
    elif named := _NAMED.search(words) or _CALL_IT.search(words):
        work.name = named[1]
    work.given = await turn.run(literals.find, words, tool=work.name)
    if not (work.name or work.base or pasted):
        called = (given.function for given in work.given)
        work.name = next((name for name in called if name and len(name) > 1 and name not in _NO_NAMES), None)
    turn.plan.work = work
    return "write"


async def draft(turn: Turn) -> str:
    work = turn.work
    work.attempt += 1
    await turn.stage("draft", "started", work.name)
    try:
        is_users_own = work.pasted and work.attempt == 1
        code = work.pasted if is_users_own else await sampling.write(turn, work)
    except BaseException:
        work.attempt -= 1
        raise
    turn.draft, work.source, work.problem_shapes = None, None, None
    if code is None:
        turn.unscreened, work.problems = None, ["The reply held no complete Python function."]
        await turn.stage("draft", "failed", work.name)
        return "unusable"
    code = code.replace("\r\n", "\n")
    turn.unscreened = code if is_users_own else imports.completed(_with_name(rewriting.without_demo(code), work.name))
    await turn.stage("draft", "passed", work.name)
    return "written"


async def repair(turn: Turn) -> str:
    work = turn.work
    if work.attempt >= turn.settings.max_attempts:
        return "exhausted"
    if answer := turn.answer_to("rerun"):
        if not await turn.settle(answer):
            return "exhausted"
        work.contacted = []
        work.may_show_model |= answer.approval.subject.get("shows_model", False)
    if work.contacted:
        raise Paused(
            "rerun",
            f"The draft failed after it had connected to {', '.join(work.contacted)}. "
            "Another attempt would repeat what it read there, and ask before a write."
            f"{turn.model_will_see('the failure, which may quote the replies')} Try again?",
            shows_model=True,
            tool=work.name,
            hosts=work.contacted,
        )
    return "again"


def _renames_the_tool(words: str, tool: Tool) -> bool:
    """In "net is unclear, rename it to amount", the parameter is meant."""
    if not (wish := _RENAME.search(words)):
        return False
    return wish[1].lower() != "it" or tool.input_schema["properties"].keys().isdisjoint(
        re.findall(r"\w+", words[: wish.start()])
    )


def _with_name(code: str, name: str | None) -> str:
    tree: ast.Module | None = snippets.syntax_tree(code)
    if name and name.isidentifier() and tree:
        with suppress(Unacceptable):
            found = entry.find(tree, header.read(code)[0])
            # A new name must not hide a builtin or an import that the code uses.
            if found.name == found.function != name and name not in reader.names_used(tree.body):
                return rewriting.renamed(code, found.function, name)
    return code

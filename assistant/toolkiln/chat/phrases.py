"""Requests so plain that code reads them, clause by clause. A model is asked only about what is left."""

import re

from toolkiln.chat import cues, naming
from toolkiln.chat.plan import Action, Kind, Verb
from toolkiln.chat.spelling import QUOTED

_LONGEST = 8000
_BOUNDARY = re.compile(rf"(?i)(?P<quoted>(?<!\w)(?:{QUOTED.pattern}))|[.?!;,:]\s+|\n+|\s(?=(?:and|then) )")
_LEAD_IN = re.compile(r"(?i)(?:(?:and|then|also|now|please|ok|so|can you|could you|i want to|let'?s)[, ]+){0,4}")
_CONDITION = re.compile(r"(?i)\b(?:if|when)\b[^.?!\n]*$")
_END = r"(?:,? (?:please|again|now|for now))?(?=[.?!;,:]*(?:\s+(?:and|then)\b|\s*$)|[.?!;,:]\s|\n)"
_CLAUSE = r"[^.?!;,\n]{0,200}?"
_JOB = r"(?P<value>[^.?!;,\n]{1,200})"
_TOOL = r"(?:(?:the|my|our) )?`?(?P<tool>[\w-]{1,64})`?(?: tool)?"
_OF = rf"(?: (?:of|for|from|in|on|to) {_TOOL})?"
_OWN = r"(?:me )?(?:(?:the|its|all|all the) )?"
_SHOW = r"(?:show|list|see|view|give|what are|what is|what's)"
_VERSION = r"(?:v|version )\d{1,9}"
_EARLIER = rf"(?:{_VERSION}|the (?:previous|earlier|old|last) (?:version|one))"
_NAME = r"[`'\"]?(?P<agent>\w[\w.-]{0,63}?)[`'\"]?"
_AGENT = rf"(?:(?:the|my|our) )?(?P<before>agent )?{_NAME}(?P<after> agent)?"
_TEXT = r"(?P<value>(?s:.+))"
_PURPOSE = r" (?:that|who) (?P<value>[^\n]{1,500}?)(?=,? and (?:give|attach) |[.?!;\n]|$)"
_WORD = r"[`'\"]?(?P<value>[^\s`'\"]{1,500}?)[`'\"]?"
_FORMATS = r"[ct]sv|jsonl?|pdf|excel|xlsx?|xml|html|ya?ml|markdown|te?xt|parquet|sql|mcp"
_FOLDER = (
    r"(?: (?:to|into|in) (?:(?:the |a )?(?:folder|directory) )?"
    r"(?P<value>\"[^\"\n]{1,500}\"|(?<=folder )\S{1,500}?|(?<=directory )\S{1,500}?|\S{0,500}?/\S{0,500}?"
    rf"|(?!(?:{_FORMATS})\b)\w[\w-]{{0,99}})(?: folder| directory)?)?"
)
_SET = r"(?:set|change|update|replace)"
_TO = r"(?: to:?| with:?|:)\s+"

_TOOL_PHRASES: list[tuple[Kind, str]] = [
    ("rollback", rf"(?:(?:go|switch|roll) back|rollback|revert)(?: (?!to ){_TOOL})?(?: to {_EARLIER})?"),
    ("rollback", rf"(?:(?:go|switch|roll) back|rollback|revert) to {_EARLIER} of {_TOOL}"),
    ("rollback", rf"(?:roll|switch|take|put) {_TOOL} back(?: to {_EARLIER})?"),
    ("diff", rf"(?:{_SHOW} )?{_OWN}diff{_OF}(?: (?:between |from )?{_VERSION}(?: (?:and |to )?{_VERSION})?)?"),
    ("diff", rf"(?:compare|diff) (?:{_TOOL} )?{_VERSION} (?:and|to|with) {_VERSION}"),
    ("diff", rf"what(?: has|'s)? changed{_OF}(?: (?:between|from|since) {_VERSION}(?: (?:and|to) {_VERSION})?)?"),
    ("diff", r"(?:does|will|would) (?:that|this|it) break (?:any\w+|(?:any |the )?(?:callers|agents))"),
    ("versions", rf"{_SHOW} {_OWN}(?:versions|(?:version )?history){_OF}"),
    ("versions", rf"(?:which|what) versions (?:are there|does {_TOOL} have)"),
    ("examples", rf"{_SHOW} {_OWN}(?:saved )?(?:examples|tests){_OF}"),
    ("examples", rf"(?:which|what) (?:examples|tests) does {_TOOL} have"),
    ("drop", rf"(?:drop|delete|remove|forget) example #?\d{{1,18}}{_OF}"),
    ("carry", rf"carry (?:over )?{_OWN}examples(?: over)?{_OF}"),
    (
        "edges",
        rf"(?:try|test it (?:on|with)) (?:(?:some|a few) )?(?:nasty|edge|odd|weird|tricky) (?:inputs|cases){_OF}",
    ),
    ("why", rf"why (?:is|does|did|has) {_TOOL} (?:(?:keep|been|still) )?(?:fail|crash|broken|not work){_CLAUSE}"),
    ("why", rf"{_TOOL} (?:is|has been|keeps|started) (?:failing|crashing){_CLAUSE}(?:, (?:why|what happened))?"),
    ("why", rf"what(?: is|'s) wrong with {_TOOL}"),
    ("export", rf"export {_TOOL}{_FOLDER}(?: (?:so|for) (?:(?! and (?:give|attach|publish))[^.?!;,\n]){{1,200}})?"),
    ("find", rf"(?:do (?:we|i|you) (?:already have|have (?:a tool|\w+thing))|is there (?:already|a tool)) {_JOB}"),
]
_AGENT_PHRASES: list[tuple[Verb, str]] = [
    ("list", rf"{_SHOW} {_OWN}(?:my |our )?agents|(?:which|what) agents (?:are there|exist|do (?:we|i) have)"),
    *(
        ("create", rf"(?:create|make|add|set up) (?:an?|(?:a )?new|(?<=create )the|) ?{named}{instructions}")
        for named in (rf"(?:new )?agent (?:called |named )?{_NAME}", rf"(?:new )?(?!an? |the |new ){_NAME} agent")
        for instructions in (rf"(?:,? with (?:the |these )?instructions:?|:)\s+{_TEXT}", _PURPOSE, "")
    ),
    ("instructions", rf"{_SET} {_AGENT}(?:'s?)? instructions{_TO}{_TEXT}"),
    ("instructions", rf"{_SET} the instructions (?:of|for) {_AGENT}{_TO}{_TEXT}"),
    ("model", rf"{_SET} {_AGENT}(?:'s?)? model{_TO}{_WORD}"),
    ("model", rf"{_SET} the model (?:of|for) {_AGENT}{_TO}{_WORD}"),
    ("model", rf"(?:switch|have|make|let) {_AGENT} (?:to|use) (?:the )?model {_WORD}"),
    ("pause", rf"(?:pause|suspend) {_AGENT}"),
    ("resume", rf"(?:resume|unpause) {_AGENT}"),
    ("delete", rf"(?:delete|remove|get rid of) {_AGENT}"),
    ("show", rf"(?:show|describe) (?:me )?{_AGENT}"),
    ("show", rf"(?:which|what) tools does {_AGENT} have"),
]


def read(message: str, tools: list[str], agents: list[str]) -> tuple[list[Action], str]:
    """The actions that code can read, and the words that are left."""
    if len(message) > _LONGEST:
        return [], message
    text = message.replace("\u2019", "'")
    actions: list[Action] = []
    rest, position = "", 0
    for start in (0, *(boundary.end() for boundary in _BOUNDARY.finditer(text) if not boundary["quoted"])):
        lead_in = _LEAD_IN.match(text, start)
        if start < position or lead_in is None:
            continue
        if found := _about_an_agent(text, lead_in.end(), tools, agents) or _about_a_tool(text, lead_in.end(), tools):
            action, match = found
            action.text, action.is_plain = message, True
            if match.groupdict().get("value"):
                action.value = re.sub(r'^"([^"]*)"$', r"\1", message[slice(*match.span("value"))].strip())
            actions.append(action)
            rest, position = rest + text[position:start], match.end()
    return actions, (rest + text[position:]).strip(" \n.?!;,:")


def numbers_in(text: str) -> list[int]:
    """Those of versions or examples."""
    return [int(number) for number in re.findall(r"(?i)\b(?:v|version |example #?)(\d{1,18})\b", text)]


def _about_a_tool(text: str, at: int, tools: list[str]) -> tuple[Action, re.Match[str]] | None:
    for kind, phrase in _TOOL_PHRASES:
        if found := _match(phrase, text, at):
            named = found.groupdict().get("tool")
            tool = naming.tool_meant(named, named, tools) if named else None
            # "The API keeps failing" and "export results" are about no tool.
            if tool and tool not in tools and "_" not in tool:
                continue
            # "If the second call fails, roll back" is what a tool should do.
            if kind == "rollback" and not (tool or numbers_in(found[0])) and _CONDITION.search(text[:at][-200:]):
                continue
            return Action(do=kind, tool=tool, numbers=numbers_in(found[0])), found
    return None


def _about_an_agent(text: str, at: int, tools: list[str], agents: list[str]) -> tuple[Action, re.Match[str]] | None:
    for verb, phrase in _AGENT_PHRASES:
        if found := _match(phrase, text, at):
            parts = found.groupdict()
            name = parts.get("agent")
            is_called_an_agent = verb in ("list", "create") or parts["before"] or parts["after"]
            if name in ("the", "my", "our", "this", "that"):
                continue
            # "Add a user agent" is about a header, and "show the booking agent" may be what a new tool does.
            is_known = any(naming.words(name or "") <= naming.words(agent) for agent in agents)
            is_described = verb != "create" and at > 0 and cues.describes_a_new_tool(text)
            if not is_known and (is_described or re.search(r"(?i)\buser agent$", found[0])):
                continue
            if is_called_an_agent or (name in agents and name not in tools):
                return Action(do="agents", verb=verb, agent=name), found
    return None


def _match(phrase: str, text: str, at: int) -> re.Match[str] | None:
    return re.compile(f"(?:{phrase}){_END}", re.IGNORECASE).match(text, at)

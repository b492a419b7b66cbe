"""What a conversation remembers between turns, so that "that's right" and "now build it" mean something."""

from pydantic import BaseModel

from toolkiln.domain.runs import Run


class Notes(BaseModel, extra="forbid"):
    runs: list[Run] = []
    """What "that" is."""
    questions: dict[int, Run] = {}
    """Results that were shown by number, and have had no answer."""
    held: list[str] = []
    """Tools that are not to be offered for publishing until the user says so."""
    reviewed: str | None = None
    """The digest whose diff and questions were shown last."""
    explained: list[str] = []
    """The user's messages that no draft has been written from yet."""
    drafts: dict[str, list[str]] = {}
    """The tools that were written here and not published since, each with what its author assumed."""
    tools: list[str] = []
    agents: list[str] = []
    """Those that were made here, or that the user agreed to work on."""
    connections: list[str] = []
    """Those that the user agreed to here, for the tools that are written here."""
    credentials: list[str] = []
    """Those that were stored or asked for here, and that chat therefore binds to their hosts."""
    recalled: list[int] = []
    """The `seq` of each of toolkiln's messages that a model may be shown later."""
    dropped: list[str] = []
    """The digest of each message that the user took back, which no model may see."""
    failure: str | None = None
    """The key of a real call's input among `questions`, which the model has not been shown."""

    def forget_results(self) -> None:
        self.runs, self.questions = [], {}

    def adopt(
        self,
        tool: str | None = None,
        agent: str | None = None,
        connection: str | None = None,
        credential: str | None = None,
    ) -> None:
        lists = (self.tools, self.agents, self.connections, self.credentials)
        for names, name in zip(lists, (tool, agent, connection, credential), strict=True):
            if name and name not in names:
                names.append(name)

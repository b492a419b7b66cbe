"""What a turn still has to do. A pause stores this whole, and the answer picks it up again."""

from typing import Any, Literal

from pydantic import BaseModel

from toolkiln.chat.literals import Given
from toolkiln.domain.grants import Grants
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Network

Kind = Literal[
    "new", "edit", "test", "publish", "attach", "detach", "delete", "list", "show", "answer", "drop", "help",
    "keep", "examples", "carry", "edges", "diff", "versions", "rollback", "why", "export", "find", "agents",
]  # fmt: skip
Verb = Literal["list", "show", "create", "instructions", "model", "pause", "resume", "delete"]


class Action(BaseModel):
    do: Kind
    tool: str | None = None
    agent: str | None = None
    text: str = ""
    direct: bool = False
    """Typed as a slash command, which is the user's own consent."""
    is_plain: bool = False
    """Code read it from the user's words, with no model."""
    verb: Verb = "list"
    """What to do with an agent."""
    numbers: list[int] = []
    """Versions, or an example's number."""
    value: str = ""
    """A folder, or an agent's instructions or model."""


class Attempt(BaseModel):
    """A draft that passed the screen and failed its tests."""

    source: str
    score: tuple[int, int, int]
    problems: list[str]


class Sending(BaseModel):
    """Where the tests stand while the user is asked about a write."""

    held: Run | None = None
    finished: dict[str, Run] = {}
    """By each case's fingerprint, since the saved examples may change during the question."""
    answer: Network | None = None
    answered: list[str] = []
    """The inputs whose writes have been sent or given a reply, in any attempt."""


class Work(BaseModel):
    """One request to write or change a tool. However many attempts it takes, it makes one version."""

    request: str
    only_test: bool = False
    """Test the stored tool as it is: no draft, no repair."""
    name: str | None = None
    base: str | None = None
    """The source being edited."""
    pasted: str | None = None
    head_digest: str | None = None
    """The tool's digest when the user asked or agreed; empty for a name that was free."""
    given: list[Given] = []
    looked_for_examples: bool = False
    attempt: int = 0
    source: str | None = None
    """The current draft, once it has passed the screen."""
    failure: str | None = None
    """The key of the failed call that this work repairs."""
    carry: dict[str, str] = {}
    """The renamed parameters that the user agreed to carry the examples over to."""
    may_correct: bool = False
    """The user agreed that their new examples replace saved ones."""
    tested: list[str] = []
    """The fingerprints of the cases that the current draft ran on."""
    problems: list[str] = []
    problem_shapes: list[str] | None = None
    """The same without the values, when those come from a real call, a file or a server."""
    may_show_model: bool = False
    """The user agreed to a question that said that the model would see such values."""
    closest: Attempt | None = None
    granted: Grants = Grants()
    drops_approval: bool = False
    contacted: list[str] = []
    sending: Sending = Sending()

    @classmethod
    def on(cls, head: Revision, request: str, given: list[Given]) -> "Work":
        """An edit whose first attempt is the tool as it stands, so that only a failure calls for a model."""
        stands = {"name": head.name, "base": head.source, "source": head.source, "head_digest": head.digest}
        return cls(request=request, given=given, looked_for_examples=True, attempt=1).model_copy(update=stands)


class Plan(BaseModel):
    step: str = "guard"
    message: str = ""
    is_reply: bool = False
    """The message came while test input was being asked for, and may be that input."""
    sealed: dict[str, str] = {}
    """Secrets taken out of the message, encrypted, until the user says what they are."""
    holds: bool = False
    """The user said not to publish."""
    is_thorough: bool = False
    """The user asked for nasty inputs."""
    has_searched: bool = False
    """The user asked whether such a tool exists, and has been told."""
    actions: list[Action] = []
    work: Work | None = None

    @property
    def action(self) -> Action:
        return self.actions[0]

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

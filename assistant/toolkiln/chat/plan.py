"""What a turn still has to do. A pause stores this whole, and the answer picks it up again."""

from itertools import takewhile
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from toolkiln import languages
from toolkiln.chat.reading.examples.given import Given
from toolkiln.domain.grants import Grants
from toolkiln.domain.looks import SCRATCH, Sight
from toolkiln.domain.records import PendingKind
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import LanguageName, Revision
from toolkiln.domain.traffic import Network
from toolkiln.languages.language import Language

Kind = Literal[
    "new", "edit", "test", "publish", "attach", "detach", "delete", "rename", "list", "show", "find", "examples",
    "drop", "carry", "edges", "diff", "versions", "rollback", "why", "export", "agents", "connect", "connections",
    "answer", "listen", "ask", "reply", "cannot", "keep", "help", "import",
]  # fmt: skip
Verb = Literal["list", "show", "create", "add_instructions", "instructions", "model", "pause", "resume", "delete"]


class Stored(BaseModel):
    """Unknown keys are refused, so that a field that is renamed with no migration cannot be lost in silence."""

    model_config = ConfigDict(extra="forbid")


class Action(Stored):
    do: Kind
    tool: str | None = None
    agent: str | None = None
    text: str = ""
    """The user's own words. An action that toolkiln added has none."""
    direct: bool = False
    """Typed as a slash command, which is the user's own consent."""
    is_doubtful: bool = False
    """It takes something away, and a small model that reads several actions often adds a wrong one."""
    verb: Verb = "list"
    """What to do with an agent."""
    numbers: list[int] = []
    """Versions, or an example's number."""
    value: str = ""
    """A new name, a folder, an agent's instructions or model, or what to say."""
    request: str = ""
    """The reading's account of what this tool is to do."""
    given: list[Given] | None = None
    """The reading's examples. With None, they are looked for in `text`."""
    wrong: list[Given] = []
    """Results that the user complains of."""
    holds: bool = False
    """The user said not to publish."""
    approval: bool = False
    language: LanguageName | None = None
    changes_results: bool = False
    """The edit is meant to change what the tool gives, so a saved example may be out of date."""
    is_self_contained: bool = False
    """The tool needs no file or system, whatever addresses and names the message mentions."""
    fix: bool = False
    keep: bool = False
    """Keep the failed call as an example."""
    connection: dict[str, Any] = {}
    """A connection's options, as they were read."""
    is_agreed: bool = False

    @property
    def authors(self) -> bool:
        return self.do in ("new", "edit")

    def in_words(self) -> str:
        if self.do == "agents":
            return f"{self.verb.replace('_', ' ')} for the {self.agent} agent" if self.agent else "list the agents"
        if self.do in ("connect", "connections"):
            return f"set up {self.connection['name']}" if self.connection else "list the connections"
        if self.do == "new":
            return f"write {self.tool or 'a new tool'}"
        if self.do in ("answer", "listen", "ask", "cannot"):
            return self.value or "answer your question"
        agent = f" {'to' if self.do == 'attach' else 'from'} the {self.agent} agent" if self.agent else ""
        return f"{self.do} {self.tool or 'it'}{agent}"


def in_words(actions: list[Action]) -> str:
    return "; ".join(action.in_words() for action in actions)


class Attempt(Stored):
    """A draft that passed the screen and failed its tests."""

    source: str
    score: tuple[int, int, int]
    problems: list[str]


class Sending(Stored):
    """Where the tests stand while the user is asked about a write."""

    held: Run | None = None
    finished: dict[str, Run] = {}
    """By each case's fingerprint, since the saved examples may change during the question."""
    answer: Network | None = None
    answered: list[str] = []
    """The inputs whose writes have been sent or given a reply, in any attempt."""


class Wish(Stored):
    """A look that is yet to be taken."""

    text: str
    is_code: bool = False
    is_the_authors: bool = False
    """The author asked for it, perhaps because of something that it has read."""

    @property
    def label(self) -> str:
        return SCRATCH if self.is_code else self.text[:300]


class Looking(Stored):
    wishes: list[Wish] = []
    pointers: list[str] = []
    """What the user's words pointed at so far."""
    seen: list[Sight] = []
    seconds: float = 0
    is_agreed: bool = False
    is_declined: bool = False
    does_without: list[str] = []
    """Credentials that the user would not set."""

    @property
    def has_seen(self) -> bool:
        return any(sight.ok for sight in self.seen)


class Opinion(Stored):
    """What a fresh reader expects of the tool. These cases are no examples."""

    cases: list[Case] = []
    rules: list[str] = []
    """The rule behind each case."""
    doubted: str | None = None
    """The draft that passed the examples, and that the author was asked to reconsider."""
    gave: dict[str, str] = {}
    """What that draft gave where it differed, by each case's key."""
    disputed: list[Case] = []
    is_open: bool = False
    """The author has yet to answer."""


class Work(Stored):
    """One request to write or change a tool. However many attempts it takes, it makes one version."""

    request: str
    """The user's own words."""
    brief: str = ""
    """The reading's account of them, and of what was said before."""
    only_test: bool = False
    """Test the stored tool as it is: no draft, no repair."""
    name: str | None = None
    base: str | None = None
    """The source being edited."""
    pasted: str | None = None
    language: LanguageName | None = None
    """The one that the user asked for, or else that of the code being edited."""
    uninstalled: str | None = None
    """A draft that has passed the screen, and waits for leave to install a package."""
    head_digest: str | None = None
    """The tool's digest when the user asked or agreed; empty for a name that was free."""
    approval: bool = False
    given: list[Given] = []
    looked_for_examples: bool = False
    attempt: int = 0
    source: str | None = None
    """The current draft, once it has passed the screen."""
    failure: str | None = None
    """The key of the failed call that this work repairs."""
    failed_with: str | None = None
    """A digest of that call's error before any repair."""
    carry: dict[str, str] = {}
    """The renamed parameters that the user agreed to carry the examples over to."""
    may_correct: bool = False
    """The user agreed that their new examples replace saved ones."""
    outdated: dict[str, Given] = {}
    """Each saved example that the current draft answers otherwise, in words, with what it would become."""
    may_be_outdated: bool = False
    """The reading or the author says that the request goes against saved examples."""
    assumed: list[str] = []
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
    looking: Looking = Looking()
    traffic: str = ""
    """The requests and replies of the test that failed."""
    trial: Given | None = None
    """A real input that the author found, to try in place of an example."""
    tried: Run | None = None
    """What that gave, until the user has been asked about it."""
    opinion: Opinion | None = None

    @classmethod
    def on(cls, head: Revision, request: str, given: list[Given]) -> "Work":
        """An edit whose first attempt is the tool as it stands, so that only a failure calls for a model."""
        work = cls(request=request, given=given, looked_for_examples=True, attempt=1, opinion=Opinion())
        work.name, work.language, work.head_digest = head.name, head.language, head.digest
        work.base = work.source = head.source
        return work

    @property
    def written_in(self) -> Language:
        return languages.named(self.language) if self.language else languages.DEFAULT

    def language_of(self, source: str) -> Language:
        return languages.of_text(source, self.written_in)

    @property
    def is_on_trial(self) -> bool:
        return self.given == [self.trial]

    @property
    def text(self) -> str:
        """The request as a model is told it."""
        gathered = self.brief and self.request and f"Gathered from the conversation: {self.brief.strip()}"
        return "\n\n".join(filter(None, [self.request, gathered or self.brief]))


class Question(Stored):
    kind: PendingKind
    text: str


class Plan(Stored):
    step: str = "read"
    message: str = ""
    is_heard: bool = False
    """The message has been searched for secrets, and stored."""
    question: Question | None = None
    """The one that was open when the message came."""
    is_reply: bool = False
    """The message may give the paused work what it asked for: a detail, test input or a write's reply."""
    sealed: dict[str, str] = {}
    """Secrets taken out of the message, encrypted, until the user says what they are."""
    is_thorough: bool = False
    """The user asked for nasty inputs."""
    has_searched: bool = False
    """The user asked whether such a tool exists, and has been told."""
    actions: list[Action] = []
    undone: list[str] = []
    work: Work | None = None

    @property
    def action(self) -> Action:
        return self.actions[0]

    def finish(self) -> str:
        """Strike off the action in hand. Returns the outcome that leads to the next."""
        del self.actions[0]
        self.work = None
        return "done"

    def take_sequel(self, tool: str | None) -> list[Action]:
        """Remove and return the later actions on the tool in hand, up to the next that writes code."""
        names = (None, tool, self.action.tool)
        until_next = takewhile(lambda action: not action.authors, self.actions[1:])
        sequel = [
            one for one in until_next if one.tool in names and one.do not in ("agents", "connect", "cannot", "ask")
        ]
        self.actions = [action for action in self.actions if not any(action is one for one in sequel)]
        return [action.model_copy(update={"tool": tool}) for action in sequel]

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

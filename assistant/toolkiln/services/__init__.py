"""Every rule lives in this package. A `Services` is all of them, on behalf of one actor."""

from toolkiln.domain.actors import Actor
from toolkiln.services.access.audit import Audit
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.access.credentials import Credentials
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.access.tokens import Tokens
from toolkiln.services.agents import Agents
from toolkiln.services.backend import Backend, Job
from toolkiln.services.calls.activity import Activity
from toolkiln.services.calls.once import Once
from toolkiln.services.calls.recordings import Recordings
from toolkiln.services.calls.remote.servers import Servers
from toolkiln.services.calls.route import Calls
from toolkiln.services.calls.toolbox import Toolbox
from toolkiln.services.calls.trials import Trials
from toolkiln.services.connections.registry import Connections
from toolkiln.services.conversations.approvals import Approvals, Questions
from toolkiln.services.conversations.memory import Memory
from toolkiln.services.conversations.transcripts import Conversations
from toolkiln.services.doctor import Doctor
from toolkiln.services.library.authoring import Authoring
from toolkiln.services.library.examples import Examples
from toolkiln.services.library.exports import Exports
from toolkiln.services.library.folders.checking import Check
from toolkiln.services.library.folders.pulling import Pull
from toolkiln.services.library.folders.pushing import Push
from toolkiln.services.library.history import History
from toolkiln.services.library.proof import Proof
from toolkiln.services.library.tools import Tools
from toolkiln.services.looks import Looks
from toolkiln.services.looks.aiming import Aiming
from toolkiln.services.preferences import Preferences


class Services:
    def __init__(self, backend: Backend, actor: Actor, job: Job | None = None) -> None:
        self.backend, self.actor, self.job = backend, actor, job or Job()
        self.activity = Activity(backend, actor, job)
        self.agents = Agents(backend, actor, job)
        self.aiming = Aiming(backend, actor, job)
        self.approvals = Approvals(backend, actor, job)
        self.audit = Audit(backend, actor, job)
        self.authoring = Authoring(backend, actor, job)
        self.calls = Calls(backend, actor, job)
        self.clearance = Clearance(backend, actor, job)
        self.connections = Connections(backend, actor, job)
        self.conversations = Conversations(backend, actor, job)
        self.credentials = Credentials(backend, actor, job)
        self.doctor = Doctor(backend, actor, job)
        self.examples = Examples(backend, actor, job)
        self.looks = Looks(backend, actor, job)
        self.memory = Memory(backend, actor, job)
        self.exports = Exports(backend, actor, job)
        self.history = History(backend, actor, job)
        self.once = Once(backend, actor, job)
        self.preferences = Preferences(backend, actor, job)
        self.proof = Proof(backend, actor, job)
        self.questions = Questions(backend, actor, job)
        self.recordings = Recordings(backend, actor, job)
        self.secrets = Secrets(backend, actor, job)
        self.servers = Servers(backend, actor, job)
        self.tokens = Tokens(backend, actor, job)
        self.toolbox = Toolbox(backend, actor, job)
        self.tools = Tools(backend, actor, job)

    def pull(self) -> Pull:
        return Pull(self.backend, self.actor, self.job)

    def check(self) -> Check:
        return Check(self.backend, self.actor, self.job)

    def push(self) -> Push:
        return Push(self.backend, self.actor, self.job)

    def trials(self) -> Trials:
        """A fresh batch, since each has its own time limit."""
        return Trials(self.backend, self.actor, self.job)

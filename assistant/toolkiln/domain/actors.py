"""Who is asking."""

from typing import Literal, get_args

from toolkiln.domain.base import Value
from toolkiln.domain.errors import Forbidden, ToolkilnError

Role = Literal["caller", "author", "admin"]
Approving = bool | Literal["admin"]
"""Who must agree to each call: nobody, whoever is asking, or an admin."""

_LONGEST_USER = 256


def checked_user(user: object) -> str:
    if not (isinstance(user, str) and user.strip() and user.isprintable() and len(user) <= _LONGEST_USER):
        raise ToolkilnError(
            f"{user!r:.60} cannot be an end user's id. Give it as text, of 1 to {_LONGEST_USER} printable characters."
        )
    return user


class Actor(Value):
    name: str
    role: Role
    is_local: bool = False
    """The person at this machine, as against the holder of a token."""
    may_name_users: bool = False
    user: str | None = None
    """The end user whom it acts for."""

    def acting_for(self, user: str | None) -> "Actor":
        """An end user never borrows an admin's rights, or they could approve their own call."""
        if user is None or user == self.user:
            return self
        if not (self.may_name_users or self.is_local):
            raise Forbidden(f"The token {self.name} may not name end users. An admin makes one with --for-users.")
        return Actor(name=self.name, role="author" if self.has("author") else "caller", user=checked_user(user))

    def owns(self, name: str, user: str | None) -> bool:
        return (self.name, self.user) == (name, user)

    def has(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)

    def require(self, role: Role, to: str) -> None:
        if not self.has(role):
            raise Forbidden(f"{self.name} has the {self.role} role, and only an {role} may {to}. Ask one.")

"""What an empty conversation says."""

from textual.content import Content

from toolkiln.tui.models import is_embedded
from toolkiln.tui.plain import plain

REQUESTS = (
    "A tool that converts Celsius to Fahrenheit; 100 gives 212",
    'A tool that makes a URL slug; "Hello, World!" gives "hello-world"',
    "A tool that adds VAT to a net amount; 100 at 19 percent gives 119",
)

_SMALL_MODEL = "A hosted or larger model drafts better than this one. F8 chooses one."


def to_toolkiln(model_name: str) -> Content:
    return Content.assemble(
        ("Describe a tool, and give an example.\n", "bold"),
        "toolkiln drafts it, screens it and tests it in a sandbox, then asks before it publishes. "
        "You can also paste a function or a curl command. Ctrl+Q quits.\n\n",
        "Press Tab to try one of these, or type / for commands:\n",
        *((f"\n  {request}", "$text-primary") for request in REQUESTS),
        (f"\n\n{_SMALL_MODEL}" if is_embedded(model_name) else "", "dim"),
    )


def to_agent(name: str) -> Content:
    return Content.assemble(
        plain(f"Ask {name} something that needs one of its tools.\n", "bold"),
        "Each call shows its arguments, result and time. Ctrl+T goes back to making tools.",
    )

"""What opens over a screen. A worker awaits each with `show`, so that a flow reads from top to bottom."""

from toolkiln.tui.dialogs.base import Dialog, Viewer
from toolkiln.tui.dialogs.form import Entry, Form, submit_key
from toolkiln.tui.dialogs.picker import Choice, Picker, matching
from toolkiln.tui.dialogs.question import Question

__all__ = ["Choice", "Dialog", "Entry", "Form", "Picker", "Question", "Viewer", "matching", "submit_key"]

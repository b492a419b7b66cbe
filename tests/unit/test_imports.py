import pytest

from toolkiln.languages.python import imports


@pytest.mark.parametrize(
    ("body", "added"),
    [
        ("re.sub('a', '', x)", ["import re"]),
        (
            "datetime.strptime(x, '%Y') + timedelta(1)",
            ["from datetime import timedelta", "from datetime import datetime"],
        ),
        ("datetime.date.fromisoformat(x)", ["import datetime"]),
        ("urllib.parse.quote(Counter(x))", ["import urllib.parse", "from collections import Counter"]),
        ("[round(date) for date in x] or unknown or subprocess.run(x)", []),
    ],
)
def test_forgotten_imports_are_added(body, added):
    lines = imports.completed(f'"""Notes."""\ndef f(x):\n    return {body}\n').split("\n")
    assert lines[1 : lines.index("def f(x):")] == ([*added, "", ""] if added else [])

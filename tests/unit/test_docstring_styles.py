import pytest

from toolkiln.languages.python import docstrings

SPHINX = """Cut a rope.

:param int length: How long,
    in metres.
:type length: int
:param tar: Whether to tar it.
:returns: The pieces.
:rtype: list
:raises ValueError: Too short."""
NUMPY = """Cut a rope.

Parameters
----------
length : int
    How long,
    in metres.
tar : bool, optional
    Whether to tar it.

Returns
-------
    The pieces.

Raises
------
    ValueError: Too short."""


@pytest.mark.parametrize("docstring", [SPHINX, NUMPY], ids=["sphinx", "numpy"])
def test_other_styles_say_the_same(docstring):
    parameters = {"length": "How long, in metres.", "tar": "Whether to tar it."}
    expected = docstrings.Docs("Cut a rope.", parameters, "The pieces.", "Raises:\n    ValueError: Too short.")
    assert docstrings.parse(docstring, parameters) == expected

import re

import click
import pytest

from tests.docs.pages import PAGES, ROOT, blocks, named, prose
from toolkiln.cli import main
from toolkiln.settings import Settings


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    for link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def unknown_words(script):
    """The commands and options that toolkiln does not have."""
    unquoted = re.sub(r"""\"[^"$]*"|'[^']*'""", "TEXT", script)
    for line in re.findall(r"(?:^|\$ |\$\(|-- |bin/)toolkiln ([^\n|;&]*)", unquoted, re.MULTILINE):
        command = main
        for word in line.partition(" #")[0].rstrip(')"').split():
            if word == "--":
                break
            if word.startswith("--"):
                if word.partition("=")[0] not in ["--help", *(name for one in command.params for name in one.opts)]:
                    yield word
            elif isinstance(command, click.Group) and not line.startswith("-"):
                if word not in command.commands:
                    yield word
                    break
                command = command.commands[word]


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_commands_and_options_exist(page):
    scripts = [block.text.replace("\\\n", " ") for block in blocks(page) if block.language in ("sh", "console")]
    scripts += re.findall(r"`(toolkiln [^`]*)`", prose(page).replace("toolkiln COMMAND", "toolkiln"))
    assert [word for script in scripts for word in unknown_words(script)] == []


@pytest.mark.docs
@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=named)
def test_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


def test_a_wrong_reference_is_noticed(tmp_path):
    (page := tmp_path / "page.md").write_text("# A `b`, c\n[1](#a-b-c) [2](#d) [3](gone.md) [4](page.md)")
    assert list(broken_links(page)) == ["#d", "gone.md"]
    assert list(unknown_words("toolkiln tools lst\ntoolkiln tools list --jsn --json")) == ["lst", "--jsn"]


def test_every_setting_is_listed():
    manual = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    listed = {name.removeprefix("TOOLKILN_").lower() for name in re.findall(r"`((?:TOOLKILN|OPENAI)_\w+)`", manual)}
    assert listed == set(Settings.model_fields)


def missing_names(shop, manual):
    for owner, names in re.findall(r"^\| `shop\.?(\w*)` \|(.*?)\|", manual, re.MULTILINE):
        holder = getattr(shop, owner) if owner else shop
        yield from (name for name in re.findall(r"\w+", names) if not hasattr(holder, name))


def test_every_python_name_in_the_manual_exists(shared_shop):
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert list(missing_names(shared_shop, manual)) == []
    assert list(missing_names(shared_shop, manual.replace("`rollback`", "`undo`"))) == ["undo"]

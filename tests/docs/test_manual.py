"""The manual's commands, configs and links work."""

import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from berth.cli.main import COMMANDS, main
from berth.inputs import read_config
from tests.support.live import BERTH

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ENDING_COMMANDS = ("replay", "explain", "whatif")


def blocks(page):
    return re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.M | re.S)


def commands():
    for page in PAGES:
        lines = [line for block in blocks(page) for line in block.replace("\\\n", "").splitlines()]
        for line in lines + re.findall(r"`(berth [^`]+)`", page.read_text()):
            if shown := re.search(
                rf"(?:^|[ /])berth ((?:{'|'.join(COMMANDS)})(?![^ ]).*?)(?:  |[|>&#]|$)", line
            ):
                yield tuple(shlex.split(shown[1]))


def needs_only_the_checkout(words):
    files = [word for word in words if word.startswith(("examples/", "tests/"))]
    # The example plugin has to be installed first, and has a test of its own.
    return words[0] in ENDING_COMMANDS and files and "examples/plugin" not in files[0]


SHOWN = sorted(set(commands()))


def test_every_command_is_shown_with_options_that_it_has():
    assert {words[0] for words in SHOWN} == set(COMMANDS)
    for name, *words in SHOWN:
        command = main.get_command(click.Context(main), name)
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, (name, words)


@pytest.mark.parametrize("words", [*filter(needs_only_the_checkout, SHOWN)], ids=" ".join)
def test_a_command_on_the_examples_runs(words, tmp_path):
    for folder in ("examples", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    done = subprocess.run([*BERTH, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


def test_every_config_loads(tmp_path):
    kinds = re.compile(r"^kind: (KubeSchedulerConfiguration|DeschedulerPolicy|BerthConfiguration)", re.M)
    configs = [block for page in PAGES for block in blocks(page) if kinds.search(block)]
    assert len(configs) >= 2
    for config in configs:
        (tmp_path / "config.yaml").write_text(config)
        read_config([str(tmp_path / "config.yaml")], pytest.fail)


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    targets = {
        page: {
            (page.parent / link).resolve() for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
        }
        for page in PAGES
    }
    assert not [target for linked in targets.values() for target in linked if not target.exists()]
    assert targets[PAGES[0]] >= set(PAGES[1:])

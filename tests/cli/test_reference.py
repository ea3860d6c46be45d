import re
from pathlib import Path

import pytest
from typer.main import get_command

from priory.cli import COMMANDS, application

PAGE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## (.+)\n((?:(?!^## ).*\n)*)", PAGE, re.MULTILINE))
SHARED = SECTIONS["Options for training"] + SECTIONS["Options for reading"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    documented = set(re.findall(r"--[a-z0-9-]+", SECTIONS[name] + SHARED))
    for parameter in get_command(application()).commands[name].params:
        options = {o for o in parameter.opts + parameter.secondary_opts if o.startswith("--")}
        assert options <= documented

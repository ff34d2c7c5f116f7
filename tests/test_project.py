"""The layers keep their order, and the manual's examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from domainsift.cli import app

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "defaults", "display"},
    {"workers"},
    {"corpus", "kernels"},
    {"models"},
    {"selection"},
    {"evaluation"},
    {"api"},
    {"cli"},
]


def test_imports_point_up_the_layers():
    for depth, layer in enumerate(LAYERS):
        for name in layer:
            files = [*ROOT.glob(f"domainsift/{name}/**/*.py"), *ROOT.glob(f"domainsift/{name}.py")]
            source = "".join(file.read_text(encoding="utf-8") for file in files)
            imported = set(re.findall(r"from domainsift(?:\.| import )([a-z]+)", source))
            assert files and imported <= {name}.union(*LAYERS[:depth]), name
            assert name != "corpus" or not re.search(r"(import|from) torch", source)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/adaptation.md",
        "docs/ranking.md",
        "docs/representations.md",
        "docs/library.md",
        "docs/command-line.md",
        "docs/index.md",
    ],
)
def test_the_examples_in_the_manual_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / page).read_text(encoding="utf-8")
    snippets = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    commands = re.findall(r"^domainsift (\w+ examples/.*)", text, re.MULTILINE)
    assert snippets or commands
    exec("\n".join(snippets), {})
    for command in commands:
        result = CliRunner().invoke(app, shlex.split(command))
        assert result.exit_code == 0, result.stderr

"""The examples of the manual and of the docstrings run, and the reference has every flag."""

import re

import pytest

from .support import CHECKOUT, ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SKETCHES = {"run.py", "snapshots.py"}  # their examples show no output, or would train for hours
MODULES = sorted(path for path in (ROOT / "baselines_ckpt").rglob("*.py") if path.name not in SKETCHES)
WITH_EXAMPLES = [path for path in PAGES + MODULES if re.search("```|>>> ", path.read_text(encoding="utf-8"))]
REFERENCE = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
SECTIONS = dict(section.split("\n", 1) for section in re.split(r"(?m)^## ", REFERENCE)[1:])


def run_examples(path, folder, check=True):
    """Each file gets a process, since examples adopt modules, configure formats and build graphs."""
    pytest.importorskip("sybil")
    variables = {"HOME": str(folder), "BASELINES_CHECKOUT": CHECKOUT or "", "LC_COLLATE": "C"}
    return python("-m", "tests.run_examples", path, master=bool(CHECKOUT), cwd=folder, check=check, **variables)


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_the_examples_run(path, tmp_path):
    last_line = run_examples(path, tmp_path).stdout.rstrip().rpartition("\n")[2]
    if last_line.startswith("skipped all"):
        pytest.skip(last_line)


@pytest.mark.parametrize(
    "block",
    [
        "console\n$ python -c 'print(1)'\n2",
        "console\n$ python -c 'exit(1)'",
        "pycon\n>>> 1\n2",
        "python\nassert 1 == 2",
        "sh\necho no reason is given",
    ],
)
def test_a_wrong_example_fails(block, tmp_path):
    (tmp_path / "page.md").write_text(f"```{block}\n```\n")
    assert re.search("SybilFailure|AssertionError", run_examples("page.md", tmp_path, check=False).stderr)


def spelt_alike(flags):
    return {flag.replace("_", "-") for flag in flags} - {"-h", "--help"}


def documented_flags(title):
    """Those in the first column of a section's table, and of the shared tables that it links to."""
    text = SECTIONS[title]
    text += "".join(body for name, body in SECTIONS.items() if f"(#{name.lower().replace(' ', '-')})" in text)
    first_column = " ".join(re.findall(r"(?m)^\|([^|]*)", text))
    return spelt_alike(re.findall(r"`(--?[\w-]+)", first_column))


def flags_of(parser):
    return spelt_alike(flag for action in parser._actions for flag in action.option_strings)


def test_every_flag_of_every_command_is_in_the_reference():
    from baselines_ckpt import cli

    parser = cli._parser(cli._COMMANDS)
    assert all(f"`{flag}`" in REFERENCE for flag in flags_of(parser))
    (commands,) = [action.choices for action in parser._actions if action.dest == "command"]
    assert {name: documented_flags(name) for name in commands} == {name: flags_of(commands[name]) for name in commands}


def test_every_flag_of_run_is_in_the_reference():
    from baselines_ckpt.shim.command_line.flags import extended_parser
    from baselines_ckpt.shim.pypi_driver.flags import common_arg_parser

    assert documented_flags("baselines_ckpt.run") == flags_of(extended_parser(common_arg_parser))

"""Run the examples of one page, or of one module's docstrings, in the current folder.

- `pycon` blocks, and >>> in docstrings, run as doctests.
- In a `console` block each command must succeed and print what follows it, where ... stands for anything.
- A `python` block runs or, if its first line is `# NAME.py`, becomes that file.
- An `sh` block does not run, and must say why: <!-- skip: next "REASON" -->.

An example that needs an optional library follows <!-- skip: next if(no_torch) -->, or another name in LIBRARIES.
"""

import ast
import doctest
import importlib
import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import SkipTest

import numpy as np
from sybil import Sybil
from sybil.document import PythonDocStringDocument
from sybil.evaluators.python import PythonEvaluator
from sybil.parsers.markdown import CodeBlockParser, SkipParser
from sybil.parsers.rest import DocTestParser

import baselines_ckpt

from .support import CHECKOUT, ROOT

LIBRARIES = {
    "no_onnxruntime": "onnxruntime",
    "no_ray": "ray",
    "no_sb3": "stable_baselines3",
    "no_tensorflow": "tensorflow",
    "no_torch": "torch",
}
MISSING = {name: importlib.util.find_spec(library) is None for name, library in LIBRARIES.items()}
MISSING["no_master"] = MISSING["no_tensorflow"] or not CHECKOUT
PROGRAMS = {"python": [sys.executable], "baselines-ckpt": [sys.executable, "-m", "baselines_ckpt"]}


def new_model():
    from baselines_ckpt import run

    return run.main(["--alg=ppo2", "--env=CartPole-v1", "--num_timesteps=0"])


def new_env():
    from baselines.common.vec_env.dummy_vec_env import DummyVecEnv

    return DummyVecEnv([lambda: baselines_ckpt.compat.gym.make("CartPole-v1")])


def quiet_ppo2():
    from baselines import logger
    from baselines.ppo2 import ppo2

    logger.configure("logs", format_strs=[])
    return ppo2


# The names that examples may use without defining them: what rules each out, and how it is made.
GIVEN = {
    "model": ("no_tensorflow", new_model),
    "env": ("no_tensorflow", new_env),
    "ppo2": ("no_master", quiet_ppo2),
    "config": ("no_ray", lambda: importlib.import_module("ray.rllib.algorithms.ppo").PPOConfig()),
}


def copy_saves():
    shutil.copy(ROOT / "tests" / "data" / "export" / "cartpole.joblib", ".")
    with zipfile.ZipFile(ROOT / "tests" / "data" / "rllib" / "ray2.61.0_new.zip") as archive:
        archive.extractall("unpacked")
    shutil.move("unpacked/checkpoint", "rllib_checkpoint")


def run_commands(example):
    for session in re.split(r"(?m)^\$ ", example.parsed.replace("\\\n", ""))[1:]:
        command, _, expected = session.partition("\n")
        program, *arguments = shlex.split(command)
        words = PROGRAMS.get(program, [program]) + arguments
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        if done.returncode != 0 or not doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS):
            return f"{command}\nexited with {done.returncode} and printed:\n{done.stdout}"
    return None


def run_or_write_python(example):
    file = re.match(r"# (\w+\.py)\n", example.parsed)
    if file:
        Path(file[1]).write_text(example.parsed, encoding="utf-8")
    else:
        PythonEvaluator()(example)


def run_doctest(example):
    test = doctest.DocTestParser().get_doctest(example.parsed, {}, "example", example.path, example.line)
    test.globs = example.namespace  # not a copy, so that later examples see its names
    report = []
    doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=report.append, clear_globs=False)
    return "".join(report)


def ask_for_a_reason(example):
    return "make this a console block, or say why it cannot run"


def undefined_names(examples):
    sources = [each.parsed.source for each in examples if isinstance(each.parsed, doctest.Example)]
    sources += [each.parsed for each in examples if each.region.evaluator is run_or_write_python]
    for block in (each.parsed for each in examples if each.region.evaluator is run_doctest):
        sources += [each.source for each in doctest.DocTestParser().get_examples(block)]
    names = [node for source in sources for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)]
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return {name.id for name in names} - assigned


def parse(path):
    if path.suffix == ".py":
        document = Sybil([DocTestParser(doctest.ELLIPSIS)], document_types={".py": PythonDocStringDocument}).parse(path)
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        document.namespace.update(vars(importlib.import_module(module)))
        return document
    parsers = [
        SkipParser(),
        CodeBlockParser("pycon", run_doctest),
        CodeBlockParser("console", run_commands),
        CodeBlockParser("python", run_or_write_python),
        CodeBlockParser("sh", ask_for_a_reason),
    ]
    return Sybil(parsers).parse(path)


def main(path):
    copy_saves()
    document = parse(path)
    examples = list(document.examples())
    document.namespace.update(MISSING, baselines_ckpt=baselines_ckpt, np=np)
    for name in sorted(undefined_names(examples) & set(GIVEN)):
        obstacle, make = GIVEN[name]
        if MISSING[obstacle]:
            print(f"skipped all, for the lack of `{name}`: {obstacle}")
            return
        document.namespace[name] = make()
    for example in examples:
        try:
            example.evaluate()
        except SkipTest as reason:
            print(f"skipped line {example.line}: {reason}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

"""Every flag may be typed with hyphens or with underscores."""

import argparse

import pytest

from baselines_ckpt import cli
from baselines_ckpt.compat.flags import accept_both_spellings
from baselines_ckpt.shim.command_line import flags
from baselines_ckpt.shim.pypi_driver.flags import common_arg_parser


def parse(*words):
    return cli._parser([words[0]]).parse_args(words)


@pytest.mark.parametrize("flag", ["--max-steps", "--max_steps", "--max", "--max_st", "--max-st"])
def test_a_commands_flag_and_its_abbreviations(flag):
    assert parse("evaluate", "a", flag, "5").max_steps == parse("evaluate", "a", f"{flag}=5").max_steps == 5


def test_values_stay_as_typed():
    parsed = parse("evaluate", "--obs_shape=--a_b-c", "--env", "my_lab:A-v0", "--", "--max_steps")
    assert (parsed.obs_shape, parsed.env, parsed.saves) == ("--a_b-c", "my_lab:A-v0", ["--max_steps"])


@pytest.mark.parametrize("start", [["train.py"], ["-m", "lab.train"]])
def test_a_scripts_own_arguments_stay_as_typed(start):
    own = ["--save-path", "theirs", "--keep-last=2", "--", "--save-every"]
    parsed = parse("exec", "--save-path", "ours", *start, *own)
    assert (parsed.save_path, parsed.keep_last, parsed.program) == ("ours", None, [start[-1], *own])


def test_baselines_flags_and_the_keywords_of_learn():
    words = ["--num-timesteps=5", "--save-every", "2", "--value-network=a-b", "--ent-coef", "-0.1"]
    parsed, keywords = flags.extended_parser(common_arg_parser).parse_known_args(words)
    assert (parsed.num_timesteps, parsed.save_every) == (5, 2)
    assert keywords == ["--value_network=a-b", "--ent_coef", "-0.1"]


def test_a_parser_that_has_both_spellings_keeps_them_apart():
    parser = argparse.ArgumentParser()
    parser.add_argument("--a-b", dest="hyphen")
    parser.add_argument("--a_b", dest="underscore")
    accept_both_spellings(parser)
    assert vars(parser.parse_args(["--a-b=1", "--a_b=2"])) == {"hyphen": "1", "underscore": "2"}

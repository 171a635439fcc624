import pytest

from baselines_ckpt.training.rules import Ending, Fate, Found, fate_of, save_to_resume, start_time


def last(step, started=1, **fields):
    return Found("last", step, f"run{started}", started, **fields)


def snapshot(step, started=1, **fields):
    return Found(f"snapshot{step}", step, f"run{started}", started, is_snapshot=True, **fields)


@pytest.mark.parametrize(
    "saves, chosen",
    [
        ([], None),
        ([last(10), snapshot(20)], "snapshot20"),
        ([last(30), snapshot(20)], "last"),
        ([snapshot(20), last(20)], "last"),
        ([last(10, started=2), snapshot(900)], "last"),
        ([last(900), snapshot(10, started=2)], "snapshot10"),
        ([Found("first release", 900), snapshot(10)], "snapshot10"),
        ([Found("first release", 900), Found("its snapshot", 800, is_snapshot=True)], "first release"),
        ([last(30, flaw="damaged"), snapshot(20, flaw="NaN"), snapshot(10)], "snapshot10"),
        ([last(30, flaw="damaged")], None),
        ([last(0, started=2, trained=False), snapshot(10)], "snapshot10"),
        ([Found("stock")], None),
    ],
)
def test_which_save_is_resumed(saves, chosen):
    found = save_to_resume(saves)
    assert (found and found.path) == chosen


STOPPED = Ending("run2", 50, advanced=True, complete=False)
COMPLETE = STOPPED._replace(complete=True)
UNTRAINED = Ending("run2", 0, advanced=False, complete=True)


@pytest.mark.parametrize(
    "existing, ending, fate",
    [
        (last(900), COMPLETE, Fate.REPLACE),
        (Found("last"), COMPLETE, Fate.REPLACE),
        (last(900), STOPPED, Fate.SET_ASIDE),
        (Found("last"), STOPPED, Fate.SET_ASIDE),
        (Found("last", 10), STOPPED, Fate.SET_ASIDE),
        (last(900), STOPPED._replace(origin="last", loaded=True), Fate.REPLACE),
        (last(900), STOPPED._replace(origin="other", loaded=True), Fate.SET_ASIDE),
        (last(40, started=2), STOPPED, Fate.REPLACE),
        (last(60, started=2), COMPLETE, Fate.SET_ASIDE),
        (last(900), UNTRAINED, Fate.LEAVE),
        (Found("last", flaw="damaged"), UNTRAINED, Fate.LEAVE),
        (last(900), UNTRAINED._replace(loaded=True), Fate.SET_ASIDE),
        (last(0, trained=False), UNTRAINED, Fate.REPLACE),
        (Found("last", flaw="later release"), COMPLETE, Fate.SET_ASIDE),
    ],
)
def test_what_becomes_of_the_save_in_the_way(existing, ending, fate):
    assert fate_of(existing, ending) is fate


def test_a_new_experiment_is_the_newest_whatever_the_clock_says():
    assert (start_time([], 5), start_time([last(1, started=2)], 5), start_time([last(1, started=9)], 5)) == (5, 5, 10)

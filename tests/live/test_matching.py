import sys

import numpy as np
import pytest

from baselines_ckpt import Checkpoint, CheckpointError
from baselines_ckpt.live.matching import Slot, plan, renamed
from baselines_ckpt.network.roles import role

from ..support import assert_same


def arrays(shapes):
    random = np.random.RandomState(0)
    return {name: random.normal(size=shape).astype("float32") for name, shape in shapes.items()}


def slots(shapes):
    return {name: Slot(shape, np.dtype("float32"), "Adam" not in name) for name, shape in shapes.items()}


POLICY = {"net/fc/w": (4, 8), "net/fc/b": (8,), "net/pi/w": (8, 2)}
WHOLE = {**POLICY, "net/fc/w/Adam": (4, 8)}


def test_an_exact_save_loads_without_a_word():
    saved = arrays(WHOLE)
    values, report, warnings = plan(Checkpoint(saved), slots(WHOLE))
    assert_same(values, saved)
    assert (report, warnings) == ((tuple(WHOLE), (), ()), [])


def test_a_mismatch_lists_every_fault_and_the_remedies():
    saved = Checkpoint(arrays({"net/fc/w": (5, 8), "net/fc/bias": (8,), "net/pi/w": (8, 2)}))
    with pytest.raises(CheckpointError) as raised:
        plan(saved, slots(WHOLE))
    message = str(raised.value)
    assert "'net/fc/b' float32[8] (nearest: 'net/fc/bias')" in message
    assert "'net/fc/w' is float32[5, 8], the model has float32[4, 8]" in message
    assert "unused by the model:\n    'net/fc/bias'" in message
    assert "rename=" in message and "only=" in message


def test_the_suggested_rename_fixes_the_load():
    saved = Checkpoint(arrays({"net/dense/w": (4, 8), "net/dense/b": (8,), "net/pi/w": (8, 2)}))
    with pytest.raises(CheckpointError, match=r"rename=\{'net/dense': 'net/fc'\}"):
        plan(saved, slots(POLICY))
    assert_same(plan(saved, slots(POLICY), {"net/dense": "net/fc"}).values, arrays(POLICY))


def test_another_dtype_is_refused_but_another_byte_order_is_not():
    saved = arrays(POLICY)
    with pytest.raises(CheckpointError, match=r"is float64\[8\]"):
        plan(Checkpoint({**saved, "net/fc/b": np.zeros(8)}), slots(POLICY))
    assert_same(plan(Checkpoint({k: v.astype(">f4") for k, v in saved.items()}), slots(POLICY)).values, saved)


def test_axes_of_size_one_may_differ_but_no_others():
    assert plan(Checkpoint(arrays({"b": (32,)})), slots({"b": (1, 32, 1, 1)})).values["b"].shape == (1, 32, 1, 1)
    with pytest.raises(CheckpointError, match="wrong shape"):
        plan(Checkpoint(arrays({"w": (2, 4)})), slots({"w": (4, 2)}))


@pytest.mark.parametrize(
    "saved, wanted, warning",
    [
        (POLICY, WHOLE, "no optimizer state for 'net/fc/w/Adam'"),
        ({**POLICY, "net/fc2/w": (8, 8)}, POLICY, "no place for the saved weights 'net/fc2/w'"),
        ({**POLICY, "ob_rms/mean": (4,)}, POLICY, "the save is normalised"),
        (POLICY, {**POLICY, "ob_rms/mean": (4,)}, "has no statistics"),
    ],
)
def test_what_is_left_over_is_reported(saved, wanted, warning):
    _, report, warnings = plan(Checkpoint(arrays(saved)), slots(wanted))
    assert len(warnings) == 1 and warning in warnings[0]
    assert set(report.skipped) == set(wanted) - set(saved)
    assert set(report.unused) == set(saved) - set(wanted)


def test_a_policy_crosses_scopes_when_only_one_fits():
    def under(scope):
        return {name.replace("net", scope): shape for name, shape in POLICY.items()}

    values, _, warnings = plan(Checkpoint(arrays(POLICY)), slots(under("left/copy")))
    assert_same(values, arrays(under("left/copy")))
    assert "'net' into the model's scope 'left/copy'" in warnings[0]
    with pytest.raises(CheckpointError, match="rename="):
        plan(Checkpoint(arrays({**under("one"), **under("two")})), slots(POLICY))


def test_a_subset_ignores_the_rest():
    saved = Checkpoint(arrays({**POLICY, "net/pi/w": (8, 6)}))
    _, report, warnings = plan(saved, slots(POLICY), only="net/fc/")
    assert (report, warnings) == ((("net/fc/w", "net/fc/b"), ("net/pi/w",), ("net/pi/w",)), [])
    with pytest.raises(CheckpointError, match="no such name or scope"):
        plan(saved, slots(POLICY), only=["net/f"])


@pytest.mark.parametrize("shapes", [POLICY, WHOLE])
def test_unnamed_lists_go_by_position(shapes):
    assert_same(plan(Checkpoint.unnamed(arrays(shapes).values()), slots(WHOLE)).values, arrays(shapes))


def test_an_unnamed_list_of_another_length_is_refused():
    with pytest.raises(CheckpointError, match=r"2 unnamed arrays.*4 variables, 3 of them trainable"):
        plan(Checkpoint.unnamed([1, 2]), slots(WHOLE))


def test_a_missing_target_network_starts_from_the_loaded_policy():
    saved = arrays({"actor/w": (2, 2)})
    values = plan(Checkpoint(saved), slots({"actor/w": (2, 2), "target_actor/w": (2, 2)})).values
    assert_same(values, {"actor/w": saved["actor/w"], "target_actor/w": saved["actor/w"]})


@pytest.mark.parametrize(
    "rename, names",
    [
        ({"a": "x"}, ["x/w", "ab/w", "x.0"]),
        ({"a": "x", "a/w:0": "y"}, ["y", "ab/w", "x.0"]),
        ({"a": "ab", "ab": "a"}, ["ab/w", "a/w", "ab.0"]),
        ({"": "top"}, ["top/a/w", "top/ab/w", "top/a.0"]),
        ({"ab/": ""}, ["a/w", "w", "a.0"]),
    ],
)
def test_renaming(rename, names):
    assert list(renamed(Checkpoint({"a/w": 1, "ab/w": 2, "a.0": 3}), rename)) == names


@pytest.mark.parametrize("rename, cause", [({"nope": "x"}, "no saved name"), ({"a": "b"}, "two arrays")])
def test_a_rename_that_misses_or_collides_is_refused(rename, cause):
    with pytest.raises(CheckpointError, match=cause):
        renamed(Checkpoint({"a/w": 1, "b/w": 2}), rename)


def layers(scope, count):
    """Every layer ends in the same two names, so any layer's scope might be a move of any other's."""
    shapes = {}
    for number in range(count):
        shapes[f"{scope}/layer{number:04d}/w"] = (1,)
        shapes[f"{scope}/layer{number:04d}/b"] = (1,)
    return shapes


def load_exactly(count):
    assert not plan(Checkpoint(arrays(layers("net", count))), slots(layers("net", count))).warnings


def load_from_another_scope(count):
    (warning,) = plan(Checkpoint(arrays(layers("old", count))), slots(layers("net", count))).warnings
    assert "'old' into the model's scope 'net'" in warning


def load_with_a_rename_for_every_name(count):
    rename = dict(zip(layers("old", count), layers("net", count)))
    assert not plan(Checkpoint(arrays(layers("old", count))), slots(layers("net", count)), rename).warnings


def load_only_every_name(count):
    shapes = layers("net", count)
    assert len(plan(Checkpoint(arrays(shapes)), slots(shapes), only=list(shapes)).values) == len(shapes)


def load_by_position(count):
    shapes = layers("net", count)
    assert not plan(Checkpoint.unnamed(arrays(shapes).values()), slots(shapes)).warnings


def explain_a_mismatch(count):
    with pytest.raises(CheckpointError, match=r"(?s)nearest: 'old/layer0000/w'.*rename=\{'old': 'net'\}"):
        plan(Checkpoint(arrays(layers("old", count - 1))), slots(layers("net", count)))


def lines_run(function, *arguments):
    """How many lines of Python a call runs, which unlike its time is the same on every machine."""
    lines = 0

    def count(frame, event, argument):
        nonlocal lines
        lines += event == "line"
        return count

    role.cache_clear()  # or the count would depend on the names that earlier tests used
    previous = sys.gettrace()
    sys.settrace(count)
    try:
        function(*arguments)
    finally:
        sys.settrace(previous)
    return lines


@pytest.mark.parametrize(
    "load",
    [
        load_exactly,
        load_from_another_scope,
        load_with_a_rename_for_every_name,
        load_only_every_name,
        load_by_position,
        explain_a_mismatch,
    ],
)
def test_the_work_grows_in_step_with_the_number_of_tensors(load):
    # Eight times the tensors would be 64 times the work if each were compared with every other.
    assert lines_run(load, 400) < 10 * lines_run(load, 50)


def test_the_nearest_name_is_found_among_thousands_that_are_alike():
    saved = {**layers("net", 1000), "net/layer0123/bias": (1,)}
    del saved["net/layer0123/b"]
    with pytest.raises(CheckpointError, match="nearest: 'net/layer0123/bias'"):
        plan(Checkpoint(arrays(saved)), slots(layers("net", 1000)))
    with pytest.raises(CheckpointError, match="nearest: 'net/layer0321/w'"):
        plan(Checkpoint(arrays(saved)), slots(saved), only="nte/layer0321/w")

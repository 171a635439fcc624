import collections
import gzip
import io
import os
import pickle
import struct
import sys
import zlib

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from baselines_ckpt import CheckpointError
from baselines_ckpt.formats.pickles import unpickle
from baselines_ckpt.formats.pickles.inert import Inert, is_refused_array
from baselines_ckpt.formats.pickles.unpickle import loads

from ..support import assert_same, python

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)

WEIGHTS = {
    "matrix": np.arange(600, dtype=np.float32).reshape(20, 30),
    "fortran": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    "permuted": np.arange(24, dtype=np.int16).reshape(2, 3, 4).transpose(1, 0, 2),
    "strided": np.arange(10, dtype=np.uint8)[::2],
    "empty": np.zeros((0, 3), np.float16),
    "0-d": np.array(True),
    "scalar": np.float32(0.9),
}


def dumped(value, **options):
    stream = io.BytesIO()
    joblib.dump(value, stream, **options)
    return stream.getvalue()


WRITERS = [lambda value, p=p: pickle.dumps(value, p) for p in PROTOCOLS] + [dumped]


class Reduces:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


class Agent:
    def __init__(self):
        self.gamma, self.me = 0.99, self


@pytest.mark.parametrize("write", WRITERS)
def test_arrays_come_back_exactly(write):
    data = write(collections.OrderedDict(WEIGHTS))
    assert unpickle.is_pickle(data[:64]) and unpickle.is_pickle(write(WEIGHTS)[:64])
    found = loads(data + b"bytes after the end")
    assert list(found) == list(WEIGHTS)
    assert_same(found, WEIGHTS)


@seeded
@given(
    arrays.arrays(
        st.one_of(
            arrays.integer_dtypes(),
            arrays.unsigned_integer_dtypes(),
            arrays.floating_dtypes(),
            arrays.complex_number_dtypes(),
        ),
        arrays.array_shapes(min_dims=0, min_side=0),
    ),
    st.sampled_from(WRITERS),
)
def test_every_numeric_dtype_comes_back_in_native_byte_order(array, write):
    native = array.astype(array.dtype.newbyteorder("="))
    assert_same(loads(write({"a": array, "again": array})), {"a": native, "again": native})


@seeded
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary(),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
        max_leaves=10,
    ),
    st.sampled_from(PROTOCOLS),
)
def test_plain_values_come_back_as_pickle_gives_them(value, protocol):
    assert repr(loads(pickle.dumps(value, protocol))) == repr(value)


@pytest.mark.parametrize("compressor", ["zlib", "gzip", "bz2", "xz", "lzma", "lz4"])
def test_every_compressor_of_joblib(compressor):
    if compressor == "lz4":
        pytest.importorskip("lz4")
    data = dumped(WEIGHTS, compress=(compressor, 3))
    assert unpickle.is_pickle(data[:64])
    assert_same(loads(data), WEIGHTS)
    with pytest.raises(CheckpointError, match="cut short"):
        loads(data[:-30])


@pytest.mark.parametrize("write", [dumped, lambda value: pickle.dumps(value, 3), lambda value: pickle.dumps(value, -1)])
def test_arrays_are_views_of_the_input(write):
    data = bytearray(write(WEIGHTS))
    matrix = loads(data)["matrix"]
    assert np.shares_memory(matrix, np.frombuffer(data, np.uint8)) and matrix.flags.writeable


@pytest.mark.parametrize(
    "content",
    [b"S'\\x00\\x00\\x80?\\x00\\x00\\x00\\xc0'\n", b"U\x08\x00\x00\x80?\x00\x00\x00\xc0"],
    ids=["text", "binary"],
)
def test_python_2_spells_names_and_data_as_str(content):
    data = (
        b"(dp0\nS'w'\ncnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR(I1\n(L2L\nt"
        b"cnumpy\ndtype\n(S'f4'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\n" + content + b"tbs."
    )
    assert_same(loads(data), pickle.loads(data, encoding="latin-1"))
    assert loads(data)["w"].tolist() == [1, -2]


def zfile(data):
    return b"ZF" + hex(len(data)).encode().ljust(19) + zlib.compress(data)


def early_joblib(wrapper, **state):
    """A list of one array, as joblib before 0.10 described it."""
    state = pickle.dumps(state, 2)[2:-1]
    return b"\x80\x02]cjoblib.numpy_pickle\n" + wrapper + b"\n)\x81" + state + b"ba."


def test_early_joblib_files_are_found_by_the_pickles_own_name(tmp_path):
    path, fortran = str(tmp_path / "model"), WEIGHTS["fortran"]
    np.save(tmp_path / "secret.npy", np.ones(3))
    plain = early_joblib(b"NDArrayWrapper", filename=str(tmp_path / "secret.npy"))
    with pytest.raises(CheckpointError, match=r"model_01\.npy cannot be read"):
        loads(plain, path)
    np.save(path + "_01.npy", fortran)
    assert loads(plain, path)[0].tolist() == fortran.tolist()

    (tmp_path / "model_01.npy.z").write_bytes(zfile(fortran.tobytes("F")))
    zipped = early_joblib(b"ZNDArrayWrapper", filename="secret.npy", state=fortran.__reduce__()[2][:-1])
    assert loads(zfile(zipped), path)[0].tolist() == fortran.tolist()


@pytest.mark.parametrize("write", WRITERS)
def test_other_objects_keep_their_parts(write):
    agent, counts, call = loads(write([Agent(), collections.defaultdict(int, a=1), Reduces(divmod, (7, 2))]))
    assert (agent.module, agent.name, agent.state["gamma"]) == (__name__, "Agent", 0.99)
    assert agent.state["me"] is agent
    assert (counts.name, counts.items) == ("defaultdict", {"a": 1})
    assert (call.name, call.args) == ("divmod", (7, 2))


@pytest.mark.parametrize("write", WRITERS)
def test_no_code_runs_and_arrays_of_other_things_stay_inert(write, tmp_path):
    trap = Reduces(os.mkdir, (str(tmp_path / "ran"),))
    hiding_places = [
        np.array([trap], object),
        np.array([(1, trap)], [("n", "f4"), ("o", "O")]),
        np.zeros(2, [("outer", [("inner", "O", (2,))])]),
        np.array(["text"]),
        np.zeros(2, "f4,i2"),
        np.zeros(2, "M8[s]"),
        Reduces(np.ndarray, ((1,), "O", b"AAAAAAAA")),
    ]
    found = loads(write([trap, *hiding_places, WEIGHTS]))
    assert isinstance(found[0], Inert) and not list(tmp_path.iterdir())
    assert all(map(is_refused_array, found[1:-1]))
    assert_same(found[-1], WEIGHTS)


def test_nothing_is_imported():
    assert loads(b"cthis\ns\n.").module == "this"
    assert "this" not in sys.modules


@pytest.mark.parametrize("write", [dumped, pickle.dumps])
def test_a_file_cut_anywhere_is_refused(write):
    data = write({"w": np.ones(3), "b": np.float32(1)})
    for length in range(len(data)):
        with pytest.raises(CheckpointError, match="cut short"):
            loads(data[:length])


@pytest.mark.parametrize(
    "arguments",
    [((1 << 40,), "f4"), ((1 << 40,), "f4", b"1234"), ((-1,), "u1", b"1"), ((1,), "u1", b"1", 0, (1 << 30,))],
)
def test_sizes_are_checked_against_the_data(arguments):
    with pytest.raises(CheckpointError, match="damaged"):
        loads(pickle.dumps(Reduces(np.ndarray, arguments)))


def test_keys_that_take_for_ever_to_hash_are_not_hashed():
    doubled = b"".join(b"q\x00h\x00\x86" for _ in range(200))
    (key,) = loads(b"\x80\x02})" + doubled + b"Ns.")
    assert key.name == "tuple"


CAPPED = """
import resource, sys
from baselines_ckpt import CheckpointError
from baselines_ckpt.formats.pickles.unpickle import loads
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        loads(open(path, "rb").read())
    except CheckpointError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps a child's memory as Linux does")
def test_input_past_the_limits_is_refused_under_a_memory_and_time_cap(tmp_path):
    deflate = zlib.compressobj()
    start, block = (deflate.compress(bytes(1 << 24)) + deflate.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    cases = [
        (start + block * 512, "more than 256 MiB"),  # 8 GiB of zeros
        (pickle.dumps([np.zeros(1 << 17)] * 10_000), "more than 256 MiB"),  # one array, 10 GB when written out
        (b"\x80\x04\x8e" + struct.pack("<Q", 1 << 40), "cut short"),
        (b"\x80\x02" + b"(" * 10**6, "1000 deep"),
        (b"\x80\x02)" + b"\x85" * 10**6, "1000 deep"),
        (b"\x80\x02" + b"]" * 10**5 + b"a" * 10**5, "1000 deep"),
        (gzip.compress(b"\x80\x02" + b"N" * 10**7), "4,000,000 parts"),
        (gzip.compress(gzip.compress(pickle.dumps(1))), "damaged"),
    ]
    for number, (data, _) in enumerate(cases):
        (tmp_path / str(number)).write_bytes(data)
    done = python("-c", CAPPED, *range(len(cases)), cwd=tmp_path, OPENBLAS_NUM_THREADS="1")
    messages = done.stdout.splitlines()
    assert len(messages) == len(cases)
    for message, (_, expected) in zip(messages, cases):
        assert expected in message

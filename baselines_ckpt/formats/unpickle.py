"""The one unpickler, for plain pickles and joblib files alike. It imports and calls nothing that a file names.

Python's own unpicklers cannot be made to do this job: they hand a file's state to real objects, allocate what a
length field asks for, copy every array, and on Python 3.7 lack protocol 5. What ``loads`` returns is made of:

- None, bool, int, float, str, tuple, list and dict (an OrderedDict becomes a dict; Python 2's str is read as Latin-1);
- byte strings, which are ``bytes`` or, when long, a ``memoryview`` of the input: test with ``isinstance(x, BYTES)``;
- numeric NumPy arrays, scalars and dtypes. Arrays are views of the input, and writable if it is;
- an ``Inert`` for all else, arrays of objects, strings or records included (these are named ``numpy.ndarray``).

The result can hold cycles and shared parts, so look into it by known keys. Never recurse through it, print it or hand
one of its lists to NumPy.
"""

from __future__ import annotations

import codecs
import io
import pickle
import re
import struct
from typing import Any, Callable, Sequence

import numpy as np

from ..errors import CheckpointError
from .buffers import PARSE_ERRORS
from .decompress import check_size, decompressed, is_compressed

MAX_NESTING = 1000  # Python's pickler gives up at about half of this
MAX_OPCODES = 4_000_000  # an array takes about 30

BYTES = (bytes, memoryview)
_LONG_STRING = 1024


class Inert:
    """Stands in for a class, a function or the result of calling one, and records what the pickle did to it.

    Attributes:
        module, name: of the global, or of the global that was called.
        args, kwargs: of the call; ``args`` is None for the global itself.
        callee: the stand-in that was called.
        state: what ``__setstate__`` would have been given; for most objects, a dict of attributes.
        items, elements: what was put into it as into a dict, and as into a list or set.
    """

    __slots__ = ("args", "callee", "elements", "items", "kwargs", "module", "name", "state")

    def __init__(self, module: str, name: str, args: tuple[Any, ...] | None = None, callee: Inert | None = None):
        self.module, self.name, self.args, self.callee = module, name, args, callee
        self.state: Any = None
        self.kwargs: dict[Any, Any] = {}
        self.items: dict[Any, Any] = {}
        self.elements: list[Any] = []

    def __repr__(self) -> str:
        return f"<inert {self.module[:80]}.{self.name[:80]}>"


def is_pickle(head: bytes | memoryview) -> bool:
    """Whether a file that starts with these bytes (64 are enough) is one for ``loads``."""
    return is_compressed(head) or starts_a_pickle(head)


def starts_a_pickle(data: bytes | memoryview) -> bool:
    return _PICKLE_START.match(data[:256]) is not None


def is_refused_array(value: Any) -> bool:
    """Whether this stands in for an array of something other than numbers."""
    return isinstance(value, Inert) and (value.module, value.name) == ("numpy", "ndarray") and value.args is not None


def loads(data: Any, path: str | None = None) -> Any:
    """The object in a whole pickle or joblib file, compressed or not. Bytes after the pickle's end are ignored.

    ``path`` is needed only to find the ``.npy`` files that joblib wrote beside its pickle before 0.10.
    Raises CheckpointError, with a message that calls the file "it" and leaves naming it to the caller.
    """
    stored = memoryview(data).cast("B")
    return loads_unpacked(decompressed(stored, len(stored)), len(stored), path)


def loads_unpacked(data: memoryview, stored_size: int, path: str | None) -> Any:
    try:
        return _Machine(data, stored_size, path).run()
    except (struct.error, EOFError) as error:
        raise CheckpointError("its pickle is cut short; use another copy") from error
    except PARSE_ERRORS as error:
        raise CheckpointError(f"its pickle is damaged ({str(error)[:80]!a}); use another copy") from error


def loads_npy(content: bytes | memoryview) -> Any:
    """The array in a ``.npy`` file. ``numpy.load`` would allocate whatever the header asks for."""
    header = io.BytesIO(content[: 1 << 12])
    try:
        np.lib.format.read_magic(header)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(header)
        return _array(memoryview(content)[header.tell() :], dtype.str, shape, "F" if fortran else "C")
    except Exception as error:  # NumPy parses the header as Python source, which can fail in many ways
        raise CheckpointError(f"one of its arrays is damaged ({str(error)[:80]!a}); use another copy") from error


_PICKLE_START = re.compile(rb"\x80[\x02-\x05]|\(*(?:\([dl]p\d+\n|[\]}]q[\x00\x01]|c[\w.]+\n[\w.]+\n[pq])")
_NUMERIC = re.compile(r"[<>|=]?(b1|[iufc]\d\d?)|bool|(u?int|float|complex)\d{1,3}")
_NEWLINE = re.compile(b"\n")
_FLAT_KEYS = (str, bytes, float, bool, type(None), Inert)
_CONTAINERS = frozenset([tuple, list, dict, Inert])
# Helpers move between modules from release to release, and scikit-learn once carried its own joblib.
_HOMES = re.compile(
    r"(?P<numpy>numpy(\._?core\.(multiarray|_multiarray_umath|numeric))?)"
    r"|(?P<joblib>(sklearn\.externals\.)?joblib\.numpy_pickle(_compat)?)"
    r"|(?P<python>builtins|__builtin__|_codecs|collections|copyreg|copy_reg)"
)


def _dtype(value: Any) -> np.dtype | None:
    """The numeric dtype that this is or spells, if any."""
    if isinstance(value, str) and _NUMERIC.fullmatch(value):
        return np.dtype(value)
    return value if isinstance(value, np.dtype) else None


def _count(shape: Any) -> int:
    if type(shape) not in (tuple, list) or len(shape) > 32:
        raise ValueError("an array has no valid shape")
    count = 1
    for length in shape:
        if not isinstance(length, (int, np.integer)) or not 0 <= length < 1 << 62:
            raise ValueError("an array has no valid shape")
        count *= int(length)
    return count


def _array(data: Any, dtype: Any, shape: Any, order: Any = "C", axes: Any = None) -> Any:
    """Takes the arguments of NumPy's ``_frombuffer``."""
    numeric = _dtype(dtype)
    if numeric is None:
        return Inert("numpy", "ndarray", (shape, dtype))
    if data is None or len(data) != _count(shape) * numeric.itemsize:
        raise ValueError("an array's data does not fit its shape")
    own = bytearray(data) if len(data) < _LONG_STRING else data  # a short string is a read-only copy
    array = np.ndarray(shape, numeric, own, order="F" if order == "F" else "C")
    if axes is not None:
        _count(axes)
        array = array.transpose(axes)
    return array if numeric.isnative else array.astype(numeric.newbyteorder("="))


def _string(data: memoryview | bytes) -> memoryview | bytes:
    return bytes(data) if len(data) < _LONG_STRING else memoryview(data)


def _python2_string(data: memoryview | bytes) -> str | memoryview:
    return str(data, "latin-1") if len(data) < _LONG_STRING else memoryview(data)


def _text(data: memoryview) -> str:
    return str(data, "utf-8", "surrogatepass")


def _signed(data: memoryview) -> int:
    return int.from_bytes(data, "little", signed=True)


def _key(key: Any) -> Any:
    """Hashing a crafted tuple or a huge number can take for ever, so such a key is wrapped."""
    if type(key) in _FLAT_KEYS or (isinstance(key, (int, np.integer)) and -(1 << 60) < key < 1 << 60):
        return key
    return Inert("builtins", type(key).__name__, (key,))


class _Machine:
    """Runs the opcodes that ``pickletools`` documents."""

    def __init__(self, data: memoryview, stored_size: int, path: str | None) -> None:
        self.data, self.stored_size, self.path = data, stored_size, path
        self.position = self.spent = self.companions = 0
        self.opcodes = iter(range(MAX_OPCODES))
        self.stack: list[Any] = []
        self.marks: list[list[Any]] = []
        self.memo: dict[int, Any] = {}
        # Both are keyed by id(), and hold on to the object so that the id stays its own.
        self.depths: dict[int, tuple[int, Any]] = {}
        self.rebuilt: dict[int, tuple[Any, Inert]] = {}

    def run(self) -> Any:
        data, last, memo = self.data, len(self.data) - 1, self.memo
        for _ in self.opcodes:
            position = self.position
            opcode = data[position] if position <= last else -1
            self.position += 1
            if opcode == _MEMOIZE:  # this and the next are half of a joblib file's opcodes
                memo[len(memo)] = self.stack[-1]
            elif opcode == _BINGET and position < last:
                self.position += 1
                self.get(data[position + 1])
            elif opcode in _HANDLERS:
                _HANDLERS[opcode](self)
            elif opcode == _STOP:
                return self.stack.pop()
            elif position >= last:
                raise EOFError
            else:
                raise ValueError(f"byte {position} is no opcode")
        raise CheckpointError(f"its pickle has more than {MAX_OPCODES:,} parts, the limit; save the weights as arrays")

    # Reading

    def take(self, size: int) -> memoryview:
        start, self.position = self.position, self.position + size
        if size < 0 or self.position > len(self.data):
            raise EOFError
        return self.data[start : self.position]

    def number(self, layout: struct.Struct) -> Any:
        self.position += layout.size
        return layout.unpack_from(self.data, self.position - layout.size)[0]

    def line(self) -> bytes:
        end = _NEWLINE.search(self.data, self.position)
        if end is None:
            raise EOFError
        return bytes(self.take(end.end() - self.position)[:-1])

    def decimal(self, digits: int) -> int:
        line = self.line().rstrip(b"L")
        if len(line) > digits:
            raise ValueError("a number is too long")
        return line == b"01" if line in (b"00", b"01") else int(line)

    # Limits

    def spend(self, size: int) -> None:
        """A pickle can use the same bytes again and again, so arrays and copies count against the size limit."""
        self.spent += size
        check_size(self.spent, self.stored_size)

    def holding(self, container: Any, parts: Sequence[Any]) -> Any:
        depths = self.depths
        depth = 1
        for part in parts:
            if type(part) in _CONTAINERS and id(part) in depths:
                depth = max(depth, depths[id(part)][0] + 1)
        if id(container) not in depths or depth > depths[id(container)][0]:
            self.check_nesting(depth)
            depths[id(container)] = depth, container
        return container

    def check_nesting(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise CheckpointError(f"its pickle is nested more than {MAX_NESTING} deep, the limit; no save is like that")

    # The stack and the memo

    def mark(self) -> None:
        self.marks.append(self.stack)
        self.check_nesting(len(self.marks))
        self.stack = []

    def marked(self) -> list[Any]:
        values, self.stack = self.stack, self.marks.pop()
        return values

    def pop(self, count: int) -> list[Any]:
        values = self.stack[-count:]
        if len(values) < count:
            raise ValueError("the stack is empty")
        del self.stack[-count:]
        return values

    def put(self, index: int) -> None:
        self.memo[index] = self.stack[-1]

    def get(self, index: int) -> None:
        value = self.memo[index]
        if id(value) in self.rebuilt:
            value = self.rebuilt[id(value)][0]
        if type(value) is np.ndarray:
            self.spend(value.nbytes)
        self.stack.append(value)

    # Containers

    def push_tuple(self, values: list[Any]) -> None:
        self.stack.append(self.holding(tuple(values), values))

    def push_filled(self, container: Any, fill: Callable[[_Machine, list[Any]], None]) -> None:
        values = self.marked()
        self.stack.append(container)
        fill(self, values)

    def extend(self, values: list[Any]) -> None:
        target = self.holding(self.stack[-1], values)
        list.extend(target.elements if type(target) is Inert else target, values)

    def update(self, values: list[Any]) -> None:
        target = self.holding(self.stack[-1], values)
        items = target.items if type(target) is Inert else target
        if type(items) is not dict:
            raise TypeError("items are set on what is no dict")
        for position in range(0, len(values), 2):
            key = values[position]
            items[key if type(key) is str else _key(key)] = values[position + 1]

    # Globals

    def push_global(self, module: Any, name: Any) -> None:
        if type(module) is not str or type(name) is not str:
            raise TypeError("a global has no name")
        self.stack.append(Inert(module, name))

    def call(self, callee: Any, args: Any, kwargs: Any = None) -> None:
        if type(callee) is not Inert or type(args) is not tuple:
            raise TypeError("a call lacks its function or its arguments")
        rebuild = _CALLS.get(_known_as(callee)) if callee.args is None and len(args) <= 6 else None
        value = rebuild(self, *args) if rebuild else None
        if value is None:
            value = self.holding(Inert(callee.module, callee.name, args, callee), (args, callee))
            if type(kwargs) is dict:
                value.kwargs = kwargs
        self.stack.append(value)

    def instantiate(self, callee: Any, *args: Any) -> None:
        self.call(callee, self.holding(args, args))

    def old_instance(self) -> None:
        self.instantiate(Inert(self.line().decode(), self.line().decode()), *self.marked())

    def build(self) -> None:
        state = self.stack.pop()
        target = self.stack[-1]
        if type(target) is not Inert:  # such as the attributes of an OrderedDict
            return
        target.state = state
        rebuild = _BUILDS.get(_known_as(target))
        value = rebuild(self, target) if rebuild else None
        if value is None:
            self.holding(target, (state,))
        else:
            self.stack[-1] = value
            self.rebuilt[id(target)] = value, target

    # What we rebuild. A method that returns None leaves the stand-in in place.

    def as_bytes(self, data: Any = b"", encoding: Any = None) -> Any:
        if type(data) is str:  # protocols 0 to 2 spell bytes as Latin-1 text
            self.spend(len(data))
            return _string(data.encode("latin-1"))
        return data if isinstance(data, BYTES) else None

    def ordered_dict(self, pairs: Any = ()) -> dict[Any, Any]:
        self.spend(256 * len(pairs))
        return {_key(key): value for key, value in pairs}  # only Python 2 passes any

    def plain_object(self, cls: Any, *args: Any) -> Inert:
        return Inert(cls.module, cls.name, args, cls)

    def array(self, data: Any, *layout: Any) -> Any:
        array = _array(self.as_bytes(data), *layout)
        self.spend(getattr(array, "nbytes", 0))
        return array

    def ndarray(
        self, shape: Any, dtype: Any = "f8", data: Any = None, offset: Any = 0, strides: Any = None, order: Any = "C"
    ) -> Any:
        if type(offset) is not int or offset or strides is not None:
            raise ValueError("an array has an offset or strides")
        return self.array(data, dtype, shape, order)

    def scalar(self, dtype: Any, data: Any = None) -> Any:
        return None if _dtype(dtype) is None else self.array(data, dtype, ())[()]

    def built_dtype(self, stub: Any) -> np.dtype | None:
        code, byte_order = stub.args[0], stub.state[1]
        if type(code) is not str or type(byte_order) is not str or any(part is not None for part in stub.state[2:5]):
            return None  # a record or a subarray, in which objects can hide
        return _dtype(byte_order[:2] + code[:4])

    def built_array(self, stub: Inert) -> Any:
        shape, dtype, fortran, data = stub.state[-4:]
        return self.array(data, dtype, shape, "F" if fortran else "C")

    def joblib_array(self, wrapper: Inert) -> Any:
        """joblib 0.10 and later put an array's bytes into the stream, straight after a description of it."""
        shape, dtype = wrapper.state["shape"], wrapper.state["dtype"]
        if isinstance(dtype, np.dtype):
            item_size = dtype.itemsize
        elif dtype.state[7] & 1:  # NumPy's flag for "holds objects": these follow as a pickle of their own
            outer = self.stack, self.marks, self.memo
            self.stack, self.marks, self.memo = [], [[]] * (len(self.marks) + 100), {}  # ten levels at most
            self.check_nesting(len(self.marks))
            self.run()
            self.stack, self.marks, self.memo = outer
            return self.array(None, dtype, shape)
        else:
            item_size = _count([dtype.state[5] if dtype.state[5] >= 0 else int(dtype.args[0][1:4])])
        if wrapper.state.get("numpy_array_alignment_bytes") is not None:
            self.take(self.number(_U1))
        return self.array(self.take(_count(shape) * item_size), dtype, shape, wrapper.state["order"])

    def companion(self, suffix: str) -> memoryview:
        """The next of the files that joblib numbered after the pickle's own name. The name inside is never used."""
        self.companions += 1
        path = f"{self.path or ''}_{self.companions:02d}{suffix}"
        try:
            if self.path is None:
                raise FileNotFoundError
            content = np.fromfile(path, np.uint8).data
        except OSError as error:
            raise CheckpointError(
                f"joblib before 0.10 kept each of its arrays in a file beside it, and {path} cannot be read; "
                "put those files there, named after it"
            ) from error
        self.stored_size += len(content)
        return content

    def npy_array(self, wrapper: Inert) -> Any:
        return loads_npy(self.companion(".npy"))

    def zipped_array(self, wrapper: Inert) -> Any:
        shape, dtype, fortran = wrapper.state["state"][-3:]
        content = self.companion(".npy.z")
        return self.array(decompressed(content, len(content)), dtype, shape, "F" if fortran else "C")


def _known_as(stub: Inert) -> tuple[str | None, str]:
    home = _HOMES.fullmatch(stub.module)
    return home.lastgroup if home else None, stub.name


_CALLS: dict[tuple[str | None, str], Callable[..., Any]] = {
    ("numpy", "ndarray"): _Machine.ndarray,
    ("numpy", "_frombuffer"): _Machine.array,
    ("numpy", "scalar"): _Machine.scalar,
    ("python", "encode"): _Machine.as_bytes,
    ("python", "bytes"): _Machine.as_bytes,
    ("python", "bytearray"): _Machine.as_bytes,
    ("python", "OrderedDict"): _Machine.ordered_dict,
    ("python", "_reconstructor"): _Machine.plain_object,
    ("python", "__newobj__"): _Machine.plain_object,
}
_BUILDS: dict[tuple[str | None, str], Callable[[_Machine, Inert], Any]] = {
    ("numpy", "dtype"): _Machine.built_dtype,
    ("numpy", "_reconstruct"): _Machine.built_array,
    ("joblib", "NumpyArrayWrapper"): _Machine.joblib_array,
    ("joblib", "NDArrayWrapper"): _Machine.npy_array,
    ("joblib", "ZNDArrayWrapper"): _Machine.zipped_array,
}

_U1, _U2, _U4, _U8, _I4, _F8 = map(struct.Struct, ["B", "<H", "<I", "<Q", "<i", ">d"])
_STOP, _MEMOIZE, _BINGET = pickle.STOP + pickle.MEMOIZE + pickle.BINGET


def _counted(length: struct.Struct, convert: Callable[[memoryview], Any]) -> Callable[[_Machine], None]:
    return lambda m: m.stack.append(convert(m.take(m.number(length))))


_OPCODES: dict[bytes, Callable[[_Machine], Any]] = {
    pickle.PROTO: lambda m: m.take(1),
    pickle.FRAME: lambda m: m.take(8),  # frames only help a reader to buffer
    pickle.MARK: _Machine.mark,
    pickle.POP: lambda m: m.stack.pop() if m.stack else m.marked(),
    pickle.POP_MARK: _Machine.marked,
    pickle.PUT: lambda m: m.put(m.decimal(10)),
    pickle.BINPUT: lambda m: m.put(m.number(_U1)),
    pickle.LONG_BINPUT: lambda m: m.put(m.number(_U4)),
    pickle.GET: lambda m: m.get(m.decimal(10)),
    pickle.LONG_BINGET: lambda m: m.get(m.number(_U4)),
    pickle.NONE: lambda m: m.stack.append(None),
    pickle.NEWTRUE: lambda m: m.stack.append(True),
    pickle.NEWFALSE: lambda m: m.stack.append(False),
    pickle.INT: lambda m: m.stack.append(m.decimal(4300)),
    pickle.LONG: lambda m: m.stack.append(m.decimal(4300)),
    pickle.BININT: lambda m: m.stack.append(m.number(_I4)),
    pickle.BININT1: lambda m: m.stack.append(m.number(_U1)),
    pickle.BININT2: lambda m: m.stack.append(m.number(_U2)),
    pickle.LONG1: _counted(_U1, _signed),
    pickle.LONG4: _counted(_I4, _signed),
    pickle.FLOAT: lambda m: m.stack.append(float(m.line())),
    pickle.BINFLOAT: lambda m: m.stack.append(m.number(_F8)),
    pickle.UNICODE: lambda m: m.stack.append(m.line().decode("raw-unicode-escape")),
    pickle.SHORT_BINUNICODE: _counted(_U1, _text),
    pickle.BINUNICODE: _counted(_U4, _text),
    pickle.BINUNICODE8: _counted(_U8, _text),
    pickle.STRING: lambda m: m.stack.append(
        _python2_string(codecs.decode(m.line()[1:-1], "unicode-escape").encode("latin-1"))
    ),
    pickle.SHORT_BINSTRING: _counted(_U1, _python2_string),
    pickle.BINSTRING: _counted(_I4, _python2_string),
    pickle.SHORT_BINBYTES: _counted(_U1, _string),
    pickle.BINBYTES: _counted(_U4, _string),
    pickle.BINBYTES8: _counted(_U8, _string),
    b"\x96": _counted(_U8, _string),  # BYTEARRAY8, which Python 3.7 has no name for
    pickle.EMPTY_TUPLE: lambda m: m.stack.append(()),
    pickle.TUPLE1: lambda m: m.push_tuple(m.pop(1)),
    pickle.TUPLE2: lambda m: m.push_tuple(m.pop(2)),
    pickle.TUPLE3: lambda m: m.push_tuple(m.pop(3)),
    pickle.TUPLE: lambda m: m.push_tuple(m.marked()),
    pickle.EMPTY_LIST: lambda m: m.stack.append([]),
    pickle.LIST: lambda m: m.push_filled([], _Machine.extend),
    pickle.APPEND: lambda m: m.extend(m.pop(1)),
    pickle.APPENDS: lambda m: m.extend(m.marked()),
    pickle.EMPTY_DICT: lambda m: m.stack.append({}),
    pickle.DICT: lambda m: m.push_filled({}, _Machine.update),
    pickle.SETITEM: lambda m: m.update(m.pop(2)),
    pickle.SETITEMS: lambda m: m.update(m.marked()),
    pickle.EMPTY_SET: lambda m: m.stack.append(Inert("builtins", "set", ())),
    pickle.FROZENSET: lambda m: m.push_filled(Inert("builtins", "frozenset", ()), _Machine.extend),
    pickle.ADDITEMS: lambda m: m.extend(m.marked()),
    pickle.GLOBAL: lambda m: m.push_global(m.line().decode(), m.line().decode()),
    pickle.STACK_GLOBAL: lambda m: m.push_global(*m.pop(2)),
    pickle.PERSID: lambda m: m.stack.append(Inert("pickle", "persistent_id", (m.line(),))),
    pickle.BINPERSID: lambda m: m.instantiate(Inert("pickle", "persistent_id"), m.stack.pop()),
    pickle.REDUCE: lambda m: m.call(*m.pop(2)),
    pickle.NEWOBJ: lambda m: m.call(*m.pop(2)),
    pickle.NEWOBJ_EX: lambda m: m.call(*m.pop(3)),
    pickle.OBJ: lambda m: m.instantiate(*m.marked()),
    pickle.INST: _Machine.old_instance,
    pickle.BUILD: _Machine.build,
}
_HANDLERS = {opcode[0]: handler for opcode, handler in _OPCODES.items()}

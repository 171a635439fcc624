"""What each of the opcodes that ``pickletools`` documents does to the machine, which is ``m`` below."""

from __future__ import annotations

import codecs
import pickle
import struct
from typing import Callable

from . import objects
from .inert import Inert, byte_string, python2_string
from .machine import Handler, Machine

_U1, _U2, _U4, _U8 = struct.Struct("B"), struct.Struct("<H"), struct.Struct("<I"), struct.Struct("<Q")
_I4, _F8 = struct.Struct("<i"), struct.Struct(">d")
_INDEX_DIGITS = 10
_NUMBER_DIGITS = 4300  # Python's own limit; parsing takes quadratic time


def _counted(length: struct.Struct, convert: Callable[[memoryview], object]) -> Handler:
    """The handler of an opcode that is followed by a length, and then by that many bytes."""

    def push(m: Machine) -> None:
        m.stack.append(convert(m.take(m.number(length))))

    return push


def _text(data: memoryview) -> str:
    return str(data, "utf-8", "surrogatepass")


def _signed(data: memoryview) -> int:
    return int.from_bytes(data, "little", signed=True)


def _push_quoted_string(m: Machine) -> None:
    unescaped = codecs.decode(m.line()[1:-1], "unicode-escape")
    m.stack.append(python2_string(unescaped.encode("latin-1")))


def _push_global(m: Machine, module: object, name: object) -> None:
    if type(module) is not str or type(name) is not str:
        raise TypeError("a global has no name")
    m.stack.append(Inert(module, name))


def _instantiate(m: Machine, callee: object, *args: object) -> None:
    objects.call(m, callee, m.holding(args, args))


def _instantiate_named_class(m: Machine) -> None:
    module, name = m.line().decode(), m.line().decode()
    _instantiate(m, Inert(module, name), *m.marked())


_OPCODES: dict[bytes, Handler] = {
    # The stream, the stack and the memo. STOP, MEMOIZE and BINGET are in the machine's own loop.
    pickle.PROTO: lambda m: m.take(1),
    pickle.FRAME: lambda m: m.take(8),  # frames only help a reader to buffer
    pickle.MARK: Machine.mark,
    pickle.POP: lambda m: m.stack.pop() if m.stack else m.marked(),
    pickle.POP_MARK: Machine.marked,
    pickle.PUT: lambda m: m.put(m.decimal(_INDEX_DIGITS)),
    pickle.BINPUT: lambda m: m.put(m.number(_U1)),
    pickle.LONG_BINPUT: lambda m: m.put(m.number(_U4)),
    pickle.GET: lambda m: m.get(m.decimal(_INDEX_DIGITS)),
    pickle.LONG_BINGET: lambda m: m.get(m.number(_U4)),
    # Plain values
    pickle.NONE: lambda m: m.stack.append(None),
    pickle.NEWTRUE: lambda m: m.stack.append(True),
    pickle.NEWFALSE: lambda m: m.stack.append(False),
    pickle.INT: lambda m: m.stack.append(m.decimal(_NUMBER_DIGITS)),
    pickle.LONG: lambda m: m.stack.append(m.decimal(_NUMBER_DIGITS)),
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
    pickle.STRING: _push_quoted_string,
    pickle.SHORT_BINSTRING: _counted(_U1, python2_string),
    pickle.BINSTRING: _counted(_I4, python2_string),
    pickle.SHORT_BINBYTES: _counted(_U1, byte_string),
    pickle.BINBYTES: _counted(_U4, byte_string),
    pickle.BINBYTES8: _counted(_U8, byte_string),
    b"\x96": _counted(_U8, byte_string),  # BYTEARRAY8, which Python 3.7 has no name for
    # Containers
    pickle.EMPTY_TUPLE: lambda m: m.stack.append(()),
    pickle.TUPLE1: lambda m: m.push_tuple(m.pop(1)),
    pickle.TUPLE2: lambda m: m.push_tuple(m.pop(2)),
    pickle.TUPLE3: lambda m: m.push_tuple(m.pop(3)),
    pickle.TUPLE: lambda m: m.push_tuple(m.marked()),
    pickle.EMPTY_LIST: lambda m: m.stack.append([]),
    pickle.LIST: lambda m: m.push_filled([], Machine.extend),
    pickle.APPEND: lambda m: m.extend(m.pop(1)),
    pickle.APPENDS: lambda m: m.extend(m.marked()),
    pickle.EMPTY_DICT: lambda m: m.stack.append({}),
    pickle.DICT: lambda m: m.push_filled({}, Machine.update),
    pickle.SETITEM: lambda m: m.update(m.pop(2)),
    pickle.SETITEMS: lambda m: m.update(m.marked()),
    pickle.EMPTY_SET: lambda m: m.stack.append(Inert("builtins", "set", ())),
    pickle.FROZENSET: lambda m: m.push_filled(Inert("builtins", "frozenset", ()), Machine.extend),
    pickle.ADDITEMS: lambda m: m.extend(m.marked()),
    # Objects
    pickle.GLOBAL: lambda m: _push_global(m, m.line().decode(), m.line().decode()),
    pickle.STACK_GLOBAL: lambda m: _push_global(m, *m.pop(2)),
    pickle.PERSID: lambda m: m.stack.append(Inert("pickle", "persistent_id", (m.line(),))),
    pickle.BINPERSID: lambda m: _instantiate(m, Inert("pickle", "persistent_id"), m.stack.pop()),
    pickle.REDUCE: lambda m: objects.call(m, *m.pop(2)),
    pickle.NEWOBJ: lambda m: objects.call(m, *m.pop(2)),
    pickle.NEWOBJ_EX: lambda m: objects.call(m, *m.pop(3)),
    pickle.OBJ: lambda m: _instantiate(m, *m.marked()),
    pickle.INST: _instantiate_named_class,
    pickle.BUILD: objects.build,
}
HANDLERS = {opcode[0]: handler for opcode, handler in _OPCODES.items()}

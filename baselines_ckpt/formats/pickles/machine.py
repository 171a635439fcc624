"""The state of a pickle that is being read: its bytes, stack and memo, and the limits on all three.

Values on the stack are ``Any`` because a file can put anything there. What has the wrong type raises one of
``PARSE_ERRORS``, and the file is reported as damaged.
"""

from __future__ import annotations

import pickle
import re
import struct
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from ...errors import CheckpointError
from ..parts import limits
from .inert import Inert, dict_key

MAX_NESTING = 1000  # Python's pickler gives up at about half of this
MAX_OPCODES = 4_000_000  # an array takes about 30

Handler = Callable[["Machine"], object]

_STOP, _MEMOIZE, _BINGET = pickle.STOP[0], pickle.MEMOIZE[0], pickle.BINGET[0]
_NEWLINE = re.compile(b"\n")
_CONTAINERS = frozenset([tuple, list, dict, Inert])


class Machine:
    """Runs a pickle's opcodes, each through its entry in ``handlers``."""

    def __init__(self, data: memoryview, stored_size: int, path: str | None, handlers: Mapping[int, Handler]) -> None:
        self.handlers = handlers
        self.data, self.stored_size, self.path = data, stored_size, path
        self.position = 0
        self.spent = 0  # bytes of arrays and copies so far
        self.companions = 0  # files beside the pickle that have been read
        self.opcodes = iter(range(MAX_OPCODES))  # shared with the pickles nested in this one
        self.stack: list[Any] = []
        self.marks: list[list[Any]] = []
        self.memo: dict[int, Any] = {}
        # Both are keyed by id(), and hold on to the object so that the id stays its own.
        self.depths: dict[int, tuple[int, Any]] = {}
        self.rebuilt: dict[int, tuple[Any, Inert]] = {}

    def run(self) -> Any:
        data, memo, handlers = self.data, self.memo, self.handlers  # locals are faster
        last = len(data) - 1
        for _ in self.opcodes:
            position = self.position
            opcode = data[position] if position <= last else -1
            self.position += 1
            if opcode == _MEMOIZE:  # this and the next are half of a joblib file's opcodes
                memo[len(memo)] = self.stack[-1]
            elif opcode == _BINGET and position < last:
                self.position += 1
                self.get(data[position + 1])
            elif opcode in handlers:
                handlers[opcode](self)
            elif opcode == _STOP:
                return self.stack.pop()
            elif position >= last:
                raise EOFError
            else:
                raise ValueError(f"byte {position} is no opcode")
        raise CheckpointError(f"its pickle has more than {MAX_OPCODES:,} parts, the limit; save the weights as arrays")

    def skip_nested_pickle(self) -> None:
        """Run past a whole pickle that starts here, and leave this one's state as it was."""
        outer = self.stack, self.marks, self.memo
        # It counts as a hundred levels, so that at most ten pickles lie inside each other.
        self.marks = [[]] * (len(self.marks) + 100)
        self.stack, self.memo = [], {}
        self.check_nesting(len(self.marks))
        self.run()
        self.stack, self.marks, self.memo = outer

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
        if line in (b"00", b"01"):  # how the text protocol spells False and True
            return line == b"01"
        return int(line)

    # Limits

    def spend(self, size: int) -> None:
        """A pickle can use the same bytes again and again, so arrays and copies count against the size limit."""
        self.spent += size
        limits.check_size(self.spent, self.stored_size)

    def holding(self, container: Any, parts: Sequence[object]) -> Any:
        """Note that the container holds these parts, check how deep that makes it, and return it."""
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

    def push_filled(self, container: Any, fill: Callable[[Machine, list[Any]], None]) -> None:
        values = self.marked()
        self.stack.append(container)
        fill(self, values)

    def extend(self, values: list[Any]) -> None:
        target = self.holding(self.stack[-1], values)
        elements = target.elements if type(target) is Inert else target
        if type(elements) is not list:
            raise TypeError("elements are added to what is no list")
        elements.extend(values)

    def update(self, values: list[Any]) -> None:
        target = self.holding(self.stack[-1], values)
        items = target.items if type(target) is Inert else target
        if type(items) is not dict:
            raise TypeError("items are set on what is no dict")
        for position in range(0, len(values), 2):
            key = values[position]
            items[key if type(key) is str else dict_key(key)] = values[position + 1]

"""What a comparison of two shaders may take for granted about an instruction that has no model."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    INERT = auto()  # comments, labels, jumps and debug information
    PURE = auto()  # a function of its operands alone, the same wherever it stands
    READ = auto()  # a function of its operands and of the effects before it; it may be dropped or repeated
    CONVERGENT = auto()  # the same, but it also depends on which invocations run it
    EFFECT = auto()  # it must happen, in its order; so must all that is not known to be less


class Behaviour(NamedTuple):
    kind: Kind
    key: Hashable  # equal in two files exactly when the operation is the same but for its operands
    name: str  # for messages
    ignored: frozenset[tuple[int, int]] = frozenset()  # the (operand, lane) pairs that it does not read
    floats: frozenset[int] = frozenset()  # the operands that it reads only as floats, so that any NaN will do
    gives_float: bool = False  # only a hint for sampling
    space: Hashable | None = None  # the memory that it reads or writes; None is any, and others do not alias
    # Whether the result can really be any bits. If not, it has a meaning, which a compiler may know and use.
    is_input: bool = False
    is_distinct: bool = False  # an input that no other such key of its file reads
    greatest: tuple[int, ...] = ()  # for each lane of the result, a bound that the format guarantees
    # Of a plain store, the operand that is the data; the others are its place. Any other effect may be
    # convergent, so its key, like that of a CONVERGENT instruction, tells how many loops are around it.
    stored: int | None = None
    is_visible: bool = False  # a store that no pass may drop or add, unless it is overwritten
    is_at_byte: bool = False  # an access of one scalar, whose last operand is the address of its first byte
    is_conditional: bool = False  # an effect that happens only where its one operand is true
    discards: bool = False  # an effect that voids all later stores, and all outputs
    has_hidden_bound: bool = False  # a pass may know it to be small, though the file does not say so
    # Of one that may be convergent, the headers of the loops around it, even on the way to a `break`.
    loops: tuple[Hashable, ...] = ()
    part: str = ""  # for messages: which scalar it is, where one line of the file accesses several


INERT = Behaviour(Kind.INERT, None, "")
HANDLE_SIZE = 64  # of a value that stands for one with no modelled type, such as a pointer or an image

"""Pointers, loads and stores, as they are read for comparing. Every access is of one scalar."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..behaviour import HANDLE_SIZE, Behaviour, Kind
from ..builder import Builder
from ..program import CONSTANT, Block, Function, Instruction
from .grammar import Decoration, Op, Words
from .shapes import Component, Shapes

# Storage classes.
UNIFORM_CONSTANT, INPUT, UNIFORM, OUTPUT, WORKGROUP, CROSS_WORKGROUP, PRIVATE, FUNCTION = range(8)
PUSH_CONSTANT, IMAGE, STORAGE_BUFFER, PHYSICAL_STORAGE_BUFFER = 9, 11, 12, 5349
_SPACES = {
    **dict.fromkeys((UNIFORM, CROSS_WORKGROUP, IMAGE, STORAGE_BUFFER, PHYSICAL_STORAGE_BUFFER), "buffer"),
    WORKGROUP: "shared",
    OUTPUT: "output",
}
_GO_TO_THE_CALLER = (5329, 5342)  # IncomingCallableDataKHR and IncomingRayPayloadKHR
_CHANGING_BUILT_INS = (("BuiltIn", None, 23), ("BuiltIn", None, 5326))  # HelperInvocation and RayTmaxKHR
_LEAVE_A_LOCAL_PLAIN = frozenset({"RelaxedPrecision", "AliasedPointer", "RestrictPointer", "NonWritable"})
_RELAXED = ("RelaxedPrecision", None)
_MOST_SELECTED = 64  # scalars in a local that is indexed by a variable

Row = list[Instruction]  # the scalars of a value


@dataclass(eq=False)
class Allocation:
    id: int
    storage: int
    type: int | None  # of what it holds
    key: Hashable
    is_anonymous: bool  # nothing outside the function tells it from another of its type
    is_promoted: bool = False
    is_read_only: bool = False


class Link(NamedTuple):
    container: int  # the type that is indexed
    to: int | Instruction  # a number for the member of a structure


class Pointer(NamedTuple):
    root: Allocation | Instruction
    root_type: int  # of the pointer that the steps start from
    storage: int
    target: int | None  # the type that it points at, unless it is untyped
    steps: tuple[Link, ...] = ()
    marks: frozenset[Hashable] = frozenset()  # decorations on the way, such as NonUniform


class Memory:
    """Local variables become SSA values, but for `escaped`. If that set grows, read the function again."""

    def __init__(
        self, shapes: Shapes, builder: Builder, escaped: set[int], constant: Callable[[int, int], Instruction]
    ) -> None:
        self._shapes = shapes
        self._builder = builder
        self._escaped = escaped
        self._constant = constant
        # Volatile reaches an access through chains, members, copies and calls, so any at all is enough.
        self.is_volatile = Decoration.Volatile in shapes.module.all_decorations
        self._anonymous: list[tuple[Instruction, Allocation]] = []
        self._last_stored: tuple[Block, dict[Hashable, Instruction]] | None = None

    def pointer_from(self, root: Allocation | Instruction, pointer_type: int) -> Pointer:
        words = self._shapes.definitions[pointer_type]
        return Pointer(root, pointer_type, words[2], words[3] if words[3:] else None)

    def declare(self, words: Words, key: Hashable, is_anonymous: bool) -> Pointer:
        shapes, name, storage = self._shapes, words[2], words[3]
        pointer = self.pointer_from(self._constant(HANDLE_SIZE, 0), words[1])
        variable = Allocation(name, storage, pointer.target, key, is_anonymous)
        if is_anonymous and storage in (PRIVATE, FUNCTION) and pointer.target and name not in self._escaped:
            is_plain = {note.name for note in shapes.notes.get(name, ())} <= _LEAVE_A_LOCAL_PLAIN
            variable.is_promoted = is_plain and (shapes.is_numeric(pointer.target) or not self.is_volatile)
        if storage == UNIFORM and pointer.target:
            block = pointer.target
            while shapes.opcode(block) in (Op.TypeArray, Op.TypeRuntimeArray):
                block = shapes.part(block, None)
            variable.is_read_only = shapes.has(block, "Block")
        elif storage in (UNIFORM_CONSTANT, INPUT, PUSH_CONSTANT):
            variable.is_read_only = set(shapes.decorations(name)).isdisjoint(_CHANGING_BUILT_INS)
        return pointer._replace(root=variable)

    def indexed(self, pointer: Pointer, index: Instruction) -> Pointer:
        container = pointer.target
        assert container
        if self._shapes.opcode(container) == Op.TypeStruct:
            return self._stepped(pointer, index.value[0])
        if index.op == CONSTANT and not index.value[0] >> min(index.size, 32) - 1:
            index = self._constant(32, index.value[0])
        return self._stepped(pointer, index)

    def _stepped(self, pointer: Pointer, index: int | Instruction) -> Pointer:
        assert pointer.target
        target = self._shapes.part(pointer.target, index if isinstance(index, int) else None)
        return pointer._replace(target=target, steps=(*pointer.steps, Link(pointer.target, index)))

    def handle(self, pointer: Pointer) -> Instruction:
        """The pointer as a value."""
        root = pointer.root
        if isinstance(root, Instruction) and not (pointer.steps or pointer.marks):
            return root
        if isinstance(root, Allocation) and root.is_promoted:
            self._escaped.add(root.id)
        behaviour = Behaviour(Kind.PURE, "address", "&")
        return self._access(behaviour, pointer, [], HANDLE_SIZE)

    def _access(self, behaviour: Behaviour, pointer: Pointer, data: Row, size: int) -> Instruction:
        root = pointer.root
        indices = [step.to for step in pointer.steps if isinstance(step.to, Instruction)]
        path = tuple([x if isinstance(x, int) else f"[{x.size}]" for _, x in pointer.steps])
        if isinstance(root, Allocation):
            start, operands = root.key, [*data, *indices]
        else:
            start, operands = self._shapes.digest(pointer.root_type), [*data, root, *indices]
        key = (behaviour.key, start, path, pointer.marks, size)
        shown = self._shown(pointer)
        behaviour = behaviour._replace(key=key, name=behaviour.name + shown, part=shown)
        made = self._builder.opaque(behaviour, operands, size, min(size, 1))
        if isinstance(root, Allocation) and root.is_anonymous:
            self._anonymous.append((made, root))
        return made

    def _shown(self, pointer: Pointer) -> str:
        names, root = self._shapes.names, pointer.root
        text = names.get((root.id,)) or f"%{root.id}" if isinstance(root, Allocation) else "a pointer"
        for container, index in pointer.steps:
            if isinstance(index, int):
                text += f".{names.get((container, index)) or index}"
            else:
                text += f"[{index.value[0]}]" if index.op == CONSTANT else "[]"
        return text

    def _scalars_at(self, pointer: Pointer) -> Iterator[tuple[Pointer, Component]]:
        shapes = self._shapes
        assert pointer.target
        members = shapes.members(pointer.target)
        if members is None:
            yield pointer, shapes.scalars(pointer.target)[0]
            return
        is_structure = shapes.opcode(pointer.target) == Op.TypeStruct
        for index in range(len(members)):
            yield from self._scalars_at(
                self._stepped(pointer, index if is_structure else self._constant(32, index))
            )

    def _typed(self, pointer: Pointer, type_id: int) -> Pointer:
        if pointer.target:
            return pointer
        return pointer._replace(target=type_id, marks=pointer.marks | {self._shapes.digest(type_id)})

    def _space(self, pointer: Pointer) -> Hashable | None:
        if pointer.storage in (PRIVATE, FUNCTION) and isinstance(pointer.root, Allocation):
            return ("local", pointer.root.key) if pointer.root.is_anonymous else None
        return _SPACES.get(pointer.storage)

    def load(self, pointer: Pointer, type_id: int) -> Row:
        pointer = self._typed(pointer, type_id)
        root, space = pointer.root, self._space(pointer)
        if isinstance(root, Allocation) and root.is_promoted:
            return self._as_precise_as(pointer, self._load_promoted(root, pointer))
        is_read_only = isinstance(root, Allocation) and root.is_read_only
        kind = Kind.EFFECT if self.is_volatile else Kind.PURE if is_read_only else Kind.READ
        is_built_in = isinstance(root, Allocation) and self._shapes.has(root.id, "BuiltIn")
        is_input = space == "buffer" or (
            is_read_only and pointer.storage != UNIFORM_CONSTANT and not is_built_in
        )
        row = []
        for scalar_pointer, (size, is_float) in self._scalars_at(pointer):
            behaviour = Behaviour(
                kind,
                "load",
                "the load of ",
                gives_float=is_float,
                space=space,
                is_input=is_input,
                is_distinct=is_input and isinstance(root, Allocation),
            )
            held = self._last_stored and self._last_stored[0] is self._builder.block and self._last_stored[1]
            row.append((held or {}).get(scalar_pointer) or self._access(behaviour, scalar_pointer, [], size))
        return row

    def store(self, pointer: Pointer, row: Row, type_id: int) -> None:
        pointer = self._typed(pointer, type_id)
        root, space = pointer.root, self._space(pointer)
        if isinstance(root, Allocation) and root.is_promoted:
            self._store_promoted(root, pointer, self._as_precise_as(pointer, row))
            return
        is_visible = space in ("buffer", "output") or pointer.storage in _GO_TO_THE_CALLER
        stored: dict[Hashable, Instruction] = {}
        for (scalar_pointer, scalar), value in zip(self._scalars_at(pointer), row, strict=True):
            # A buffer keeps the bits of a NaN, and an output need not.
            floats = frozenset({0} if scalar.is_float and pointer.storage == OUTPUT else ())
            behaviour = Behaviour(Kind.EFFECT, "store", "the store to ", floats=floats, space=space)
            if not self.is_volatile:
                behaviour = behaviour._replace(stored=0, is_visible=is_visible)
            self._access(behaviour, scalar_pointer, [value], 0)
            stored[scalar_pointer] = value
        is_local = pointer.storage in (PRIVATE, FUNCTION) and not self.is_volatile
        is_plain = isinstance(root, Allocation) and root.id not in self._shapes.notes
        self._last_stored = (self._builder.block, stored) if is_local and is_plain else None

    def _as_precise_as(self, pointer: Pointer, row: Row) -> Row:
        """A parameter that points at a local may relax what goes through it."""
        return decorated(self._builder, row, (_RELAXED,)) if _RELAXED in pointer.marks else row

    def forget_stores(self) -> None:
        """Call it on any other effect."""
        self._last_stored = None

    def _choices(self, variable: Allocation, pointer: Pointer) -> list[tuple[Instruction | None, int]]:
        """Each place in the variable's row that the pointer may name, and when. None is always.

        There are none if they would be too many.
        """
        shapes, builder = self._shapes, self._builder
        choices: list[tuple[Instruction | None, int]] = [(None, 0)]
        for container, index in pointer.steps:
            members = shapes.members(container)
            known = index if isinstance(index, int) else index.value[0] if index.value else None
            if members is not None and known is not None and known < len(members):
                choices = [(when, at + shapes.offset(container, known)) for when, at in choices]
                continue
            assert variable.type
            is_small = members is not None and len(shapes.scalars(variable.type)) <= _MOST_SELECTED
            if not (members and is_small and isinstance(index, Instruction)):
                return []
            tests = [
                builder.apply("ieq", 1, index, self._constant(index.size, n)) for n in range(len(members))
            ]
            choices = [
                (
                    builder.apply("iand", 1, when, test) if when else test,
                    at + shapes.offset(container, number),
                )
                for when, at in choices
                for number, test in enumerate(tests)
            ]
        return choices

    def _load_promoted(self, variable: Allocation, pointer: Pointer) -> Row:
        assert pointer.target
        builder, choices, row = self._builder, self._choices(variable, pointer), []
        if not choices:
            return self._look_up(variable, pointer)
        for number, (size, _) in enumerate(self._shapes.scalars(pointer.target)):
            if choices[0][0] is None:
                value = builder.load((variable, choices[0][1] + number), size)
            else:
                value = builder.undefined(size)  # out of bounds
                for when, at in choices:
                    assert when
                    value = builder.apply(
                        "bcsel", size, when, builder.load((variable, at + number), size), value
                    )
            row.append(value)
        return row

    def _look_up(self, variable: Allocation, pointer: Pointer) -> Row:
        """An element of a large table is a function of all that the table holds."""
        assert variable.type
        scalars = enumerate(self._shapes.scalars(variable.type))
        whole = [self._builder.load((variable, number), scalar.size) for number, scalar in scalars]
        table = pointer._replace(root=replace(variable, is_anonymous=False))
        behaviour = Behaviour(Kind.PURE, "element", "the load of ")
        return [self._access(behaviour, element, whole, x.size) for element, x in self._scalars_at(table)]

    def _store_promoted(self, variable: Allocation, pointer: Pointer, row: Row) -> None:
        builder, choices = self._builder, self._choices(variable, pointer)
        if not choices:
            self._escaped.add(variable.id)
        if self._shapes.has(variable.id, "RelaxedPrecision"):
            row = decorated(builder, row, self._shapes.decorations(variable.id))
        conditions = [when for when, _ in choices if when]
        is_inside = _any(builder, conditions) if conditions else None
        for number, value in enumerate(row):
            size = value.size
            spoilt = is_inside and builder.undefined(size)
            for when, at in choices:
                slot, new = (variable, at + number), value
                if when and is_inside and spoilt:
                    old = builder.apply("bcsel", size, is_inside, builder.load(slot, size), spoilt)
                    new = builder.apply("bcsel", size, when, value, old)
                builder.store(slot, new)

    def name_anonymous_variables(self, function: Function) -> None:
        """Any naming is sound. That by first effect is the one most likely to be the same in two modules."""
        behaviours = function.behaviours
        live = [(access, variable) for access, variable in self._anonymous if access in behaviours]
        ranks: dict[Allocation, int] = {}
        counts = Counter[Hashable]()
        for _, variable in sorted(live, key=lambda pair: behaviours[pair[0]].kind is not Kind.EFFECT):
            if variable not in ranks:
                ranks[variable] = counts[variable.key]
                counts[variable.key] += 1
        for access, variable in live:
            behaviour, rank = behaviours[access], ranks[variable]
            space = behaviour.space if variable.storage == WORKGROUP else (behaviour.space, rank)
            behaviours[access] = behaviour._replace(key=(behaviour.key, rank), space=space)


def _any(builder: Builder, conditions: Sequence[Instruction]) -> Instruction:
    result = conditions[0]
    for condition in conditions[1:]:
        result = builder.apply("ior", 1, result, condition)
    return result


def decorated(builder: Builder, row: Row, decorations: tuple[tuple[object, ...], ...]) -> Row:
    """A decoration such as RelaxedPrecision may change the value that it is on."""
    name = str(decorations[0][0])
    return [builder.opaque(Behaviour(Kind.PURE, (decorations, x.size), name), [x], x.size, 1) for x in row]

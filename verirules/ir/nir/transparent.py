"""Reading an `impl` for comparing: what has no model gets its behaviour, and all its operands."""

import re
from collections.abc import Hashable, Sequence
from math import prod
from typing import NamedTuple

from ...terms.formats import FORMATS
from ..behaviour import INERT, Behaviour, Kind
from ..builder import Builder
from ..program import BRANCH, CONSTANT, OPAQUE_ALU, Function, Instruction, NotUnderstoodError
from .dialect import Dialect
from .header import DeclaredVariable
from .instructions import Line, Lines, swizzle_of
from .intrinsics import (
    ACCESS_HINTS,
    BOUNDED,
    BY_COMPONENT,
    BY_OFFSET,
    DISCARDS,
    INPUT_MODES,
    NO_MEMORY,
    PLAIN_STORES,
    SPACE_OF_MODE,
    hints_of,
    intrinsic_named,
)
from .reader import NirReader
from .syntax import BLOCK, EFFECT, KEYWORD, NAME, OPERAND, REFERENCES, REMARK

_INTRINSIC = re.compile(r"(?:@|intrinsic )(\w+)")
_COMMENT = re.compile(r"\s*/\*.*?\*/|\s+//.*")
_DEREF = re.compile(
    rf"deref_(?:var &(?P<variable>\S*)|struct &(?P<record>{NAME})->(?P<member>\S+)"
    rf"|(?P<step>array|ptr_as_array) &\(\*(?P<array>{NAME})\)\[(?P<index>-?\d{{1,20}}|\*|{NAME})\]"
    rf"|cast \(.*? \*\)(?P<pointer>{NAME}).*?)"
    r" \((?P<mode>[a-z_|]+) (?:(?:high|medium|low)p )?(?P<type>[^)]*)\)"
    r"(?:\s*\((?:ptr_stride=(?P<stride>\d+)[^)]*|in bounds)\))?"
)
_TEXTURE = re.compile(r"(?:\(\w+\))?(\w+) .*\((?:coord|texture\w*)\)")
_GIVE_TEXELS = frozenset({"tex", "txb", "txl", "txd", "txf", "txf_ms", "tg4"})
_WRITTEN_LANES = re.compile(r"[a-pw-z]*")
_INDEX = re.compile(r"-?[0-9]{1,10}")
_BARE_INDICES = re.compile(r"\) \(([-\d, ]+)\) /\*")
_EXPLAINED_INDEX = re.compile(r"/\* (\w+=[^*]*) \*/")
_SIZED_FLOAT = re.compile(r"float\d*")


class Surroundings(NamedTuple):
    variables: dict[str, DeclaredVariable]
    workgroup_size: tuple[int, ...] | None
    is_alone: bool  # whether the shader has no other function
    stage: str
    has_pointer_arithmetic: bool  # only that reads the stride of a cast


class _Pointer(NamedTuple):
    mode: str
    type: str  # of what it points at
    variable: str | None  # None after a cast
    path: tuple[Hashable, ...] | None  # None unless it names one element, within bounds


def _length(pointer: _Pointer | None) -> int:
    """Of the array or matrix that it points at; 0 for any other type."""
    found = pointer and (
        re.search(r"\[(\d{0,10})\]", pointer.type) or re.fullmatch(r"(?:d|f16)?mat(\d)(?:x\d)?", pointer.type)
    )
    return int(found[1] or 0) if found else 0


def _with_named_indices(text: str) -> str:
    """Older releases print an intrinsic's indices as bare numbers, and then explain each in a comment."""
    numbers = _BARE_INDICES.search(text)
    named = _EXPLAINED_INDEX.findall(text) if numbers else []
    if numbers and len(named) == len(numbers[1].split(", ")):
        return f"{text[: numbers.start()]}) ({', '.join(named)})"
    return text


class TransparentNirReader(NirReader):
    """The variables in `promoted` become SSA values. After a reading, `promotable` tells which could."""

    def __init__(
        self, lines: Lines, file: str, dialect: Dialect, around: Surroundings, promoted: frozenset[str]
    ) -> None:
        super().__init__(lines, file, dialect)
        self._around = around
        self._promoted = promoted
        self._builder = Builder(self.block)
        self._pointers: dict[Instruction, _Pointer] = {}
        self._plain_uses: set[tuple[Instruction, Instruction]] = set()  # of a pointer, and its user
        self._needs_block = False
        self.callees: set[str] = set()
        self.local_names: set[str] = set()

    def finish(self, function: Function) -> None:
        self._builder.finish(function)

    def promotable(self) -> frozenset[str]:
        escaped = {
            pointer.variable
            for value, pointer in self._pointers.items()
            if any((value, user) not in self._plain_uses for user in value.users)
        }
        return frozenset(x for x in self.local_names - escaped if self._around.variables[x].is_plain_local)

    def _refusal(self, why: str = "is not understood") -> NotUnderstoodError:
        return NotUnderstoodError(f"line {self.number + 1} {why}")

    def definition(self, match: re.Match[str]) -> Instruction:
        if self._needs_block:
            raise self._refusal("is in no block")
        return super().definition(match)

    def opaque(self, op: str, size: int, lanes: int, name: str, text: str) -> Instruction:
        """The caller appends the result, so it is the one instruction that is not yet in the block."""
        builder = self._builder
        builder.block, builder.origin = self.block, Line(self.number, name)
        builder.loop_depth = self.structure.loop_depth
        if name:
            made = self._with_result(op, self.debug_names.removed_from(text.strip()), size, lanes)
            if self.block.instructions[-1:] != [made] or made.origin is not builder.origin:
                made = self._copy(made)
            if (made.size, made.lanes) != (size, lanes):
                raise self._refusal()
        else:
            made = self._without_result(op, self.debug_names.removed_from(self.text_of(self.number)))
        self.block.instructions.pop().detach()
        return made

    def _copy(self, value: Instruction) -> Instruction:
        copy = self._builder.apply("mov", value.size, value)
        if value in self._pointers:
            self._pointers[copy] = self._pointers[value]
            self._plain_uses.add((value, copy))
        return copy

    def _without_result(self, op: str, text: str) -> Instruction:
        builder = self._builder
        keyword = KEYWORD.match(text)
        is_code = bool(EFFECT.match(text) or (keyword and keyword[1][0] != "}"))
        if is_code and self._needs_block:
            raise self._refusal("is in no block")
        self._needs_block = bool(keyword) or (self._needs_block and not BLOCK.match(text))
        if op == BRANCH:
            condition = self.lookup(self.names_in(text))
            if len(condition) != 1 or condition[0].lanes != 1:
                raise self._refusal()
            return self.block.append(Instruction(BRANCH, 0, 0, condition, origin=builder.origin))
        if keyword:
            if keyword[1] == "abort" or (keyword[1] == "halt" and not self._around.is_alone):
                return builder.opaque(Behaviour(Kind.EFFECT, keyword[1], keyword[1]), [])
        elif intrinsic := _INTRINSIC.match(text):
            self._intrinsic(intrinsic[1], text[intrinsic.end() :], 0, 0)
        elif text.startswith(("call ", "cmat_call_")):
            callee = text.split()[1]
            self.callees.add(callee)
            return self._as_effect(f"call {callee}", text, 0, 0)
        elif text.startswith("decl_reg ") or EFFECT.match(text):
            raise self._refusal("uses a register, so the shader is not in SSA form")
        elif text.startswith("decl_var "):
            self.local_names |= {x for x in text.split() if self._is_declared_by(x, text)}
        elif not (BLOCK.match(text) or REMARK.match(text)) and re.search(rf"{NAME}|@\w", text):
            raise self._refusal()
        return builder.opaque(INERT, [])

    def _is_declared_by(self, name: str, line: str) -> bool:
        return name in self._around.variables and self._around.variables[name].line == line

    def _with_result(self, op: str, text: str, size: int, lanes: int) -> Instruction:
        if intrinsic := _INTRINSIC.match(text):
            return self._intrinsic(intrinsic[1], text[intrinsic.end() :], size, lanes)
        if text.startswith("deref_"):
            return self._deref(_COMMENT.sub("", text), size, lanes)
        if texture := _TEXTURE.match(text):
            return self._texture(texture[1], _COMMENT.sub("", text), size, lanes)
        name, _, rest = text.partition(" ")
        uses, _, comment = rest.partition(" // ")
        found = list(OPERAND.finditer(uses.rstrip()))
        if op != OPAQUE_ALU or not found or "".join(use[0] for use in found) != uses.rstrip():
            return self._as_effect(name, text, size, lanes)
        operands = self.lookup([use[1] for use in found])
        for index, use in enumerate(found):
            if use[3]:
                operands[index] = self._builder.swizzled(operands[index], swizzle_of(use[3]))
        key = (name, comment, size, lanes, *[(x.size, x.lanes) for x in operands])
        if name.startswith("fdd"):
            behaviour = Behaviour(Kind.CONVERGENT, key, name, gives_float=True, space=NO_MEMORY)
        else:
            behaviour = Behaviour(Kind.PURE, key, name)
        return self._builder.opaque(behaviour, operands, size, lanes)

    def _blanked(self, text: str) -> str:
        return REFERENCES[self.dialect.prefix].sub(lambda use: "%" if use[1] else use[0], text)

    def _as_text(self, behaviour: Behaviour, text: str, size: int, lanes: int) -> Instruction:
        operands = self.lookup(self.names_in(text))
        key = (self._blanked(text), size, lanes, *[(x.size, x.lanes) for x in operands])
        return self._builder.opaque(behaviour._replace(key=key), operands, size, lanes)

    def _as_effect(self, name: str, text: str, size: int, lanes: int) -> Instruction:
        return self._as_text(Behaviour(Kind.EFFECT, None, name), text, size, lanes)

    def _texture(self, name: str, text: str, size: int, lanes: int) -> Instruction:
        if "(texture" not in text:  # it reads the framebuffer
            return self._as_effect(name, text, size, lanes)
        is_float = text.startswith("(float")
        behaviour = Behaviour(Kind.PURE, None, name, gives_float=is_float, is_input=name in _GIVE_TEXELS)
        if name in ("tex", "txb", "lod") or "implicit lod" in text:
            behaviour = behaviour._replace(kind=Kind.CONVERGENT, space=NO_MEMORY)
        if not (is_float and size in (16, 32) and "(comparator)" in text) or ", sparse" in text:
            return self._as_text(behaviour, text, size, lanes)
        # Range analysis knows that a comparison gives 0 or 1, and that filtering stays between them.
        if name == "tg4" and not text.endswith("Cube"):
            passed = self._as_text(behaviour._replace(gives_float=False), text, 1, lanes)
            return self._builder.apply(f"b2f{size}", size, passed)
        return self._as_text(behaviour._replace(greatest=(FORMATS[size].one,) * lanes), text, size, lanes)

    def _deref(self, text: str, size: int, lanes: int) -> Instruction:
        found = _DEREF.fullmatch(text)
        if not found:
            raise self._refusal()
        base_name = found["record"] or found["array"] or found["pointer"]
        operands = self.lookup([base_name]) if base_name else []
        base = self._pointers.get(operands[0]) if operands else None
        variable, path = (base.variable, base.path) if base else (None, None)
        step: Hashable
        is_same = base and (base.mode, base.type, operands[0].size, operands[0].lanes) == (
            found["mode"],
            found["type"],
            size,
            lanes,
        )
        if found["pointer"] and is_same and not self._around.has_pointer_arithmetic:
            return operands[0]  # the cast changes nothing
        if not operands:
            variable, path = found["variable"], ()
            if variable not in self._around.variables:
                raise self._refusal("names a variable that the dump does not declare")
            step = self._around.variables[variable].key
        elif found["record"]:
            step, path = found["member"], None if path is None else (*path, found["member"])
        elif found["pointer"]:
            step, variable, path = (
                found["stride"] if self._around.has_pointer_arithmetic else None,
                None,
                None,
            )
        elif found["index"] == "*":
            step, path = "*", None
        else:
            is_number = found["index"][0] in "-0123456789"
            index = self._builder.constant(size, int(found["index"])) if is_number else None
            operands += [index] if index else self.lookup([found["index"]])
            is_inside = index and found["step"] == "array" and index.value[0] < _length(base)
            step, path = None, (*path, found["index"]) if is_inside and path is not None else None
        name = text.split()[0]
        key = (name, step, found["mode"], found["type"], size, lanes)
        shown = name if operands else f"&{variable}"
        made = self._builder.opaque(Behaviour(Kind.PURE, key, shown), operands, size, lanes)
        self._pointers[made] = _Pointer(found["mode"], found["type"], variable, path)
        if operands and path is not None:
            self._plain_uses.add((operands[0], made))
        return made

    def _intrinsic(self, name: str, text: str, size: int, lanes: int) -> Instruction:
        text = _COMMENT.sub("", _with_named_indices(text))
        operands = self.lookup(self.names_in(text))
        # What follows the operands, which are printed without an equals sign.
        listed = re.sub(r"^ \((?:%(?:, %)*)?\)", "", self._blanked(text)).strip().removeprefix("(")
        pairs = [index.partition("=") for index in listed.removesuffix(")").split(", ") if index]
        indices = {index: value for index, _, value in pairs if index not in hints_of(name)}
        names = {index for index, _, _ in pairs if not _INDEX.fullmatch(index)}
        if len(names) < len(pairs) or re.search(r"[(,] ?r\d+\b", text):
            return self._as_effect(name, name + text, size, lanes)
        kind, space, is_input = intrinsic_named(name)
        access = set(indices.get("access", "none").split("|")) - {"0"}
        if "access" in indices:
            indices["access"] = "|".join(sorted(access - ACCESS_HINTS))
        pointer = self._pointers.get(operands[0]) if operands else None
        if pointer and name in ("load_deref", "store_deref", "deref_atomic", "deref_atomic_swap"):
            space = SPACE_OF_MODE.get(pointer.mode)
            is_input = name == "load_deref" and (space == "buffer" or pointer.mode in INPUT_MODES)
            if name == "load_deref" and self._is_read_only(pointer):
                kind = Kind.PURE
        # Before Mesa 23.2 the flags are a number, in which 4 is volatile.
        is_volatile = any(int(x) & 4 for x in access if _INDEX.fullmatch(x))
        is_ordered = is_volatile or bool(access & {"volatile", "atomic"})
        if is_ordered:
            kind = Kind.EFFECT
        elif kind is Kind.READ and "reorderable" in access:
            kind = Kind.PURE
        is_plain = name in ("load_deref", "store_deref") and not indices.get("access")
        behaviour = Behaviour(kind, None, name, space=space, is_input=is_input)
        behaviour = behaviour._replace(
            greatest=self._greatest(name, lanes), has_hidden_bound=bool(BOUNDED.fullmatch(name))
        )
        if (discard := DISCARDS.fullmatch(name)) and [x.size for x in operands] in ([], [1]):
            behaviour = behaviour._replace(key=discard[1], discards=True, is_conditional=bool(operands))
            return self._builder.opaque(behaviour, operands)
        if PLAIN_STORES.fullmatch(name) and not size and operands[1:] and not is_ordered:
            # The outputs of other stages may be removed when they are linked.
            is_visible = space == "buffer" or (space == "output" and self._around.stage == "FRAGMENT")
            behaviour = behaviour._replace(stored=int(name == "store_deref"), is_visible=is_visible)
        if name == "load_workgroup_size" and self._around.workgroup_size and lanes == 3 and size >= 16:
            return self._builder.constant(size, *self._around.workgroup_size)
        if name == "load_front_face_fsign" and (size, lanes) == (32, 1):
            return self._sign_of_face()
        if is_plain and (len(operands), bool(size)) != ((1, True) if name == "load_deref" else (2, False)):
            raise self._refusal()
        if pointer and is_plain and pointer.variable in self._promoted:
            return self._promoted_access(pointer, operands[1:], indices, size, lanes)
        if not indices.get("access") and (split := self._split(behaviour, operands, indices, size, lanes)):
            return split
        made = self._whole(behaviour, operands, indices, size, lanes)
        if pointer and is_plain and pointer.path is not None and operands[0] not in operands[1:]:
            self._plain_uses.add((operands[0], made))
        return made

    def _sign_of_face(self) -> Instruction:
        builder, single = self._builder, FORMATS[32]
        signs = builder.constant(32, single.one), builder.constant(32, single.one | 1 << 31)
        return builder.apply("bcsel", 32, self._intrinsic("load_front_face", "", 1, 1), *signs)

    def _is_read_only(self, pointer: _Pointer) -> bool:
        if pointer.mode == "system" and pointer.variable is not None:
            declaration = self._around.variables[pointer.variable].line
            return not re.search("HELPER_INVOCATION|RAY_T_MAX|volatile", declaration)
        return pointer.mode in INPUT_MODES or pointer.mode == "constant"

    def _written_lanes(self, indices: dict[str, str], value: Instruction) -> Sequence[int]:
        letters = indices.get("wrmask")
        if letters is None:
            return range(value.lanes)
        if not _WRITTEN_LANES.fullmatch(letters) or any(x >= value.lanes for x in swizzle_of(letters)):
            raise self._refusal("has a write mask that does not fit its value")
        return swizzle_of(letters)

    def _promoted_access(
        self, pointer: _Pointer, stored: list[Instruction], indices: dict[str, str], size: int, lanes: int
    ) -> Instruction:
        builder = self._builder
        if not stored:
            return builder.vector([builder.load((pointer, lane), size) for lane in range(lanes)])
        for lane in self._written_lanes(indices, stored[0]):
            builder.store((pointer, lane), builder.swizzled(stored[0], (lane,)))
        return stored[0]

    def _whole(
        self,
        behaviour: Behaviour,
        operands: list[Instruction],
        indices: dict[str, str],
        size: int,
        lanes: int,
    ) -> Instruction:
        name = behaviour.name
        key = (name, *sorted(indices.items()), size, lanes, *[(x.size, x.lanes) for x in operands])
        ignored: frozenset[tuple[int, int]] = frozenset()
        floats: frozenset[int] = frozenset()
        if name == "store_deref" and len(operands) == 2:
            written = self._written_lanes(indices, operands[1])
            ignored = frozenset((1, lane) for lane in range(operands[1].lanes) if lane not in written)
        elif name.startswith(("ddx", "ddy")):
            floats = frozenset({0})
        gives_float = bool(floats or _SIZED_FLOAT.fullmatch(indices.get("dest_type", "")))
        behaviour = behaviour._replace(
            key=key, ignored=ignored, floats=floats, gives_float=behaviour.gives_float or gives_float
        )
        return self._builder.opaque(behaviour, operands, size, lanes)

    def _split(
        self,
        behaviour: Behaviour,
        operands: list[Instruction],
        indices: dict[str, str],
        size: int,
        lanes: int,
    ) -> Instruction | None:
        """One access for each lane, so that it does not matter how they are grouped into vectors."""
        builder, name = self._builder, behaviour.name
        is_store = name.startswith("store_")
        if len(operands) < 1 + is_store or is_store == bool(size) or operands[-1].lanes != 1:
            return None
        stored = operands[0] if is_store else None
        width = stored.size if stored else size
        kept = {index: value for index, value in indices.items() if index != "wrmask"}
        by_offset = BY_OFFSET.fullmatch(name) and width >= 8 and kept.pop("offset_shift", "0") == "0"
        by_component = (
            BY_COMPONENT.fullmatch(name)
            and width == 32
            and _INDEX.fullmatch(kept.get("component", ""))
            and not re.search(r"xfb2?\(\w|gs_streams", str(kept))
        )
        if not (by_offset or by_component) or not _INDEX.fullmatch(kept.get("base", "0")):
            return None
        base = int(kept.pop("base")) if by_offset and "base" in kept else None
        if by_component:
            is_float = _SIZED_FLOAT.fullmatch(kept.get("dest_type", ""))
            behaviour = behaviour._replace(gives_float=bool(is_float))
            # Between stages only bits pass. An attribute or a colour is converted, by its type.
            if (self._around.stage, is_store) not in (("VERTEX", False), ("FRAGMENT", True)):
                kept.pop("src_type" if is_store else "dest_type", None)
        behaviour = behaviour._replace(is_at_byte=bool(by_offset))
        parts = []
        for lane in self._written_lanes(indices, stored) if stored else range(lanes):
            own = [builder.swizzled(stored, (lane,)), *operands[1:]] if stored else operands.copy()
            if by_offset:
                own[-1] = self._address(own[-1], lane * width // 8, base)
            else:
                kept["component"] = str(int(indices["component"]) + lane)
            if (stored.lanes if stored else lanes) > 1:
                behaviour = behaviour._replace(part=f"component {lane}")
            parts.append(self._whole(behaviour, own, kept, size, min(lanes, 1)))
        return stored or builder.vector(parts)

    def _address(self, offset: Instruction, step: int, base: int | None) -> Instruction:
        """Drivers differ on whether adding the base wraps, so here it does not."""
        builder = self._builder
        if offset.op == CONSTANT:
            moved = (offset.value[0] + step) % (1 << offset.size)
            return (
                builder.constant(offset.size, moved) if base is None else builder.constant(64, moved + base)
            )
        if step:
            offset = builder.apply("iadd", offset.size, offset, builder.constant(offset.size, step))
        if base is None:
            return offset
        return builder.apply("iadd", 64, builder.apply("u2u64", 64, offset), builder.constant(64, base))

    def _greatest(self, name: str, lanes: int) -> tuple[int, ...]:
        """Passes use what the workgroup's size says of an invocation's place in it."""
        extent = self._around.workgroup_size
        if extent and name == "load_local_invocation_id" and lanes == 3:
            return tuple(length - 1 for length in extent)
        if extent and name == "load_local_invocation_index" and lanes == 1:
            return (prod(extent) - 1,)
        return ()

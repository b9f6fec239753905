"""Reading an `impl` for comparing: what has no model gets its behaviour, and all its operands."""

import re
from collections.abc import Hashable
from math import prod
from typing import NamedTuple

from ...terms.formats import FORMATS
from ..behaviour import INERT, Behaviour, Kind
from ..builder import Builder
from ..program import BRANCH, OPAQUE_ALU, Function, Instruction, NotUnderstoodError
from .accesses import IntrinsicBuilder
from .dialect import Dialect
from .header import DeclaredVariable, without_serial
from .indices import NUMBER, Indices, indices_in, with_named_indices, written_lanes
from .instructions import Line, Lines, swizzle_of
from .intrinsics import (
    ACCESS_HINTS,
    BOUNDED,
    DISCARDS,
    INPUT_MODES,
    NO_MEMORY,
    PLAIN_STORES,
    SPACE_OF_MODE,
    intrinsic_named,
)
from .reader import NirReader
from .syntax import BLOCK, EFFECT, KEYWORD, NAME, OPERAND, REFERENCES, REMARK

_INTRINSIC = re.compile(r"(?:@|intrinsic )(\w+)")
_COMMENT = re.compile(r"\s*/\*.*?\*/|\s+//.*")
_DEREF = re.compile(
    rf"deref_(?:var &(?P<variable>\S*)|struct &(?P<record>{NAME})->(?P<member>\S+)"
    rf"|(?P<step>array|ptr_as_array) &\(\*(?P<array>{NAME})\)"
    rf"\[(?P<index>-?\d{{1,20}}|\*|{NAME})(?: \([^()]*\))?\]"
    rf"|cast \(.*? \*\)(?P<pointer>{NAME}).*?)"
    r" \((?P<mode>[a-z_|]+) (?:(?:high|medium|low)p )?(?P<type>[^)]*)\)"
    r"(?:\s*\((?:ptr_stride=(?P<stride>\d+)[^)]*|in bounds)\))?"
)
_TEXTURE = re.compile(r"(?:\(\w+\))?(\w+) .*\((?:coord|texture\w*)\)")
_GIVE_TEXELS = frozenset({"tex", "txb", "txl", "txd", "txf", "txf_ms", "tg4"})
_MAY_DIFFERENTIATE = frozenset({"tex", "txb", "lod", "gradient_pan", "sparse_residency_intel"})


class Surroundings(NamedTuple):
    variables: dict[str, DeclaredVariable]
    workgroup_size: tuple[int, ...] | None
    max_subgroup_size: int | None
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


class TransparentNirReader(NirReader):
    """The variables in `promoted` become SSA values. After a reading, `promotable` tells which could."""

    def __init__(
        self, lines: Lines, file: str, dialect: Dialect, around: Surroundings, promoted: frozenset[str]
    ) -> None:
        super().__init__(lines, file, dialect)
        self._around = around
        self._promoted = promoted
        self._builder = Builder(self.block)
        self._intrinsics = IntrinsicBuilder(self._builder, around.stage)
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
        builder.loops = self.structure.loop_headers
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
        behaviour = behaviour._replace(has_hidden_bound=name == "texture_samples")
        if name in _MAY_DIFFERENTIATE or "implicit lod" in text:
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
        # Only a cast chooses among the types of one name. Elsewhere the type follows from the variable.
        type_name = found["type"] if found["pointer"] else without_serial(found["type"])
        key = (name, step, found["mode"], type_name, size, lanes)
        shown = name if operands else f"&{variable}"
        made = self._builder.opaque(Behaviour(Kind.PURE, key, shown), operands, size, lanes)
        self._pointers[made] = _Pointer(found["mode"], found["type"], variable, path)
        if operands and path is not None:
            self._plain_uses.add((operands[0], made))
        return made

    def _intrinsic(self, name: str, text: str, size: int, lanes: int) -> Instruction:
        text = _COMMENT.sub("", with_named_indices(text))
        operands = self.lookup(self.names_in(text))
        indices = indices_in(name, self._blanked(text))
        if indices is None or re.search(r"[(,] ?r\d+\b", text):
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
        is_volatile = any(int(x) & 4 for x in access if NUMBER.fullmatch(x))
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
        if not indices.get("access") and (
            split := self._intrinsics.split(behaviour, operands, indices, size, lanes)
        ):
            return split
        made = self._intrinsics.whole(behaviour, operands, indices, size, lanes)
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

    def _promoted_access(
        self, pointer: _Pointer, stored: list[Instruction], indices: Indices, size: int, lanes: int
    ) -> Instruction:
        builder = self._builder
        if not stored:
            return builder.vector([builder.load((pointer, lane), size) for lane in range(lanes)])
        for lane in written_lanes(indices, stored[0]):
            builder.store((pointer, lane), builder.swizzled(stored[0], (lane,)))
        return stored[0]

    def _greatest(self, name: str, lanes: int) -> tuple[int, ...]:
        """Passes use what the size of a workgroup or a subgroup says of an invocation's place in it."""
        extent, subgroup = self._around.workgroup_size, self._around.max_subgroup_size
        if subgroup and name == "load_subgroup_invocation" and lanes == 1:
            return (subgroup - 1,)
        if subgroup and name == "load_subgroup_size" and lanes == 1:
            return (subgroup,)
        if extent and name == "load_local_invocation_id" and lanes == 3:
            return tuple(length - 1 for length in extent)
        if extent and name == "load_local_invocation_index" and lanes == 1:
            return (prod(extent) - 1,)
        return ()

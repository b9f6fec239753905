"""Building an intrinsic for comparing: whole, or as one load or store for each of its lanes."""

import re

from ..behaviour import Behaviour
from ..builder import Builder
from ..program import CONSTANT, Instruction
from .indices import NUMBER, Indices, written_lanes
from .intrinsics import BY_COMPONENT, BY_OFFSET

_SIZED_FLOAT = re.compile(r"float\d*")


class IntrinsicBuilder:
    def __init__(self, builder: Builder, stage: str) -> None:
        self._builder = builder
        self._stage = stage

    def whole(
        self,
        behaviour: Behaviour,
        operands: list[Instruction],
        indices: Indices,
        size: int,
        lanes: int,
    ) -> Instruction:
        name = behaviour.name
        key = (name, *sorted(indices.items()), size, lanes, *[(x.size, x.lanes) for x in operands])
        ignored: frozenset[tuple[int, int]] = frozenset()
        floats: frozenset[int] = frozenset()
        if name == "store_deref" and len(operands) == 2:
            written = written_lanes(indices, operands[1])
            ignored = frozenset((1, lane) for lane in range(operands[1].lanes) if lane not in written)
        elif name.startswith(("ddx", "ddy")):
            floats = frozenset({0})
        gives_float = bool(floats or _SIZED_FLOAT.fullmatch(indices.get("dest_type", "")))
        behaviour = behaviour._replace(
            key=key, ignored=ignored, floats=floats, gives_float=behaviour.gives_float or gives_float
        )
        return self._builder.opaque(behaviour, operands, size, lanes)

    def split(
        self,
        behaviour: Behaviour,
        operands: list[Instruction],
        indices: Indices,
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
            and NUMBER.fullmatch(kept.get("component", ""))
            and not re.search(r"xfb2?\(\w|gs_streams", str(kept))
        )
        if not (by_offset or by_component) or not NUMBER.fullmatch(kept.get("base", "0")):
            return None
        base = int(kept.pop("base")) if by_offset and "base" in kept else None
        if by_component:
            is_float = _SIZED_FLOAT.fullmatch(kept.get("dest_type", ""))
            behaviour = behaviour._replace(gives_float=bool(is_float))
            # Between stages only bits pass. An attribute or a colour is converted, by its type.
            if self._stage not in ("", "FRAGMENT" if name.endswith("output") else "VERTEX"):
                kept.pop("src_type" if is_store else "dest_type", None)
        behaviour = behaviour._replace(is_at_byte=bool(by_offset))
        parts = []
        for lane in written_lanes(indices, stored) if stored else range(lanes):
            own = [builder.swizzled(stored, (lane,)), *operands[1:]] if stored else operands.copy()
            if by_offset:
                own[-1] = self._address(own[-1], lane * width // 8, base)
            else:
                kept["component"] = str(int(indices["component"]) + lane)
            if (stored.lanes if stored else lanes) > 1:
                behaviour = behaviour._replace(part=f"component {lane}")
            parts.append(self.whole(behaviour, own, kept, size, min(lanes, 1)))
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

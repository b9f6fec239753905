"""The edges between blocks, from the nesting of ifs and loops."""

from dataclasses import dataclass, field

from ..program import Block


class StructureError(Exception):
    pass


@dataclass
class _If:
    waiting: list[Block]  # the block that tests, and after `else` the end of the first arm


@dataclass
class _Loop:
    first: int  # the header's place in the list of blocks
    breaks: list[Block] = field(default_factory=list)
    continues: list[Block] = field(default_factory=list)


class Structure:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._falling: list[Block] = []  # these flow into the next block
        self._open: list[_If | _Loop] = []
        self._loops: list[_Loop] = []

    @property
    def depth(self) -> int:
        return len(self._open)

    @property
    def loop_headers(self) -> tuple[Block, ...]:
        return tuple([self.blocks[loop.first] for loop in self._loops if loop.first < len(self.blocks)])

    def start_block(self, name: str) -> Block:
        block = Block(name)
        for source in self._falling:
            source.branch_to(block)
        self.blocks.append(block)
        self._falling = [block]
        return block

    def follow(self, keyword: str) -> None:
        """Take account of `if`, `else`, `loop`, `} continue`, `}` or a jump."""
        inner = self._open[-1] if self._open else None
        if keyword == "if":
            self._open.append(_If(self._falling.copy()))
        elif keyword == "loop":
            self._loops.append(_Loop(len(self.blocks)))
            self._open.append(self._loops[-1])
        elif keyword == "} else" and isinstance(inner, _If):
            inner.waiting, self._falling = self._falling, inner.waiting
        elif keyword == "} continue" and isinstance(inner, _Loop):
            self._falling, inner.continues = self._falling + inner.continues, []
        elif keyword == "}" and isinstance(inner, _If):
            self._falling = list(dict.fromkeys(inner.waiting + self._falling))
            self._open.pop()
        elif keyword == "}" and isinstance(inner, _Loop) and inner.first < len(self.blocks):
            for source in dict.fromkeys(inner.continues + self._falling):
                source.branch_to(self.blocks[inner.first])
            self._falling = inner.breaks
            self._open.pop()
            self._loops.pop()
        elif keyword in ("break", "continue") and self._loops:
            loop = self._loops[-1]
            (loop.breaks if keyword == "break" else loop.continues).extend(self._falling)
            self._falling = []
        elif keyword in ("return", "halt", "abort"):
            self._falling = []
        else:
            raise StructureError(f"'{keyword}' does not fit the ifs and loops around it")

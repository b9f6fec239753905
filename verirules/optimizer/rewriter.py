"""Rewriting a function to a fixed point: rules, constant folding, copies, common subexpressions, dead code.

Instructions are visited operands first, so one sweep does nearly all the work and takes linear time.
`Instruction.pending` is the worklist: later sweeps look only at what a change may have affected.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence

from ..errors import InputError
from ..ir.flags import PINNED
from ..ir.program import COPIES, FIXED, IDENTITY, PHI, Block, Function, Instruction, move, pick
from ..rules.pattern import Rule
from .folding import fold
from .replacement import build_replacement, unattached
from .rulebook import Match, Pass, Rulebook

MAX_SWEEPS = 100  # of one pass
SPARE_REWRITES, REWRITES_PER_INSTRUCTION = 2000, 10  # together, the bound for one pass
_REACH = 4  # how many levels of users a change can give a new match
_FEW_USERS = 2

# Told of each value just before another replaces it, and of the match if a rule is the reason.
Observer = Callable[[Instruction, Instruction, Match | None], None]


class RewriteError(InputError):
    """The input is sound, but optimizing it failed."""


class CycleError(RewriteError):
    def __init__(self, function: Function, rules: list[Rule]) -> None:
        listed = "; ".join(f"{rule.location}: {rule.text}" for rule in rules)
        super().__init__(f"the rules do not settle in {function.name}; these keep firing: {listed}")
        self.rules = rules


def remove_dead(function: Function) -> None:
    """Drop all that nothing fixed depends on, cycles of phis included."""
    live = {x for x in function.instructions() if x.op in FIXED}
    for block in function.blocks:
        if not block.is_reachable:
            live.update(block.instructions)
    stack = list(live)
    while stack:
        for operand in stack.pop().operands:
            if operand not in live:
                live.add(operand)
                stack.append(operand)
    for block in function.order:
        if live.issuperset(block.instructions):
            continue
        for instruction in block.instructions:
            if instruction.block and instruction not in live:
                function.changed |= instruction.opcode is not None and instruction.op not in COPIES
                instruction.detach()
        block.instructions = [instruction for instruction in block.instructions if instruction.block]


class Rewriter:
    def __init__(self, function: Function, book: Rulebook, observers: Sequence[Observer] = ()) -> None:
        self.function = function
        self.book = book
        self.observers = observers
        self.fired: Counter[Rule] = Counter()
        self._recent: deque[Rule] = deque(maxlen=MAX_SWEEPS // 2)
        self._available: dict[tuple[object, ...], Instruction] = {}
        self._sweep = 0
        self._unfinished = False  # something behind the sweep is pending again
        self._budget = 0

    def run(self) -> None:
        """Raises CycleError if the rules do not settle. The function is still correct then."""
        remove_dead(self.function)
        size = sum(len(block.instructions) for block in self.function.order)
        self._run_sweep(Pass([]), everything=True)
        for rules in self.book.passes:
            self._budget = SPARE_REWRITES + REWRITES_PER_INSTRUCTION * size
            self._recent.clear()
            self._run_sweep(rules, everything=True)
            for _ in range(MAX_SWEEPS):
                if not self._unfinished:
                    break
                self._run_sweep(rules, everything=False)
            else:
                self._stop_if_cycling()
        remove_dead(self.function)

    def _stop_if_cycling(self) -> None:
        if repeated := [rule for rule, count in Counter(self._recent).items() if count > 1]:
            raise CycleError(self.function, repeated)

    def _run_sweep(self, rules: Pass, everything: bool) -> None:
        sweep = self._sweep = self._sweep + 1
        self._unfinished = False
        roots = rules.by_op if everything else ()
        for block in self.function.order:
            kept = []
            for instruction in block.instructions:
                if instruction.block is None:
                    continue
                if instruction.pending or instruction.op in roots:
                    new = self._visit(instruction, block, rules, everything)
                    if new is not None:
                        kept += self._settle(new, block, rules)
                        continue
                instruction.seen = sweep
                kept.append(instruction)
            block.instructions = kept

    def _settle(self, new: Sequence[Instruction], block: Block, rules: Pass) -> list[Instruction]:
        kept, stack = [], list(reversed(new))
        while stack:
            instruction = stack.pop()
            if instruction.block:
                newer = self._visit(instruction, block, rules, everything=True)
                if newer is None:
                    instruction.seen = self._sweep
                    kept.append(instruction)
                else:
                    stack += reversed(newer)
        return kept

    def _visit(
        self, root: Instruction, block: Block, rules: Pass, everything: bool
    ) -> Sequence[Instruction] | None:
        """None if the instruction stays; otherwise the new instructions that take its place."""
        if reach := root.pending:
            root.pending = 0
            if simpler := self._simplified(root, block):
                return self._replace(root, simpler, block, None)
            if reach > 1 and not everything and root.opcode:
                for user in root.users:
                    self._revisit(user, reach - 1)
        if root.op in rules.by_op:
            for entry in rules.candidates(root):
                match = entry.matcher(root, entry.accept)
                if not match:
                    continue
                value = build_replacement(match, self.function, self.book.strict)
                if value and self.function.target.upholds(match.values, value, unattached(value)):
                    self._count(entry.rule)
                    return self._replace(root, value, block, match)
        return None

    def _count(self, rule: Rule) -> None:
        self.fired[rule] += 1
        self._recent.append(rule)
        self._budget -= 1
        if self._budget < 0:
            raise CycleError(self.function, list(dict.fromkeys(self._recent)))

    def _revisit(self, instruction: Instruction, reach: int) -> None:
        if instruction.pending < reach and instruction.op not in FIXED:
            instruction.pending = reach
            self._unfinished |= instruction.seen == self._sweep

    def _simplified(self, root: Instruction, block: Block) -> Instruction | None:
        opcode = root.opcode
        if root.value:
            return self._earlier_twin(root, block, (root.size, root.value))
        if opcode is None:
            others = set(root.operands) - {root} if root.op == PHI else set()
            return others.pop() if len(others) == 1 and not root.flags & PINNED else None
        operands = root.operands
        for operand in operands:
            if operand.op in COPIES:
                self._read_through_copies(root)
                operands = root.operands
                break
        if operands[0].value and (folded := fold(root, self.function.controls, self.book.strict)):
            return folded
        swizzles = root.swizzles
        if root.op in COPIES and operands.count(operands[0]) == len(operands):
            swizzle = sum(swizzles, ())
            if swizzle == IDENTITY[operands[0].lanes]:
                return operands[0]
            if root.op != "mov":
                return move(operands[0], swizzle)
        if opcode.commutative and (id(operands[0]), swizzles[0]) > (id(operands[1]), swizzles[1]):
            operands, swizzles = [*operands[1::-1], *operands[2:]], [*swizzles[1::-1], *swizzles[2:]]
        return self._earlier_twin(root, block, (root.op, root.flags, root.lanes, *operands, *swizzles))

    def _earlier_twin(self, root: Instruction, block: Block, key: tuple[object, ...]) -> Instruction | None:
        twin = self._available.setdefault(key, root)
        if twin is root:
            return None
        if twin.block:
            if twin.seen != self._sweep:
                self._revisit(twin, 1)  # it comes later, and may find this one
            elif twin.block.dominates(block):
                return twin
        self._available[key] = root
        return None

    def _read_through_copies(self, root: Instruction) -> None:
        old, operands, swizzles = root.operands, list(root.operands), list(root.swizzles)
        for index, copy in enumerate(old):
            if copy.op == "mov":
                operands[index], swizzles[index] = copy.operands[0], pick(copy.swizzles[0], swizzles[index])
            elif copy.op in COPIES and len({copy.operands[lane] for lane in swizzles[index]}) == 1:
                operands[index] = copy.operands[swizzles[index][0]]
                swizzles[index] = tuple([copy.swizzles[lane][0] for lane in swizzles[index]])
        if operands != old:
            root.set_operands(operands)
            root.swizzles = swizzles
            self._release([copy for copy, operand in zip(old, operands, strict=True) if copy is not operand])

    def _replace(
        self, old: Instruction, value: Instruction, block: Block, match: Match | None
    ) -> Sequence[Instruction]:
        new = unattached(value)
        for instruction in new:
            instruction.attach(block)
        for observe in self.observers:
            observe(old, value, match)
        if match:
            self.book.ranges.remembered.clear()
            self.function.changed = True
        for user in old.users:
            self._revisit(user, _REACH)
        old.replace_uses(value)
        self._release([old])
        return new

    def _release(self, stack: list[Instruction]) -> None:
        """These have lost a user. Remove what is dead now, and look again at what has few users left."""
        while stack:
            value = stack.pop()
            if value.block is None or value.op in FIXED:
                continue
            if not value.users:
                self.function.changed |= value.opcode is not None and value.op not in COPIES
                value.detach()
                stack += value.operands
            elif value.opcode and len(value.users) <= _FEW_USERS:
                self._revisit(value, 1)
                if len(value.users) == 1:
                    self._revisit(next(iter(value.users)), _REACH - 1)

"""Rewriting a function to a fixed point: rules, constant folding, copies, common subexpressions, dead code.

A pass runs in rounds, as a driver runs it. A round matches the last instruction first, as nir_search.c does,
so that a large pattern wins over its parts. Then a sweep from the top tidies what changed. That order can
take quadratic time, so what a linear amount of work leaves unsettled is finished with operands first.
`Instruction.pending` marks what a change may have affected; nothing else is looked at twice.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence

from ..errors import InputError
from ..ir.flags import PINNED
from ..ir.program import COPIES, FIXED, IDENTITY, PHI, Block, Function, Instruction, move, pick
from ..rules.pattern import Rule
from .dead_code import remove, remove_dead
from .folding import fold, fold_select
from .lanes import split_lanes
from .replacement import build_replacement, unattached
from .rulebook import Match, Pass, Rulebook

MAX_ROUNDS = 24  # of one pass in Mesa's order
MAX_SWEEPS = 100  # of one pass with operands first
SPARE_REWRITES, REWRITES_PER_INSTRUCTION = 2000, 10  # together, the bound for one pass
_SHARE_OF_ROUNDS = 5  # Mesa's order gets one part in so many of that bound
_REACH = 4  # how many levels of users a change can give a new match, unless a search is deeper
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


class Rewriter:
    def __init__(self, function: Function, book: Rulebook, observers: Sequence[Observer] = ()) -> None:
        self.function = function
        self.book = book
        self.observers = observers
        self.fired: Counter[Rule] = Counter()
        self._recent: deque[Rule] = deque(maxlen=MAX_SWEEPS // 2)
        self._available: dict[tuple[object, ...], Instruction] = {}
        self._successors: dict[Instruction, Sequence[Instruction]] = {}  # what the next sweep puts in place
        self._untidy: set[Block] = set(function.order)  # those with work for a sweep
        self._sweep = 0
        self._swept: Block | None = None  # where the sweep is
        self._reach = 1  # of the marks that a change leaves; between rounds `_affected` looks further
        self._budget = 0

    def run(self, endless_rounds: bool = False) -> None:
        """Raises CycleError if the rules do not settle, and the function is then of no use.

        With `endless_rounds` it never leaves Mesa's order, so rules cycle here if they do there.
        """
        remove_dead(self.function)
        size = sum(len(block.instructions) for block in self.function.order)
        self._run_sweep(None)
        for rules in self.book.passes:
            self._budget = SPARE_REWRITES + REWRITES_PER_INSTRUCTION * size
            self._recent.clear()
            self._run_pass(rules, endless_rounds)
        remove_dead(self.function)

    def _run_pass(self, rules: Pass, endless_rounds: bool) -> None:
        self._reach, reach, roots = 1, max(_REACH, rules.depth), rules.by_op
        waiting = [x for block in self.function.order for x in block.instructions if x.op in roots]
        reserve = -1 if endless_rounds else self._budget - self._budget // _SHARE_OF_ROUNDS
        for _ in range(self._budget if endless_rounds else MAX_ROUNDS):
            waiting = self._run_round(waiting, rules, reserve)
            if waiting:
                break
            if not self._untidy:
                return
            waiting = self._affected(self._run_sweep(None), reach)
        self._reach = reach
        for block in self._untidy:
            for instruction in block.instructions:
                instruction.pending = instruction.pending and reach
        for instruction in waiting:
            self._revisit(instruction, 1)
        for _ in range(MAX_SWEEPS):
            if not self._untidy:
                return
            self._run_sweep(rules)
        if repeated := [rule for rule, count in Counter(self._recent).items() if count > 1]:
            raise CycleError(self.function, repeated)

    def _affected(self, changed: list[Instruction], reach: int) -> list[Instruction]:
        """These and so many levels of their users, in the order of the program."""
        found = level = set(changed)
        for _ in range(reach - 1):
            level = {user for value in level if value.opcode for user in value.users} - found
            found |= level
        blocks = {instruction.block for instruction in found}
        return [
            x for block in self.function.order if block in blocks for x in block.instructions if x in found
        ]

    def _run_round(self, waiting: list[Instruction], rules: Pass, reserve: int) -> list[Instruction]:
        """Match from last to first, and then the users of what changed. Returns what it had no budget for.

        New instructions wait for the next round.
        """
        queue, roots = deque(reversed(waiting)), rules.by_op
        while queue:
            root = queue.popleft()
            if root.op in roots and root.block and (found := self._first_match(root, rules)):
                value, match = found
                queue += [user for user in root.users if user.block and user.block.is_reachable]
                self._untidy.add(root.block)
                self._successors[root] = self._replace(root, value, root.block, match)
                if self._budget < reserve:
                    break
        return list(queue)

    def _run_sweep(self, rules: Pass | None) -> list[Instruction]:
        """Visit what is pending, operands first. Returns those of them that stay."""
        sweep = self._sweep = self._sweep + 1
        visited: list[Instruction] = []
        for block in self.function.order:
            if block not in self._untidy:
                continue
            self._untidy.remove(block)
            self._swept = block
            kept: list[Instruction] = []
            for instruction in block.instructions:
                if instruction.block is None:
                    if instruction in self._successors:
                        self._settle(self._successors.pop(instruction), rules, kept, visited)
                    continue
                if instruction.pending:
                    new = self._visit(instruction, block, rules)
                    if new is not None:
                        self._settle(new, rules, kept, visited)
                        continue
                    visited.append(instruction)
                instruction.seen = sweep
                kept.append(instruction)
            block.instructions = kept
        self._swept = None
        return visited

    def _settle(
        self,
        new: Sequence[Instruction],
        rules: Pass | None,
        kept: list[Instruction],
        visited: list[Instruction],
    ) -> None:
        """Visit new instructions, and add to both lists those that stay."""
        stack = list(reversed(new))
        while stack:
            instruction = stack.pop()
            if instruction.block is None:
                stack += reversed(self._successors.pop(instruction, ()))
            elif (newer := self._visit(instruction, instruction.block, rules)) is not None:
                stack += reversed(newer)
            else:
                instruction.seen = self._sweep
                kept.append(instruction)
                visited.append(instruction)

    def _visit(self, root: Instruction, block: Block, rules: Pass | None) -> Sequence[Instruction] | None:
        """None if the instruction stays; otherwise the new instructions that take its place."""
        reach, root.pending = root.pending, 0
        if simpler := self._simplified(root, block):
            return self._replace(root, simpler, block, None)
        if reach > 1 and root.opcode:
            for user in root.users:
                self._revisit(user, reach - 1)
        if rules and root.op in rules.by_op and (found := self._first_match(root, rules)):
            return self._replace(root, found[0], block, found[1])
        return None

    def _first_match(self, root: Instruction, rules: Pass) -> tuple[Instruction, Match | None] | None:
        for entry in rules.candidates(root):
            match = entry.matcher(root, entry.accept)
            if not match:
                continue
            value = build_replacement(match, self.function, self.book.strict)
            if value and self.function.target.upholds(match.values, value, unattached(value)):
                self._count(entry.rule)
                return value, match
        if rules.splits and rules.splits(root) and (value := split_lanes(root)):
            return value, None
        return None

    def _count(self, rule: Rule) -> None:
        self.fired[rule] += 1
        self._recent.append(rule)
        self._budget -= 1
        if self._budget < 0:
            raise CycleError(self.function, list(dict.fromkeys(self._recent)))

    def _revisit(self, instruction: Instruction, reach: int) -> None:
        block = instruction.block
        if instruction.pending < reach and instruction.op not in FIXED and block and block.is_reachable:
            instruction.pending = reach
            if block is not self._swept or instruction.seen == self._sweep:
                self._untidy.add(block)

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
        has_select = operands[0].op == "bcsel" or operands[-1].op == "bcsel"
        if has_select and (folded := fold_select(root, self.function, self.book.strict)):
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
            if twin.seen == self._sweep if twin.block is block else twin.block.dominates(block):
                return twin
            if block.dominates(twin.block):
                self._revisit(twin, 1)  # it comes later, and will find this one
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
            self._revisit(user, self._reach)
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
                remove(value, self.function)
                stack += value.operands
            elif value.opcode and len(value.users) <= _FEW_USERS:
                self._revisit(value, 1)
                if len(value.users) == 1:
                    self._revisit(next(iter(value.users)), max(self._reach - 1, 1))

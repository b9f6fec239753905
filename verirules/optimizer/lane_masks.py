"""What is known of ACO's booleans, and whether a lane mask is needed as one.

Chains of any length must collapse, so answers are kept in `Instruction.facts` and found without recursion.
"""

from collections.abc import Callable, Iterator

from ..ir.facts import KNOWN, MASK_UNUSED, MASK_USED, NOT_ZERO, UNIFORM_MASK, ZERO_OR_ONE
from ..ir.program import BRANCH, CONSTANT, Instruction
from ..opcodes.scalar import READS_SCC, RESULT_OF, SETS_SCC
from ..terms.integers import mask

MAX_SIBLINGS = 32  # the search for an instruction's other result gives up beyond this, and so stays linear

_LOGIC = frozenset(f"s_{op}_b{size}" for op in ("and", "or", "xor", "not") for size in (32, 64))
# The facts that hold of a result if they hold of every operand. The tests prove them.
KEPT_BY = {
    **dict.fromkeys(_LOGIC, ZERO_OR_ONE | UNIFORM_MASK),
    **dict.fromkeys(("s_not_b32", "s_not_b64"), UNIFORM_MASK),
    "s_absdiff_i32": ZERO_OR_ONE,
}


def _settle(
    value: Instruction,
    marks: int,
    depends_on: Callable[[Instruction], list[Instruction]],
    decide: Callable[[Instruction], int],
) -> int:
    """Give the value one of `marks`, after all that it depends on."""
    stack = [value]
    while stack:
        top = stack[-1]
        if top.facts & marks:
            stack.pop()
        elif missing := [other for other in depends_on(top) if not other.facts & marks]:
            stack += missing
        else:
            top.facts |= decide(top)
    return value.facts


def _own_facts(value: Instruction) -> int:
    if value.op == CONSTANT:
        (bits,), ones = value.value, mask(value.size)
        return (bits <= 1) * ZERO_OR_ONE | (bits in (0, ones)) * UNIFORM_MASK | bool(bits) * NOT_ZERO
    if value.op in SETS_SCC:
        return ZERO_OR_ONE
    if value.op.startswith("s_cselect"):
        arms = [arm.value for arm in value.operands[:2]]
        return UNIFORM_MASK if arms == [(mask(value.size),), (0,)] else 0
    found = KEPT_BY.get(value.op, 0)
    for operand in value.operands:
        found &= operand.facts
    return found


def has(fact: int, value: Instruction) -> bool:
    if value.lanes != 1:
        return False
    found = _settle(
        value, KNOWN, lambda x: x.operands if x.op in KEPT_BY else [], lambda x: KNOWN | _own_facts(x)
    )
    return bool(found & fact)


def _is_uniform_logic(value: Instruction) -> bool:
    return RESULT_OF.get(value.op, value.op) in _LOGIC and all(has(UNIFORM_MASK, x) for x in value.operands)


def _needs_no_mask(user: Instruction) -> bool:
    if _is_uniform_logic(user):
        return user.op in SETS_SCC or bool(user.facts & MASK_UNUSED)
    if user.op in ("s_and_b32_scc", "s_and_b64_scc"):
        return any(has(NOT_ZERO, operand) for operand in user.operands)
    return user.op.startswith("s_cmp_lg_u") and any(operand.value == (0,) for operand in user.operands)


def _logic_users(value: Instruction) -> list[Instruction]:
    return [user for user in value.users if user.op in _LOGIC and _is_uniform_logic(user)]


def _use_of_mask(value: Instruction) -> int:
    return MASK_UNUSED if all(map(_needs_no_mask, value.users)) else MASK_USED


def _results_beside(scc: Instruction, candidates: dict[Instruction, int]) -> Iterator[Instruction]:
    for other in candidates:
        same = other.op == RESULT_OF[scc.op] and {*other.operands} == {*scc.operands}
        if same and other.block and scc.block and other.block.dominates(scc.block):
            yield other


def is_mask_unused(value: Instruction) -> bool:
    """Whether all that reads the instruction's register result asks only if it is zero.

    Uniform logic counts as such a reader if the same holds of it.
    """
    if value.op not in RESULT_OF:
        return bool(_settle(value, MASK_USED | MASK_UNUSED, _logic_users, _use_of_mask) & MASK_UNUSED)
    candidates = min((operand.users for operand in value.operands), key=len)
    return len(candidates) <= MAX_SIBLINGS and all(map(is_mask_unused, _results_beside(value, candidates)))


def is_read_as_scc(value: Instruction) -> bool:
    return any(
        user.op == BRANCH or (user.op in READS_SCC and user.operands[-1] is value) for user in value.users
    )

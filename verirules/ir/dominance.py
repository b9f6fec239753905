"""The dominator tree, by the method of Cooper, Harvey and Kennedy."""

from .program import Block, Function


def _reverse_postorder(entry: Block) -> list[Block]:
    finished, entered = [], {entry}
    stack = [(entry, reversed(entry.successors))]
    while stack:
        block, successors = stack[-1]
        following = next((successor for successor in successors if successor not in entered), None)
        if following:
            entered.add(following)
            stack.append((following, reversed(following.successors)))
        else:
            finished.append(block)
            stack.pop()
    return finished[::-1]


def _immediate_dominators(blocks: list[Block]) -> list[int]:
    rank = {block: number for number, block in enumerate(blocks)}
    # Deepest first, so that the walk up from many exits of one loop is linear.
    sources = [sorted((rank[p] for p in block.predecessors if p in rank), reverse=True) for block in blocks]
    parent = [0] + [-1] * (len(blocks) - 1)
    changed = True
    while changed:
        changed = False
        for number in range(1, len(blocks)):
            common, *others = (source for source in sources[number] if parent[source] >= 0)
            for other in others:
                while common != other:
                    if common > other:
                        common = parent[common]
                    else:
                        other = parent[other]
            changed |= parent[number] != common
            parent[number] = common
    return parent


def order_blocks(function: Function) -> None:
    """Fill in `function.order` and what each block knows of dominance. Call it once the edges are there."""
    blocks = _reverse_postorder(function.blocks[0])
    children: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block, parent in zip(blocks[1:], _immediate_dominators(blocks)[1:], strict=True):
        block.dominator = blocks[parent]
        children[blocks[parent]].append(block)
    function.order, stack = [], blocks[:1]
    while stack:
        block = stack.pop()
        block.first = len(function.order)
        function.order.append(block)
        stack += reversed(children[block])
    for block in reversed(function.order):
        block.last = children[block][-1].last if children[block] else block.first


def frontiers(function: Function) -> dict[Block, list[Block]]:
    """For each block, the joins at which its dominance ends."""
    found: dict[Block, list[Block]] = {block: [] for block in function.order}
    for join in function.order:
        for predecessor in join.predecessors:
            block = predecessor if predecessor.is_reachable else None
            while block and block is not join.dominator and join not in found[block][-1:]:
                found[block].append(join)
                block = block.dominator
    return found

"""The same SPIR-V module, laid out in other legal ways. This works on the text, apart from the reader."""

import re
from collections import defaultdict
from itertools import count

IMPLYING = {"OpCapability Shader": "OpCapability Geometry", "OpCapability Int64": "OpCapability Int64Atomics"}
_MERGES = ("OpSelectionMerge", "OpLoopMerge")
_TERMINATORS = ("OpBranch", "OpSwitch", "OpReturn", "OpUnreachable")


def _first(lines, pattern):
    return next(at for at, line in enumerate(lines) if re.search(pattern, line))


def _split(lines, pattern):
    """What comes before the first match, and the pieces that each start with one."""
    pieces = [[]]
    for line in lines:
        if re.search(pattern, line):
            pieces.append([])
        pieces[-1].append(line)
    return pieces


def with_implied_capabilities(lines, random):
    return [IMPLYING.get(line, line) for line in lines]


def with_decoration_groups(lines, random):
    targets = defaultdict(list)
    kept = []
    for line in lines:
        if found := re.fullmatch(r"OpDecorate (%\d+) (NoContraction|RelaxedPrecision|Binding 0)", line):
            targets[found[2]].append(found[1])
        else:
            kept.append(line)
    groups = []
    for number, (decoration, ids) in enumerate(targets.items()):
        group = f"%group{number}"
        groups += [f"OpDecorate {group} {decoration}", f"{group} = OpDecorationGroup"]
        groups.append(f"OpGroupDecorate {group} {' '.join(ids)}")
    at = _first(kept, "= OpType")
    return kept[:at] + groups + kept[at:]


def _shuffled_blocks(function, random):
    """Any reverse postorder has each block after its dominators."""
    head, *blocks = _split(function[:-1], "= OpLabel")
    labelled = {block[0].split()[0]: block for block in blocks}
    finished, entered = [], set()

    def visit(label):
        entered.add(label)
        ends = [line for line in labelled[label] if line.startswith(_MERGES + _TERMINATORS)]
        successors = [name for line in ends for name in line.split() if name in labelled]
        for successor in random.sample(successors, len(successors)):
            if successor not in entered:
                visit(successor)
        finished.append(label)

    visit(next(iter(labelled)))
    order = finished[::-1] + [label for label in labelled if label not in entered]
    return head + [line for label in order for line in labelled[label]] + function[-1:]


def with_other_order(lines, random):
    declarations, *functions = _split(lines, "= OpFunction ")
    random.shuffle(functions)
    return declarations + [line for function in functions for line in _shuffled_blocks(function, random)]


def with_debug_instructions(lines, random):
    """Lines go anywhere but after a merge instruction; non-semantic calls go in and between functions."""
    types, numbers = _first(lines, "= OpType"), count()
    void = lines[_first(lines, "= OpTypeVoid")].split()[0]
    laid_out = lines[:types]
    for line, following in zip(lines[types:], [*lines[types + 1 :], ""], strict=True):
        laid_out.append(line)
        if line.startswith(_MERGES):
            continue
        if random.random() < (0.7 if line.startswith(_TERMINATORS) else 0.2):
            laid_out.append(random.choice(["OpLine %file 7 0", "OpNoLine"]))
        is_in_a_block = line.startswith("OpStore") or ("= OpPhi" in line and "= OpPhi" not in following)
        if (is_in_a_block or line == "OpFunctionEnd") and random.random() < 0.5:
            laid_out.append(f"%remark{next(numbers)} = OpExtInst {void} %remarks 1 %file")
    laid_out.insert(_first(laid_out, "^OpSource "), '%file = OpString "a.comp"')
    imports = _first(laid_out, "= OpExtInstImport")
    laid_out[imports:imports] = [
        'OpExtension "SPV_KHR_non_semantic_info"',
        '%remarks = OpExtInstImport "NonSemantic.Remarks"',
    ]
    return laid_out


LAYOUTS = (with_implied_capabilities, with_decoration_groups, with_other_order, with_debug_instructions)

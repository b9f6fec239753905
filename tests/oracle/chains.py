"""Two rules in a row: the second rewrites what the first made, and the end is compared with the start."""

from collections import defaultdict
from dataclasses import replace

from support.mutation import substituted

from verirules.rules.pattern import Constant, Expression, Variable, expressions, occurrences

from .building import Layout, build, random_sizing, size_choices
from .checking import MODES, compare, is_enabled, random_mode
from .program import EVERYTHING, Instruction, instructions_in, why_invalid
from .rewriting import match
from .sizes import CONVERSIONS, written_sizes


def _family(node):
    stem = node.opcode.rstrip("0123456789")
    return stem if stem in CONVERSIONS else node.opcode


def _filled(node, bound, suffix=""):
    """A copy with the bound variables replaced, and a suffix on the names of the others."""
    if isinstance(node, Expression):
        return replace(node, operands=tuple(_filled(operand, bound, suffix) for operand in node.operands))
    if isinstance(node, Constant):
        return replace(node)
    return _filled(bound[node.name], {}) if node.name in bound else replace(node, name=node.name + suffix)


def _overlap(made, wanted, bound):
    """Whether the first rule can make what the second wants, with its variables as put in `bound`."""
    if isinstance(wanted, Variable):
        return True
    if isinstance(made, Variable):
        bound.setdefault(made.name, wanted)
        return True
    if isinstance(made, Constant) or isinstance(wanted, Constant):
        return type(made) is type(wanted) and made.value == wanted.value
    pairs = zip(made.operands, wanted.operands, strict=False)
    return _family(made) == _family(wanted) and all(_overlap(*pair, bound) for pair in pairs)


def joint_patterns(first, second):
    """Patterns whose programs may match the first rule and then the second. The matcher decides."""
    wanted = _filled(second.search, {}, "'")
    waivers = frozenset().union(*(node.flags for node in expressions(wanted)))
    places = [(made, wanted) for made in expressions(first.replace)]
    places += [(first.replace, inner) for inner in expressions(wanted)[1:]]
    for made, part in places:
        bound = {}
        if isinstance(made, Expression) and _overlap(made, part, bound):
            start = _marked(_filled(first.search, bound), waivers)
            yield start if part is wanted else substituted(wanted, part, start)


def _marked(node, flags):
    """New instructions inherit their flags, so the second rule's markers must hold of the first's match."""
    if not isinstance(node, Expression):
        return node
    return replace(node, flags=node.flags | flags, operands=tuple(_marked(x, flags) for x in node.operands))


def _application(rule, program, fresh):
    """A match that reads a new instruction, if `fresh`."""
    for instruction in reversed(instructions_in(program)[:-1]):
        if (not fresh or any(x.new for x in instructions_in(instruction))) and (
            found := match(rule, instruction, program)
        ):
            return found
    return None


def run_chain(first, second, claims, random):
    """Whether both rules applied, and the difference that they made, if any."""
    patterns = list(joint_patterns(first, second))
    if not patterns:
        return False, None
    pattern = patterns[random.integers(len(patterns))]
    named = {node.name for node in occurrences(pattern)}
    written = {name: size for name, size in written_sizes(first).items() if name in named}
    sizing = random_sizing(*size_choices(pattern, written), random)
    layout = Layout(lanes=int(random.choice([1, 1, 2, 4])), shared=random.random() < 0.5)
    built = sizing and build(pattern, sizing, layout, random)
    one = built and _application(first, built[0], fresh=False)
    if not one:
        return False, None
    # A flag that no matched opcode can carry is lost in Mesa. That is reported for the first rule alone.
    middle = one.rewritten(also_keep=EVERYTHING - one.waives)
    two = None if why_invalid(middle) else _application(second, middle, fresh=True)
    if not two:
        return False, None
    after = two.rewritten()
    mode_name = random.choice(MODES, p=[0.6, 0.25, 0.15])
    mode = random_mode(mode_name, [one.program, middle, after], random)
    if not all(is_enabled(x.rule, mode) and claims[x.rule](x, mode_name) for x in (one, two)):
        return False, None
    difference = compare(one.program, after, one.guards + two.guards, mode, random)
    return True, difference and difference._replace(is_claimed=_is_claimed(one, middle, mode, random))


def _is_claimed(one, middle, mode, random):
    """Proofs do not compose where the first rule puts a conversion on a mediump narrowing that it never saw,
    or where it is wrong only through the flags that it inherits from lax code.
    """
    read = [x.sources[0].value for x in instructions_in(middle) if x.new and x.opcode.converts]
    variables = [source.value for source in one.variables.values()]
    if any(isinstance(x, Instruction) and x.opcode.unnarrowed and x in variables for x in read):
        return False
    strict, lax = (compare(one.program, middle, one.guards, mode, random, x) for x in (False, True))
    return bool(strict or not lax)


def likely_pairs(rules, chooser):
    """An endless supply of pairs in which the first makes an opcode that the second looks for."""
    makers, seekers = defaultdict(list), defaultdict(list)
    for rule in rules:
        for node in expressions(rule.replace):
            makers[_family(node)].append(rule)
        for node in expressions(rule.search):
            seekers[_family(node)].append(rule)
    shared = [name for name in makers if name in seekers]
    weights = [min(len(makers[name]), len(seekers[name])) ** 0.5 for name in shared]
    while True:
        (name,) = chooser.choices(shared, weights)
        yield chooser.choice(makers[name]), chooser.choice(seekers[name])

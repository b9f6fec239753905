"""Proving a claim by the first reading that will do."""

from functools import partial

from verirules.solve.budget import Budget
from verirules.solve.sampling import exhaust, input_bits
from verirules.solve.smt.bits import query_for
from verirules.solve.smt.solvers import solve
from verirules.terms.floats import FLOAT_OPERATIONS, FUNCTIONS
from verirules.terms.graph import CONSTRUCTORS, Term
from verirules.terms.walk import subterms, transform

from .claims import are_the_same
from .digits import DigitReading
from .floats import FloatReading, Unreadable
from .integers import BitReading, IntegerReading
from .powers import PowerReading, asks_for_a_power_of_two
from .reals import RealReading
from .remainders import LowBitsReading, WholeProductReading

SECONDS = 120


def _by(reading, claim, products=False, **options):
    try:
        read = reading(claim, **options)
        conclusion = read.read()
    except Unreadable:
        return False
    return read.script.proves(conclusion, products) and not read.script.rules_out(True)


def _by_bit_blasting(claim):
    """For a lemma that looks at a float's bits: at its one size, by the prover's own solver."""
    goal = claim.conclusion
    if not isinstance(goal, Term) or any(term.op in FUNCTIONS for term in subterms(goal)):
        return False
    simplified = transform(goal, lambda term, args: CONSTRUCTORS[term.op](term, *args) if args else term)
    return solve(query_for(simplified), Budget(SECONDS)).proved


def _on_every_input(claim):
    return exhaust(claim.conclusion, Budget(SECONDS)).proved


def _with_floats(reading, sized=False, **options):
    if sized:
        return {"its format": [partial(_by, reading, sized=True, quick=True, **options)]}
    return {
        "any format": [partial(_by, reading, quick=True, **options), partial(_by, reading, **options)],
        "its format": [partial(_by, reading, sized=True, **options)],
    }


def _methods(claim, over_reals, options):
    terms = subterms(*claim.premises, claim.conclusion)
    ops = {term.op for term in terms}
    if over_reals:
        return _with_floats(RealReading, **options)
    if ops & FLOAT_OPERATIONS:
        methods = _with_floats(FloatReading, **options)
        if options:  # a rewrite
            return methods
        if any(map(asks_for_a_power_of_two, terms)) and "add" not in ops:
            return {"powers of two": [partial(_by, PowerReading)]}
        rounds_twice = len({term.width for term in terms if term.op in ("fadd", "fmul", "fdiv", "fsqrt")}) > 1
        multiplies_narrow_floats = {"fmul", "fconvert"} <= ops
        # The methods above would search long, and in vain.
        if (rounds_twice or multiplies_narrow_floats) and not claim.premises:
            is_small = isinstance(claim.conclusion, Term) and input_bits(claim.conclusion) <= 16
            methods = {"every input": [_on_every_input]} if is_small else {}
        return {**methods, "digits": [partial(_by, DigitReading)], "bit-blasting": [_by_bit_blasting]}
    return {
        "bits": [partial(_by, BitReading)] if claim.conclusion.op == "eq" else [],
        "integers": [
            partial(_by, LowBitsReading),
            partial(_by, WholeProductReading),
            partial(_by, IntegerReading),
            partial(_by, IntegerReading, products=True),
        ],
    }


def proof_of(widths, claim, over_reals=False, **options):
    """The name of the method that proves the claim, or None. `widths` must follow from what is known."""
    if claim.known.lines and claim.known.rules_out(True):
        return "no widths or constants lead this way"
    if widths is not None and not claim.known.proves(widths):
        return None
    if claim.conclusion.op == "eq" and are_the_same(*claim.conclusion.args):
        return "nothing was rewritten"
    for name, attempts in _methods(claim, over_reals, options).items():
        if any(attempt(claim) for attempt in attempts):
            return name
    return None

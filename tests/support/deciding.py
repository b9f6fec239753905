"""Deciding rules in the test's own process, which is quicker than starting workers for each."""

import string

from verirules.opcodes.releases import release_named
from verirules.prove.checker import decide_rule
from verirules.prove.results import RuleResult
from verirules.prove.settings import Settings
from verirules.rules.syntax import parse_rule

# (a & b)(a | b) + (a & ~b)(~a & b) = ab, which no stage proves at 64 bits.
TRUE_BUT_HARD = (
    "(('iadd', ('imul', ('iand', 'a@64', b), ('ior', a, b)),"
    " ('imul', ('iand', a, ('inot', b)), ('iand', ('inot', a), b))), ('imul', a, b))"
)


def rule_from(text, release=None):
    return parse_rule(
        eval(text, {letter: letter for letter in string.ascii_lowercase}), release_named(release)
    )


def decide(rule, **settings):
    decision = decide_rule(rule, Settings(**{"timeout": 60.0, **settings}))
    return decision and RuleResult(rule, decision.verdict, decision.instances, decision.reason)

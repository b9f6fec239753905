"""Deciding rules in the test's own process, which is quicker than starting workers for each."""

import string

from verirules.opcodes.releases import release_named
from verirules.prove.checker import decide_rule
from verirules.prove.results import RuleResult
from verirules.prove.settings import Settings
from verirules.rules.syntax import parse_rule

# The number is prime, and only trying its possible factors would show that.
TRUE_BUT_HARD = "(('ieq', ('umul_2x32_64', a, b), 0x2b7e151628aed2fb), False)"


def rule_of(written, release=None):
    return parse_rule(written, release_named(release))


def rule_from(text, release=None):
    return rule_of(eval(text, {letter: letter for letter in string.ascii_lowercase}), release)


def decide(rule, **settings):
    decision = decide_rule(rule, Settings(**{"timeout": 60.0, **settings}))
    return decision and RuleResult(rule, decision.verdict, decision.instances, decision.reason)

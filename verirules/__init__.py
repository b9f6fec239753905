"""Prove or refute compiler rewrite rules, and optimize with the proved ones."""

from .errors import InputError
from .opcodes.concrete import evaluate
from .prove.results import Counterexample, InstanceResult, Report, RuleResult
from .prove.verify import verify
from .rules.loading import load, parse
from .rules.pattern import Rule

__all__ = [
    "Counterexample",
    "InputError",
    "InstanceResult",
    "Report",
    "Rule",
    "RuleResult",
    "evaluate",
    "load",
    "parse",
    "verify",
]

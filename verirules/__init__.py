"""Prove or refute compiler rewrite rules, and optimize with the proved ones."""

from .errors import InputError
from .opcodes.concrete import evaluate
from .optimizer.api import Optimized, Optimizer, optimize
from .prove.audit import cross_check, emit_smt
from .prove.results import Counterexample, InstanceResult, Report, RuleResult
from .prove.verify import verify
from .report.formats import render
from .review.baseline import Baseline
from .review.baseline_file import empty_baseline, read_baseline, write_baseline
from .review.changes import changed_rules
from .review.explanation import explain
from .review.gate import Review, review_rules
from .review.lint.api import Lint, lint_rules
from .rules.loading import load, parse
from .rules.pattern import Rule

__all__ = [
    "Baseline",
    "Counterexample",
    "InputError",
    "InstanceResult",
    "Lint",
    "Optimized",
    "Optimizer",
    "Report",
    "Review",
    "Rule",
    "RuleResult",
    "changed_rules",
    "cross_check",
    "emit_smt",
    "empty_baseline",
    "evaluate",
    "explain",
    "lint_rules",
    "load",
    "optimize",
    "parse",
    "read_baseline",
    "render",
    "review_rules",
    "verify",
    "write_baseline",
]

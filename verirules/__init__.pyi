"""The public API."""

from .errors import InputError as InputError
from .opcodes.concrete import evaluate as evaluate
from .optimizer.api import Optimized as Optimized
from .optimizer.api import Optimizer as Optimizer
from .optimizer.api import optimize as optimize
from .prove.audit import cross_check as cross_check
from .prove.audit import emit_smt as emit_smt
from .prove.results import Counterexample as Counterexample
from .prove.results import InstanceResult as InstanceResult
from .prove.results import Report as Report
from .prove.results import RuleResult as RuleResult
from .prove.verify import verify as verify
from .report.formats import render as render
from .review.baseline import Baseline as Baseline
from .review.baseline_file import empty_baseline as empty_baseline
from .review.baseline_file import read_baseline as read_baseline
from .review.baseline_file import write_baseline as write_baseline
from .review.changes import changed_rules as changed_rules
from .review.explanation import explain as explain
from .review.gate import Review as Review
from .review.gate import review_rules as review_rules
from .review.lint.api import Lint as Lint
from .review.lint.api import lint_rules as lint_rules
from .rules.loading import load as load
from .rules.loading import parse as parse
from .rules.pattern import Rule as Rule

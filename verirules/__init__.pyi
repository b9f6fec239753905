"""The public API."""

from .errors import InputError as InputError
from .gate.baseline import Baseline as Baseline
from .gate.changes import changed_rules as changed_rules
from .gate.explanation import explain as explain
from .gate.linting import Lint as Lint
from .gate.linting import lint_rules as lint_rules
from .gate.review import Review as Review
from .gate.review import review_rules as review_rules
from .gate.storage import empty_baseline as empty_baseline
from .gate.storage import read_baseline as read_baseline
from .gate.storage import write_baseline as write_baseline
from .opcodes.concrete import evaluate as evaluate
from .optimizer.api import Optimized as Optimized
from .optimizer.api import Optimizer as Optimizer
from .optimizer.api import optimize as optimize
from .prove.results import Counterexample as Counterexample
from .prove.results import InstanceResult as InstanceResult
from .prove.results import Report as Report
from .prove.results import RuleResult as RuleResult
from .report.formats import render as render
from .rules.loading import load as load
from .rules.loading import parse as parse
from .rules.pattern import Rule as Rule
from .run.audit import cross_check as cross_check
from .run.audit import emit_smt as emit_smt
from .run.verify import verify as verify

"""`--since` follows what the rules mean, and which matches reach them."""

import pytest
from support.small_tree import HELPERS, SmallTree, constant_test

from verirules import changed_rules

ORDER = "src/util/order.h"
OPCODES = "src/compiler/nir/nir_opcodes.py"


@pytest.fixture
def small(project):
    tree = SmallTree(project.root)
    tree.write(HELPERS, constant_test("is_ult_32", "v < 32"))
    tree.write("src/driver/own.h", constant_test("is_even", "!(v & 1)"))
    tree.rules(
        "(('iadd', a, 0), a)",
        "(('umin', a, a), a)",
        "(('usub_sat', a, a), 0)",
        "(('iand', '#a@8(is_ult_32)', 31), a)",
        "(('iand', '#a(is_even)', 1), 0)",
        include="own.h",
    )
    project.commit()
    return tree


def lines():
    return [rule.line for rule in changed_rules("HEAD").rules]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        (OPCODES, "src0 - least", "src1 - least", [5]),
        (ORDER, "other < one", "other > one", [4, 5]),
        (ORDER, "other < one", "compare(other, one)", [4, 5]),
        (HELPERS, "v < 32", "v < 64", [6]),
        (HELPERS, "is_ult_32", "is_small", [6]),
        ("src/driver/own.h", "v & 1", "v & 3", [7]),
        ("VERSION", "26.2", "26.1", [3, 4, 5, 6, 7]),
        # These are harmless.
        (OPCODES, "least", "smaller", []),
        (ORDER, "other < one", "other <= one", []),
        (HELPERS, "v < 32", "!(v >> 5)", []),
        ("src/driver/own.h", "passes", "ok", []),
        ("VERSION", "26.2.0", "26.2.1", []),
    ],
)
def test_an_edit_selects_the_rules_that_depend_on_it(small, project, file, old, new, expected):
    small.edit(file, old, new)
    assert lines() == expected


def test_header_that_only_the_earlier_revision_has(small, project):
    small.write("src/util/old.h", "uint64_t lesser(uint64_t a, uint64_t b) { return a; }")
    right = (project.root / ORDER).read_text()
    small.write(ORDER, '#include "old.h"\n')
    project.commit()
    small.write(ORDER, right)
    (project.root / "src/util/old.h").unlink()
    assert lines() == [4, 5]


def test_source_file_that_is_moved_away(small, project):
    small.write("src/driver/own.c", (project.root / "src/driver/own.h").read_text())
    small.write("src/driver/own.h", "bool is_even();")
    project.commit()
    (project.root / "src/driver/own.c").rename(project.root / "src/driver/other.c")
    assert lines() == [7]


def test_module_that_the_opcode_file_imports(small, project):
    more = "src/compiler/nir/more_opcodes.py"
    small.write(more, "BODY = 'src0 < src1 ? 0 : src0 - src1'\n")
    small.edit(OPCODES, "import re", "import re, more_opcodes")
    small.edit(OPCODES, "=body,", "=more_opcodes.BODY if name == 'usub_sat' else body,")
    for old, new in (("? 0", "? 1"), ("? 1", "? 0")):
        project.commit()
        assert lines() == []
        small.edit(more, old, new)
        assert lines() == [5]


TAKES_ZERO = "(('umod', 'a@8', 0), 0)"
NEEDS_NONZERO = "(('umod', 'a@8', '#b'), ('isub', a, ('imul', ('udiv', a, b), b)))"
OTHER = "(('umod', ('ineg', a), 1), 0)"


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ([NEEDS_NONZERO, OTHER], [3]),
        ([NEEDS_NONZERO, TAKES_ZERO, OTHER], [3]),
        ([TAKES_ZERO.replace("0), 0)", "0), 0, 'options->x')"), NEEDS_NONZERO, OTHER], [3, 4]),
        ([TAKES_ZERO.replace("0), 0)", "0), ('iand', a, 0))"), NEEDS_NONZERO, OTHER], [3]),
        ([TAKES_ZERO, NEEDS_NONZERO], []),
    ],
)
def test_rule_that_loses_its_protection_is_checked_again(project, now, expected):
    project.rules(TAKES_ZERO, NEEDS_NONZERO, OTHER)
    project.commit()
    project.rules(*now)
    assert lines() == expected


def test_unprotected_wrong_rule_fails_the_gate(project, run_cli):
    project.rules(TAKES_ZERO, NEEDS_NONZERO)
    project.commit()
    project.rules(NEEDS_NONZERO)
    finished = run_cli("verify", "--since", "HEAD", "-j1", "--no-repairs")
    assert finished.returncode == 1
    assert "rules.py:3 is checked again: an earlier rule no longer takes its matches first" in finished.stdout


def test_warm_run_equals_a_cold_one(small, project):
    """The file is large enough for its purpose to be kept, and the earlier version's rules are."""
    small.edit("src/driver/rules.py", "rules = [", "# " + "padding " * 2000 + "\nrules = [")
    for rule in ("('umin', a, b), b", "('umin', a, b), a"):
        project.commit()
        small.edit("src/driver/rules.py", "rules = [", f"rules = [\n    ({rule}),")
        assert lines() == lines() == [x.line for x in changed_rules("HEAD", cache=False).rules] == [4]

"""Each case gives a file, the repairs, and the text that a maintainer would want."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import verirules
from verirules.fix.plan import FixPlan
from verirules.gate.review import Review
from verirules.prove.results import InstanceResult, Repair, RuleResult
from verirules.rules.syntax import parse_rule

HEAD = "a, b, c = 'a', 'b', 'c'\n"


def review_of(path, repairs):
    """`repairs` has the new rule, or a list of them, by the text of the old, which counts as refuted."""
    results = []
    for rule in verirules.load(path):
        if rule.text in repairs:
            failure = InstanceResult({}, 32, [32], "ieee", False, "refuted", severity="error")
            raw = repairs[rule.text]
            new = tuple(repaired(rule, x) for x in (raw if isinstance(raw, list) else [raw]))
            results.append(
                RuleResult(rule, "refuted", [failure], proposals=[Repair(new, ("replacement",), True)])
            )
    assert {result.rule.text for result in results} == repairs.keys()
    return Review(results)


def planned(path, repairs):
    return verirules.plan_fixes(review_of(path, repairs), search=False, jobs=1)


def repaired(rule, raw):
    new = parse_rule(raw, rule.release)
    return replace(rule, search=new.search, replace=new.replace, condition=new.condition, when=new.when)


@pytest.fixture
def edit(tmp_path):
    """In a case, «old¦new» is text that must change."""

    def run(marked, repairs, head=HEAD):
        before, after = (
            head + re.sub("«(.*?)¦(.*?)»", side, marked, flags=re.DOTALL) for side in (r"\1", r"\2")
        )
        path = tmp_path / "rules.py"
        path.write_bytes(before.encode())
        plan = planned(path, repairs)
        assert path.read_bytes() == before.encode()
        plan.write()
        assert path.read_bytes().decode() == after, plan.left
        return list(plan.left.values())

    return run


a, b, c = "abc"
NO_FLUSH = "!nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, {})".format


def test_spelling_comments_and_layout_stay(edit):
    edit(
        """optimizations = [  # é
    (("umod",  "a@32",   0x0100),   # low byte
     ( "«ior¦iand»", 0x00FF,a )),
    (('fmul(is_used_once, ninf«¦, nnan, nsz»)', 'x', 0.), 0.),  # why
    (('«¦~»fadd', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c))),
    (('iadd', a, ('ineg', 'b')), ('isub', «'b', a¦a, 'b'»)),
    (('fneg', ('fneg', a)), «(a)¦(('fcanonicalize', a))»),
    (('ishl', « a,     ¦'a@32', »-32), a),
    (('f2u32', «('fadd', a, 0.)¦('ftrunc', ('fadd', a, 0.))»), ('f2u32', ('«ffloor¦ftrunc»', a))),
]
""",
        {
            "umod(a@32, 0x100) -> ior(0xff, a)": (("umod", "a@32", 256), ("iand", 255, a)),
            "fmul(is_used_once,ninf)(x, 0.0) -> 0.0": (("fmul(is_used_once,ninf,nnan,nsz)", "x", 0.0), 0.0),
            "fadd(fadd(a, b), c) -> fadd(a, fadd(b, c))": (
                ("~fadd", ("fadd", a, b), c),
                ("fadd", a, ("fadd", b, c)),
            ),
            "iadd(a, ineg(b)) -> isub(b, a)": (("iadd", a, ("ineg", b)), ("isub", a, b)),
            "fneg(fneg(a)) -> a": (("fneg", ("fneg", a)), ("fcanonicalize", a)),
            "ishl(a, -32) -> a": (("ishl", "a@32", -32), a),
            "f2u32(fadd(a, 0.0)) -> f2u32(ffloor(a))": (
                ("f2u32", ("ftrunc", ("fadd", a, 0.0))),
                ("f2u32", ("ftrunc", a)),
            ),
        },
    )


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_stay(edit, end):
    marked = "rules = [\n\t«(('ishl', a, -32), a)¦(('ishl', 'a@16', -32), a),\n\t(('ishl', 'a@32', -32), a)»]"
    repair = [(("ishl", f"a@{bits}", -32), a) for bits in (16, 32)]
    edit(marked.replace("\n", end), {"ishl(a, -32) -> a": repair}, "\ufeff" + HEAD.replace("\n", end))


@pytest.mark.parametrize(("old", "new"), [("0x000A", "0x001B"), ("0x7f", "0x1b"), ("0b111", "0b11011")])
def test_a_number_keeps_its_base(edit, old, new):
    (rule,) = verirules.parse(f"(('iadd', ('iadd', a, 20), 7), ('iadd', a, {old}))")
    edit(
        f"rules = [(('iadd', ('iadd', a, 20), 7), ('iadd', a, «{old}¦{new}»))]",
        {rule.text: (("iadd", ("iadd", a, 20), 7), ("iadd", a, 27))},
    )


def test_a_mask_is_written_in_terms_of_the_size(edit):
    def rule(size, mask):
        return ("ushr", ("ishl", f"a@{size}", 4), 4), ("iand", a, mask)

    marked = "(('ushr', ('ishl', f'a@{s}', 4), 4), ('iand', a, «1¦(1 << (s - 4)) - 1»))"
    masks = {8: 0xF, 16: 0xFFF, 32: 0xFFFFFFF}
    edit(
        f"rules = [{marked} for s in (8, 16, 32)]",
        {f"ushr(ishl(a@{s}, 4), 4) -> iand(a, 1)": rule(s, mask) for s, mask in masks.items()},
    )


def test_a_formula_that_is_right_for_some_members_is_replaced_for_all(edit):
    edit(
        "rules = [(('iadd', ('iadd', a, x), y), ('iadd', a, «x * y¦x + y»))"
        " for x, y in ((2, 2), (3, 4), (5, 6))]",
        {
            "iadd(iadd(a, 3), 4) -> iadd(a, 12)": (("iadd", ("iadd", a, 3), 4), ("iadd", a, 7)),
            "iadd(iadd(a, 5), 6) -> iadd(a, 30)": (("iadd", ("iadd", a, 5), 6), ("iadd", a, 11)),
        },
    )
    edit(
        "rules = [(('imul', 'a@32', k), ('ishl', a, «k // 2¦k.bit_length() - 1»)) for k in (2, 4, 8, 16)]",
        {
            "imul(a@32, 8) -> ishl(a, 4)": (("imul", "a@32", 8), ("ishl", a, 3)),
            "imul(a@32, 16) -> ishl(a, 8)": (("imul", "a@32", 16), ("ishl", a, 4)),
        },
    )


def test_conditions(edit):
    search = "fmul@{}(a, 1.0) -> a".format
    edit(
        f"""from nir_algebraic import TestStatus
wanted = 'options->z'
optimizations = [
    (('fmul@16', a, 1.0), (a)«¦, '{NO_FLUSH(16)}'»),
    (('fmul@32', a, 1.0),
     a«¦,
     '{NO_FLUSH(32)}'»),
    (('fmul@64', a, 1.0), a, «¦'{NO_FLUSH(64)}', »TestStatus.PASS),
    (('fmul@32', b, 1.0), b, "«¦(»options->x || "
                             "options->y«¦) && {NO_FLUSH(32)}»"),
]
for s in (16, 32):
    optimizations.append(((f'fmul@{{s}}', c, 1.0), c, wanted«¦ + f' && {NO_FLUSH("{s}")}'»))
""",
        {
            **{search(x): ((f"fmul@{x}", a, 1.0), a, NO_FLUSH(x)) for x in (16, 32, 64)},
            "fmul@32(b, 1.0) -> b": (("fmul@32", b, 1.0), b, f"(options->x || options->y) && {NO_FLUSH(32)}"),
            **{
                f"fmul@{x}(c, 1.0) -> c": ((f"fmul@{x}", c, 1.0), c, f"options->z && {NO_FLUSH(x)}")
                for x in (16, 32)
            },
        },
    )


@pytest.mark.parametrize("imports", [True, False])
def test_a_when_clause_needs_its_import(edit, imports):
    clause = "b == 0"
    added = f", when('{clause}')" if imports else ""
    marked = f"optimizations = [(('iadd', a, '#b«¦{'(uint)' if imports else ''}»'), a«¦{added}»)]\n"
    head = HEAD + ("from nir_algebraic import TransformCondExpr as when\n" if imports else "")
    left = edit(marked, {"iadd(a, #b) -> a": (("iadd", a, "#b(uint)"), a, {"when": clause})}, head)
    assert imports or "does not import" in left[0]


def test_format_strings(edit):
    def each(old, new):
        return {old.format(size): new(size) for size in (16, 32)}

    edit(
        """optimizations = []
for s in (16, 32):
    optimizations += [
        (('fadd@{}«¦(nsz)»'.format(s), a, 0.0), ('fcanonicalize', a)),
        (('u2u%d' % s, ('b2i32', a)), (f'«b2f¦b2i»{s}', a)),
        ((f'ushr@{s}', ('ineg', ('b2i', a)), s - 1), ('ishl', ('b2i', a), «1¦s»)),
    ]
optimizations += [((«op¦f'{op}(nsz)'», a, 0.0), ('fcanonicalize', ('fneg', ('fneg', a))))
                  for op in ['f' + 'add', 'f' + 'sub']]
""",
        {
            **each(
                "fadd@{}(a, 0.0) -> fcanonicalize(a)",
                lambda s: ((f"fadd@{s}(nsz)", a, 0.0), ("fcanonicalize", a)),
            ),
            **{
                f"u2u{s}(b2i32(a)) -> b2f{s}(a)": ((f"u2u{s}", ("b2i32", a)), (f"b2i{s}", a))
                for s in (16, 32)
            },
            **{
                f"ushr@{s}(ineg(b2i(a)), {s - 1}) -> ishl(b2i(a), 1)": (
                    (f"ushr@{s}", ("ineg", ("b2i", a)), s - 1),
                    ("ishl", ("b2i", a), s),
                )
                for s in (16, 32)
            },
            **{
                f"{op}(a, 0.0) -> fcanonicalize(fneg(fneg(a)))": (
                    (f"{op}(nsz)", a, 0.0),
                    ("fcanonicalize", ("fneg", ("fneg", a))),
                )
                for op in ("fadd", "fsub")
            },
        },
    )


def test_one_row_of_a_table(edit):
    edit(
        """import itertools
OPPOSITES = {'ilt': 'ige', 'ult': '«ige¦uge»', 'ieq': 'ine'}
optimizations = [(('inot', (op, a, b)), (opposite, a, b)) for op, opposite in OPPOSITES.items()]
for op, unit in [('iadd', 0), ('imul', «0¦1»), ('ior', 0)]:
    optimizations.append(((op, a, unit), a))
for (op, opposite), size in itertools.product([('ige', 'ilt'), ('uge', '«ilt¦ult»')], range(16, 33, 16)):
    optimizations.append((('inot', (op, f'a@{size}', b)), (opposite, a, b)))
for search, result in [(('isub', a, 0), a), (('isub', a, a), «a¦0»), (('umax', a, 0), a)]:
    optimizations.append((search, result, 'options->x'))
""",
        {
            **{
                f"inot(uge(a@{x}, b)) -> ilt(a, b)": (("inot", ("uge", f"a@{x}", b)), ("ult", a, b))
                for x in (16, 32)
            },
            "isub(a, a) -> a": (("isub", a, a), 0, "options->x"),
            "inot(ult(a, b)) -> ige(a, b)": (("inot", ("ult", a, b)), ("uge", a, b)),
            "imul(a, 0) -> a": (("imul", a, 1), a),
        },
    )


def test_only_the_wrong_member_of_a_loop_changes(edit):
    edit(
        """optimizations = []
for op in ['iand', 'ior', 'ixor']:
    optimizations.append(((op, a, a), «¦0 if op == 'ixor' else »a))
for t in ['int', 'float']:
    for size in (16, 32):
        name = '{0}2{0}{1}'.format(t[0], size)
        optimizations.append(((name, f'a@{size}'), «¦('fcanonicalize', a) if t == 'float' else »a))
""",
        {
            "ixor(a, a) -> a": (("ixor", a, a), 0),
            **{f"f2f{x}(a@{x}) -> a": ((f"f2f{x}", f"a@{x}"), ("fcanonicalize", a)) for x in (16, 32)},
        },
    )


def test_helpers(edit):
    edit(
        """def negated(x):
    return ('iadd', ('inot', x), «2¦1»)
def identity(op, unit):
    return ((op, a, unit), a)
def with_sizes(rule):
    return [((f'{rule[0][0]}@{size}', *rule[0][1:]), *rule[1:]) for size in (16, 32)]
optimizations = [
    (('ineg', a), negated(a)),
    (('isub', 0, b), negated(b)),
    identity('iadd', 0),
    identity('iand', «1¦-1»),
    *with_sizes((('umin', a, 0), «a¦0»)),
    *with_sizes((('umax', a, 0), a)),
]
""",
        {
            "ineg(a) -> iadd(inot(a), 2)": (("ineg", a), ("iadd", ("inot", a), 1)),
            "isub(0, b) -> iadd(inot(b), 2)": (("isub", 0, b), ("iadd", ("inot", b), 1)),
            "iand(a, 1) -> a": (("iand", a, -1), a),
            **{f"umin@{x}(a, 0) -> a": ((f"umin@{x}", a, 0), 0) for x in (16, 32)},
        },
    )


def test_a_shared_pattern_is_edited_only_if_all_of_its_users_need_that(edit):
    edit(
        """low = ('iand', a, «0xf¦0xff»)
high = ('ushr', 'a@32', 16)
optimizations = [
    (('extract_u8', a, 0), low),
    (('umod', 'a@32', 256), low),
    (high, ('extract_u16', a, 1)),
    (('iand', «high¦('ushr', 'a@32', 24)», 0xff), ('extract_u8', a, 3)),
]
""",
        {
            "extract_u8(a, 0) -> iand(a, 15)": (("extract_u8", a, 0), ("iand", a, 255)),
            "umod(a@32, 0x100) -> iand(a, 15)": (("umod", "a@32", 256), ("iand", a, 255)),
            "iand(ushr(a@32, 16), 0xff) -> extract_u8(a, 3)": (
                ("iand", ("ushr", "a@32", 24), 255),
                ("extract_u8", a, 3),
            ),
        },
    )


def test_sizes_in_a_comprehension(edit):
    def sized(index, sizes):
        return [(("extract_u8", ("ushr", f"a@{x}", 8), index), ("extract_u8", a, index + 1)) for x in sizes]

    edit(
        """optimizations = [
    (('extract_u8', ('ushr', «a¦f'a@{bits}'», 8), i), ('extract_u8', a, i + 1)) for i in range(3)«¦
    for bits in ((16, 32, 64) if i == 0 else (32, 64))»
]
""",
        {
            "extract_u8(ushr(a, 8), 0) -> extract_u8(a, 1)": sized(0, (16, 32, 64)),
            "extract_u8(ushr(a, 8), 1) -> extract_u8(a, 2)": sized(1, (32, 64)),
        },
    )


@pytest.mark.parametrize(
    ("text", "repair", "reason"),
    [
        ("[(('imul', a, 0), ('iadd', a,  # keep\n 1))]", (("imul", a, 0), 0), "a comment inside the rule"),
        ("list(zip([('imul', a, 0)], [('iadd', a, 1)]))", (("imul", a, 0), 0), "no tuple of this file"),
        ("[(('imul', a, 0), ('iadd', a, 1))]", (("imul", a, 0), 1), "is not proved"),
        ("[(('imul', a, 0), ('iadd', a, 1))]", (("imul", a, 0), ("imul", ("inot", a), 0)), "a new loop"),
        (
            "[rule := (('imul', a, 0), ('iadd', a, 1)), (('isub', a, -1), rule[1])]",
            (("imul", a, 0), 0),
            "would change other rules",
        ),
    ],
)
def test_what_cannot_be_edited_is_listed_and_the_rest_is_fixed(edit, text, repair, reason):
    marked = f"optimizations = {text}\noptimizations += [(('ior', b, b), «0¦b»)]\n"
    (left,) = edit(marked, {"imul(a, 0) -> iadd(a, 1)": repair, "ior(b, b) -> 0": (("ior", b, b), b)})
    assert reason in left and "its repair is (('imul'" in left


def test_a_file_that_changed_meanwhile_is_not_written(tmp_path):
    path = tmp_path / "rules.py"
    path.write_text(HEAD + "optimizations = [(('ior', b, b), 0)]\n")
    plan = planned(path, {"ior(b, b) -> 0": (("ior", b, b), b)})
    path.write_text("# mine\n")
    with pytest.raises(verirules.InputError, match="changed while"):
        plan.write()
    assert path.read_text() == "# mine\n"


@pytest.mark.parametrize("unattended", [True, False])
def test_second_best_repair_gets_its_turn(tmp_path, unattended):
    path = tmp_path / "rules.py"
    back = "(('isub', a, b), ('iadd', a, ('ineg', b)))"
    path.write_text(f"{HEAD}optimizations = [{back}, (('iadd', a, ('ineg', b)), a)]\n")
    rule = verirules.load(path)[1]
    search = ("iadd", a, ("ineg", b))
    looping, other = (
        repaired(rule, (search, x)) for x in (("isub", a, b), ("inot", ("iadd", ("inot", a), b)))
    )
    proposals = [Repair((looping,), ("replacement",), True), Repair((other,), ("replacement",), unattended)]
    failure = InstanceResult({}, 32, [32], "ieee", False, "refuted", severity="error")
    review = Review([RuleResult(rule, "refuted", [failure], proposals=proposals)])
    verirules.plan_fixes(review, search=False, jobs=1).write()
    assert verirules.load(path)[1].text == (other if unattended else rule).text


ZEROED = HEAD + "optimizations = [(('ior', b, b), 0)]\n"
UNZEROED = {"ior(b, b) -> 0": (("ior", b, b), b)}


@pytest.mark.parametrize(
    ("spoil", "message"), [(lambda path: path.chmod(0o444), "read-only"), (Path.unlink, "changed while")]
)
def test_no_file_is_written_if_one_cannot_be(tmp_path, spoil, message):
    paths = [tmp_path / "first.py", tmp_path / "second.py"]
    for path in paths:
        path.write_text(ZEROED)
    plan = FixPlan([file for path in paths for file in planned(path, UNZEROED).files])
    spoil(paths[1])
    with pytest.raises(verirules.InputError, match=message):
        plan.write()
    assert paths[0].read_text() == ZEROED


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (ZEROED + "rules = [", "no longer loads"),
        (ZEROED + "1 / 0", "no longer loads"),
        (ZEROED.rstrip() + "  # verirules: accept: meant", "other rules now"),
    ],
)
def test_a_file_that_changed_during_the_search_is_left(tmp_path, text, reason):
    path = tmp_path / "rules.py"
    path.write_text(ZEROED)
    review = review_of(path, UNZEROED)
    path.write_text(text)
    plan = verirules.plan_fixes(review, search=False, jobs=1)
    (left,) = plan.left.values()
    assert reason in left and not plan.files


def test_an_encoding_that_would_change_other_bytes(tmp_path):
    path = tmp_path / "rules.py"
    path.write_bytes(b"# coding: cp932\n# \x87\x90\n" + ZEROED.encode())  # written back as 81 e0
    (left,) = planned(path, UNZEROED).left.values()
    assert "would change other text" in left


def test_copies_are_indented_with_plain_spaces(edit):
    start = "x = '\N{NO-BREAK SPACE}'; optimizations = ["
    edit(
        start + f"(('ishl', «a¦'a@8', -32), a),\n{' ' * len(start)}(('ishl', 'a@16'», -32), a)]",
        {"ishl(a, -32) -> a": [(("ishl", f"a@{bits}", -32), a) for bits in (8, 16)]},
    )


@pytest.mark.parametrize("statement", ["from rules import zero", "import rules", "from . import rules"])
def test_a_pattern_that_another_file_may_import_keeps_its_value(edit, tmp_path, statement):
    (tmp_path / "other.py").write_text(statement)
    edit(
        "zero = ('isub', b, b)\noptimizations = [(('ior', b, b), «zero¦('iand', b, b)»)]",
        {"ior(b, b) -> isub(b, b)": (("ior", b, b), ("iand", b, b))},
    )


def test_a_helper_that_another_file_calls_is_left(edit, tmp_path):
    (tmp_path / "other.py").write_text("import rules\noptimizations = [rules.twice('ixor')]")
    (left,) = edit("def twice(op):\n    return ((op, b, b), 0)\noptimizations = [twice('ior')]", UNZEROED)
    assert "another file may use" in left


def test_a_bare_name_is_used_in_nested_loops(edit):
    edit(
        """optimizations = []
for s in (8, 16):
    for op, inverse in (('iadd', 'isub'), ('isub', 'iadd')):
        optimizations.append(((op, (inverse, 'a@%d' % s, b), b), «b¦a»))
""",
        {
            f"{op}({inverse}(a@{s}, b), b) -> b": ((op, (inverse, f"a@{s}", b), b), a)
            for s in (8, 16)
            for op, inverse in (("iadd", "isub"), ("isub", "iadd"))
        },
    )


def test_a_choice_between_equal_opcodes_goes(edit):
    edit(
        "optimizations = [(('udiv', a, 1 << n), («'ishr' if n == 2 else ¦»'ushr', a, n)) for n in (1, 2)]",
        {"udiv(a, 4) -> ishr(a, 2)": (("udiv", a, 4), ("ushr", a, 2))},
    )

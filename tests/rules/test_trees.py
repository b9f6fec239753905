"""Reading a whole checkout: every way of handing over rules, and the opcodes that the tree declares."""

import pytest

import verirules

RULES = "[(('iadd', 'a', 0), 'a')]"
GUARDED = """
import argparse, sys
def main():
    parser = argparse.ArgumentParser()
    parser.add_argument('-p', '--import-path', required=True)
    {more}
    args = parser.parse_args()
    sys.path.insert(0, args.import_path)
    import nir_algebraic
    text = nir_algebraic.AlgebraicPass({name!r}, {rules}, [('int', 'chip')]).render()
    {output}
if __name__ == '__main__':
    main()
"""


def guarded(name, more="", output="print(text)"):
    return GUARDED.format(name=name, rules=RULES, more=more, output=output)


def plain(*rules):
    return (
        f"import nir_algebraic\nprint(nir_algebraic.AlgebraicPass('plain', [{', '.join(rules)}]).render())\n"
    )


def declaring(**signatures):
    """An opcode file in which each opcode has types (result, operands...) and perhaps a list of flags."""
    lines = ["from types import SimpleNamespace as Op", "opcodes = {}"]
    for name, ((result, *operands), *flags) in signatures.items():
        fields = f"output_type={result!r}, input_types={operands}, "
        fields += f"output_size=0, input_sizes={[0] * len(operands)}"
        lines.append(
            f"opcodes[{name!r}] = Op({fields}{''.join(f', valid_fp_math_ctrl={x!r}' for x in flags)})"
        )
    return "\n".join(lines)


def test_every_entry_style_is_found_and_leaves_no_file(tree):
    files = {
        "a/prints.py": guarded("prints"),
        "b/option.py": guarded(
            "option", "parser.add_argument('--out', required=True)", "open(args.out, 'w')"
        ),
        "c/positional.py": guarded(
            "positional", "parser.add_argument('to')", "open(args.to, 'w').write(text)"
        ),
        "d/workarounds.py": plain(RULES[1:-1]),
        "e/unrelated.py": "raise SystemExit('this must not be run')",
    }
    root = tree("26.2.0", files)
    assert [rule.pass_name for rule in verirules.load(root)] == ["prints", "option", "positional", "plain"]
    assert len([file for file in root.rglob("*") if file.is_file()]) == len(files) + 1


def test_declarations_of_the_tree_outrank_the_table(tree):
    opcodes = declaring(
        iadd=[("int", "int", "int")],
        inew=[("int", "int")],
        ishl=[("int", "int", "uint16")],
        bitfield_reverse=[("uint32", "uint32")],
        fadd=[("float", "float", "float"), "exact "],
        fcanonicalize=[("float", "float")],
    )
    rules = plain(
        "(('iadd', 'a', 0), 'a')",
        "(('inew', 'a'), 'a')",
        "(('ishl', 'a', 0), 'a')",
        "(('isub', 'a', 0), 'a')",
        "(('bitfield_reverse', 1), 0x80000000)",
        "(('fadd(nsz)', 'a@32', 0.0), ('fcanonicalize', 'a'))",
    )
    root = tree("26.3.0-devel", {"compiler/nir/nir_opcodes.py": opcodes, "driver/rules.py": rules})
    report = verirules.verify(verirules.load(root), jobs=1)
    assert [(result.verdict, result.reason) for result in report.results] == [
        ("proved", None),
        ("unsupported", "opcode 'inew' has no model"),
        (
            "unsupported",
            "the tree declares opcode 'ishl' as int, uint16 -> int, but its model is int, uint32 -> int",
        ),
        ("invalid", "this tree declares no opcode 'isub'"),
        ("proved", None),
        ("refuted", None),  # this tree's fadd cannot carry nsz
    ]
    assert report.releases == ["26.3-devel"]
    # The same text from outside the tree must not get the tree's cached verdict.
    outside = verirules.parse("(('bitfield_reverse', 1), 0x80000000)", "26.3-devel")
    assert verirules.verify(outside, jobs=1).results[0].verdict == "refuted"


def test_broken_opcode_file_is_named(tree):
    root = tree("26.2.0", {"compiler/nir/nir_opcodes.py": "x = 1\ny = z\n", "rules.py": plain(RULES[1:-1])})
    with pytest.raises(verirules.InputError, match=r"nir_opcodes\.py:2: NameError"):
        verirules.load(root)


def test_mesa_26_2_loads_and_is_modelled(mesa):
    from verirules.rules.sizes import NeverMatchesError
    from verirules.semantics.guarantees import shape_of

    rules = verirules.load(mesa)
    main = [rule for rule in rules if rule.file.endswith("nir_opt_algebraic.py")]
    assert (len(main), len(rules) - len(main)) == (3500, 856)
    dead = []
    for rule in rules:
        try:
            shape_of(rule)
        except NeverMatchesError:
            dead.append(rule.search.opcode)
    assert dead == ["ufind_msb"] * 2

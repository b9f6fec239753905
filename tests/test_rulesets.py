from pathlib import Path

import verirules

EXAMPLE = Path(__file__).parent.parent / "examples" / "wrong_rules.py"


def test_every_built_in_rule_is_proved():
    report = verirules.verify(verirules.load(), timeout=120)
    assert [(x.rule.location, x.verdict) for x in report.results if x.verdict != "proved"] == []
    assert report.exit_status == 0


def test_wrong_examples():
    results = verirules.verify(verirules.load(EXAMPLE)).results
    assert [(x.verdict, x.severity) for x in results[:5]] == [("refuted", "error")] * 2 + [
        ("refuted", "warning")
    ] * 3
    assert [x.verdict for x in results[5:]] == ["invalid"] * 2
    witnesses = []
    for result in results[:5]:
        wrong = next(x for x in result.instances if x.verdict == "refuted" and x.sizes["a"] == 32)
        example = wrong.counterexample
        witnesses.append((wrong.mode, example.inputs, example.search, example.replace, wrong.holds_with))
    one, minus_zero, nan, denormal = 0x3F800000, 0x80000000, 0x7FC00000, 0x400000
    assert witnesses == [
        ("ieee", {"a": [1], "b": [0]}, [0], [1], None),
        ("ieee", {"a": [minus_zero]}, [one], [one | minus_zero], None),
        ("ieee", {"a": [minus_zero]}, [0], [minus_zero], ["nsz"]),
        ("ftz", {"a": [denormal]}, [0], [denormal], None),
        ("ieee", {"a": [one], "b": [nan]}, [0], [1], ["nnan"]),
    ]


def test_mesa_is_decided(mesa):
    report = verirules.verify(verirules.load(mesa / "src/compiler/nir/nir_opt_algebraic.py"))
    assert report.summary["proved"] + report.summary["refuted"] == report.summary["rules"] == 3500
    # Mesa's evaluator is at fault in these two: it cuts 64-bit fields short, and folds ldexp(NaN) to zero.
    assert [x.rule.line for x in report.results if x.rule.expected_to_fail and x.verdict != "refuted"] == [
        2943,
        3537,
    ]

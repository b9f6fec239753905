"""Rule strings with random edits get a verdict, and those that parse print back as the same rule."""

import os
import random
from collections import Counter

from support.deciding import decide, rule_from

import verirules
from verirules.opcodes.releases import release_named
from verirules.rules.python_text import as_python
from verirules.rules.syntax import parse_rule

SCALE = int(os.environ.get("VERIRULES_TEST_SCALE", "1"))
PIECES = [
    *"#@~!.(),' \n\0é²٣xyzwp018-",
    *(
        "@0",
        "@1",
        "@64",
        "@999999999999",
        "@bool",
        "(nsz)",
        "(contract)",
        "(vec2)",
        "(uint)",
        "(is_odd)",
        "()",
    ),
    *(".y", ".xyzw", "ignore_exact", "9" * 5000),
]
ODD_VALUES = [None, "", (), [], 1 << 70, -(1 << 63), 1e400, True, b"a", ("mov",), ("vec2", "a", 0)]
CONDITIONS = ["true", "!options->lower_x", "nir_is_denorm_flush_to_zero(m, 32) && (x & 1) != 0"]


def damaged(value, pick, odds):
    if pick.random() < odds / 8:
        return pick.choice(ODD_VALUES)
    if isinstance(value, tuple):
        return tuple(damaged(part, pick, odds) for part in value)
    if isinstance(value, str) and pick.random() < odds:
        at = pick.choice([0, len(value), len(value), pick.randrange(len(value) + 1)])
        return value[:at] + pick.choice(PIECES) + value[at + pick.randrange(2) :]
    return value


def test_damaged_rules():
    pick, verdicts = random.Random(3), Counter()
    sound = [eval(as_python(rule))[:2] for rule in verirules.load()]
    for _ in range(600 * SCALE):
        written = damaged((*pick.choice(sound), pick.choice(CONDITIONS)), pick, 0.2)
        if not isinstance(written, tuple):
            continue
        release = pick.choice([None, "22.3", "26.2"])
        rule = parse_rule(written, release_named(release))
        verdicts[decide(rule, timeout=0.1).verdict] += 1
        if not rule.syntax_error:
            assert rule_from(as_python(rule), release).content == rule.content, written
    assert verdicts["invalid"] > 100 and verdicts["proved"] > 50

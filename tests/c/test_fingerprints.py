"""Two texts have one fingerprint only if layout, comments or the names of locals are all that differ."""

import pytest

from verirules.c.definitions import scan

TEXT = """
static inline bool check(const node *n, unsigned limit) {
   unsigned total = 0, step = SCALE * limit;
   node_foreach_use(use, n) { total += use->total * step; }
   union cell cell;
   return (unsigned int)total < limit * OTHER;
}
"""


def fingerprint(text):
    (definition,) = scan(text)
    return definition.fingerprint


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", " /* a } comment */\n\n"),
        (";\n", "; // another\n"),
        (" = ", "\\\n="),
        ("static inline", "ALWAYS_INLINE static"),
        ("unsigned limit", "UNUSED unsigned limit"),
        ("limit", "bound"),
        ("step", "k"),
        ("(use, n) { total += use", "(reader, n) { total += reader"),
        ("cell;", "scratch;"),
    ],
)
def test_same(old, new):
    assert old in TEXT
    assert fingerprint(TEXT.replace(old, new)) == fingerprint(TEXT)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 0", "= 1"),
        ("total < limit", "limit < total"),
        ("total", "sum"),  # also a field
        ("cell", "box"),  # also a tag
        ("SCALE", "SHIFT"),
        ("OTHER", "ANOTHER"),
        ("unsigned int", "unsigned char"),
        ("unsigned total", "static unsigned total"),
        ("check", "verify"),
        ("+=", "+ ="),
    ],
)
def test_different(old, new):
    assert fingerprint(TEXT.replace(old, new)) != fingerprint(TEXT)


def test_macro_parameters_are_locals():
    same = fingerprint("#define LESS(a, b) ((a) < (b))")
    assert fingerprint("#  define LESS(x,y) \\\n ((x)<(y))") == same
    assert fingerprint("#define LESS(b, a) ((a) < (b))") != same
    assert fingerprint("#define LESS (a, b) ((a) < (b))") != same


BRANCHES = """
unsigned gap(unsigned high, unsigned low) {
#ifdef FAST
   return high - low;
#else
   return slow(high, low);
#endif
}
"""


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("high - low", "low - high", False),
        ("high - low", "high + low", False),
        ("FAST", "SLOW", False),
        ("high", "top", True),
        ("#ifdef FAST", "#  ifdef FAST /* why */\n", True),
    ],
)
def test_branch_that_is_not_taken_counts(old, new, is_same):
    before, after = ([x.fingerprint for x in scan(text)] for text in (BRANCHES, BRANCHES.replace(old, new)))
    assert (before == after) == is_same

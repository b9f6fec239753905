"""Which drivers turn a rule on, in a small tree that sets options in each way that Mesa does."""

import pytest

from verirules import load, render, review_rules
from verirules.gate.drivers.reach import reaches

FILLERS = [f"has_{letter}" for letter in "stuvwxyz"]
COMMON = "".join(f".{name} = true, " for name in FILLERS)
SOURCES = {
    "util/macros.h": "#define BITFIELD_BIT(b) (1u << (b))\n",
    "compiler/nir/nir_shader_compiler_options.h": f"""
        typedef enum {{ nir_lower_a64 = BITFIELD_BIT(0), nir_lower_b64 = (1 << 1) }} nir_wide;
        typedef struct nir_shader_compiler_options {{
           bool lower_x; {"".join(f"bool {name}; " for name in FILLERS)}
           bool lower_y : 1;
           nir_wide wide;
        }} nir_shader_compiler_options;""",
    "gallium/drivers/plain/screen.c": f"""
        const nir_shader_compiler_options plain_options = {{ {COMMON}
           .lower_x = true, /* .lower_y = true, */ .wide = (nir_wide)~nir_lower_a64 }};
        void f(struct other *pass) {{ pass->lower_y = true; }}""",
    "gallium/drivers/plain/tests/fake.c": f"nir_shader_compiler_options x = {{ {COMMON} .lower_y = true }};",
    "gallium/drivers/copy/screen.c": """
        void init(struct screen *s) {
           nir_shader_compiler_options *options = &s->own;
           *options = plain_options;
           if (s->old) options->wide |= nir_lower_a64;
        }""",
    "vendor/compiler/macro/options.h": f"""
        #define OPTIONS(name, arch) static const nir_shader_compiler_options name = {{ {COMMON} \\
           .lower_x = arch < 9, .lower_y = arch < 20 }};
        OPTIONS(old, 6);
        OPTIONS(young, 9);""".replace("\n", "\r\n"),
    "gallium/drivers/written/codegen.cpp": f"""namespace gen {{ int x = 1; }}
        static nir_shader_compiler_options make(int chip) {{
           nir_shader_compiler_options op = {{}};
           {"".join(f"op.{name} = true; " for name in FILLERS)}
           op.lower_x = true;
           op.lower_y = chip > 3;
           op.wide = nir_lower_a64 | (chip > 3 ? nir_lower_b64 : 0);
           return op;
        }}""",
    "rusty/compiler/api.rs": f"""fn nir_options(dev: &Device) -> nir_shader_compiler_options {{
           nir_shader_compiler_options {{
              {"".join(f"{name}: true, " for name in FILLERS)}
              lower_y: true,
              wide: !(nir_lower_a64 | nir_lower_b64) | if dev.sm < 70 {{ nir_lower_b64 }} else {{ 0 }},
           }}
        }}""",
}
FLUSHES = "nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)"
CASES = {
    "options->lower_x": (False, ["copy", "plain", "written"], ["macro"]),
    "!options->lower_y": (True, ["copy", "plain"], ["written"]),
    "options->wide & nir_lower_a64": (False, ["written"], ["copy"]),
    "(options->wide & nir_lower_b64) != 0": (False, ["copy", "plain"], ["rusty", "written"]),
    f"options->lower_y && {FLUSHES}": (False, ["macro", "rusty"], ["written"]),
    "!options->has_s": (True, [], []),
}


def rule_file(conditions):
    rules = "".join(f"(('iadd', 'a', 1), 'a', {condition!r}),\n" for condition in conditions)
    return f"import nir_algebraic\nnir_algebraic.AlgebraicPass('opt', [\n{rules}]).render()\n"


@pytest.fixture
def root(tree):
    own = {"gallium/drivers/plain/own.py": rule_file(["options->lower_x"])}
    return tree("26.2.0", {**SOURCES, **own, "compiler/nir/nir_opt_algebraic.py": rule_file(CASES)})


@pytest.mark.parametrize("use_cache", [False, True])
def test_each_way_of_setting_options(root, use_cache):
    rules = load(root / "src/compiler/nir/nir_opt_algebraic.py")
    reaches(rules[:1], use_cache)  # the tables then come from the cache
    assert {rule.condition: reach[:3] for rule, reach in reaches(rules, use_cache).items()} == CASES


def test_a_drivers_own_pass_runs_in_no_other_and_edits_are_seen(root):
    rules = load(root / "src/gallium/drivers/plain/own.py")
    assert [*reaches(rules, True).values()] == [(False, ["plain"], [], [])]
    table = root / "src/gallium/drivers/plain/screen.c"
    table.write_text(table.read_text().replace(".lower_x = true", ".lower_x = false"))
    assert [*reaches(rules, True).values()] == [(False, [], [], ["plain"])]


def test_the_report_names_them_and_puts_what_no_driver_meets_last(root):
    text = render(review_rules(root / "src/compiler/nir/nir_opt_algebraic.py", jobs=1), "text")
    said = [line.strip() for line in text.splitlines() if line.startswith("  on for")]
    assert said[0] == "on for copy, plain; perhaps on for written"
    assert said[-1] == "on for no driver in this tree"

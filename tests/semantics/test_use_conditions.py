"""A condition on a result's uses keeps its model only while its C is proved to guarantee it."""

import pytest
from support.small_tree import HELPERS, SmallTree

from verirules.rules.loading import open_checkout
from verirules.semantics.conditions import CONDITIONS
from verirules.semantics.use_conditions import require_guarantee

FLOATS = """
static bool floats_only(const nir_alu_instr *made, int steps) {
   nir_foreach_use(read, &made->def) {
      const nir_instr *reader = nir_src_use_instr(read);
      if (reader->type != nir_instr_type_alu) return false;
      const nir_alu_instr *alu = nir_instr_as_alu(reader);
      unsigned at = container_of(read, nir_alu_src, src) - alu->src;
      if (steps > 0 && alu->op == nir_op_bcsel && at > 0 && floats_only(alu, steps - 1)) continue;
      if (nir_alu_type_get_base_type(nir_op_infos[alu->op].input_types[at]) != nir_type_float) return false;
      /* NEXT */
   }
   return true;
}
bool is_only_used_as_float(const nir_alu_instr *made) { return floats_only(made, 2); }
bool only_lower_8_bits_used(const nir_alu_instr *made) {
   return made->def.num_components == 1 && nir_def_bits_used(&made->def) < 256;
}
"""
ONE_FLOAT_USE_IS_ENOUGH = """
   nir_foreach_use(read, &made->def) if (nir_src_use_instr(read)->type != nir_instr_type_alu) return false;
   nir_foreach_use(read, &made->def) {
      const nir_alu_instr *alu = nir_instr_as_alu(nir_src_use_instr(read));
      unsigned at = container_of(read, nir_alu_src, src) - alu->src;
      if (nir_alu_type_get_base_type(nir_op_infos[alu->op].input_types[at]) == nir_type_float) return true;
   }
   return false;
"""


@pytest.mark.parametrize(
    ("old", "new", "verdicts"),
    [
        ("", "", "proved proved"),
        ("made, 2", "made, 0", "proved proved"),
        ("at > 0 && ", "", "unsupported proved"),
        ("nir_op_bcsel", "nir_op_iand", "unsupported proved"),
        ("alu) return false", "alu) continue", "unsupported proved"),
        ("input_types[at]", "input_types[0]", "unsupported proved"),
        ("/* NEXT */", "if (steps == 0) break;", "unsupported proved"),
        ("/* NEXT */", "if (--steps < -5) return true;", "unsupported proved"),
        (
            "return floats_only(made, 2);",
            ONE_FLOAT_USE_IS_ENOUGH,
            "unsupported proved",
        ),
        ("< 256", "< 128", "proved proved"),
        ("< 256", "<= 256", "proved unsupported"),
        ("== 1 &&", "< 3 &&", "proved unsupported"),
    ],
)
def test_edits(tmp_path, old, new, verdicts):
    small = SmallTree(tmp_path)
    small.write(HELPERS, FLOATS)
    small.edit(HELPERS, old, new)
    small.opcodes(fcanonicalize=("float -> float", "+src0"))
    small.rules(
        "(('fcanonicalize(is_only_used_as_float)', a), a)", "(('iand(only_lower_8_bits_used)', a, 255), a)"
    )
    assert small.verdicts() == verdicts.split()


@pytest.mark.parametrize(
    "name", [x for x, model in CONDITIONS.items() if model.low_bits or model.hides_float_bits]
)
def test_mesas_own_are_read(mesa, name):
    require_guarantee(open_checkout(mesa).condition(name), CONDITIONS[name])

"""Random mixes of uniform and divergent logic behave alike before and after, under random exec masks."""

import os
import random
from collections import Counter
from itertools import count

from support.aco_machine import run
from support.aco_tools import OPENING, block, optimizer, rules

PROGRAMS = int(os.environ.get("VERIRULES_ACO_PROGRAMS", 120))  # for each wave size
LOGIC = ["and", "or", "xor"] * 5 + ["andn2", "orn2", "xnor"]


class Generator:
    def __init__(self, seed, wave):
        self.rng, self.wave, self.numbers = random.Random(seed), wave, count(30)
        self.words, self.truths, self.masks = ["%1", "%2", "%3"], ["%11", "%12"], ["%21", "%22", "%23", "%24"]
        self.blocks, self.predecessors, self.lines = [], [], [OPENING]

    def new(self, *pools):
        name = f"%{next(self.numbers)}"
        for pool in pools:
            pool.append(name)
        return name

    def pick(self, pool, *rare):
        if rare and self.rng.random() < 0.1:
            return self.rng.choice(rare)
        return self.rng.choice(pool[-4:] if self.rng.random() < 0.6 else pool)

    def statement(self):
        pick, new, words, truths, masks = self.pick, self.new, self.words, self.truths, self.masks
        a, b = pick(masks), pick(masks, "0", "-1", "5", "0x77", "%0:exec")
        x, y, truth = pick(words, "0x1234"), pick(words, "0", "1", "-1", "0xabcdef12"), pick(truths, *words)
        kinds = {
            "M: {mask}, s1: {scc}:scc = s_{logic}_bW {a}, {b}": 12,
            "M: {mask}, s1: {scc}:scc = s_not_bW {b}": 2,
            "M: {spare}, s1: {scc}:scc = s_and_bW {a}, %0:exec; p_unit_test {scc}": 5,
            "M: {mask}, s1: {scc}:scc = s_and_bW {a}, %0:exec": 1,
            "s1: {scc}:scc = s_cmp_{order}_u32 {x}, {y}; M: {mask} = s_cselect_bW -1, 0, {scc}:scc": 4,
            "M: {mask} = s_cselect_bW -1, 0, {truth}:scc": 2,
            "M: {mask} = s_cselect_bW 0, -1, {truth}:scc": 0.3,
            "M: {mask} = v_cmp_lt_u32 {x}, %4": 1,
            "M: {mask} = p_parallelcopy {b}": 1,
            "s1: {word} = s_cselect_b32 {x}, {y}, {truth}:scc; p_unit_test {word}": 3,
            "s1: {word}, s1: {scc}:scc = s_{arithmetic} {x}, {y}": 2,
            "s1: {word}, s1: {scc}:scc = s_addc_u32 {x}, {y}, {truth}:scc": 0.5,
            "s1: {word}, s1: {scc}:scc = s_{logic}_b32 {truth}, {y}": 1,
            "s1: {word} = p_parallelcopy {y}": 1,
            "v1: {spare} = v_cndmask_b32 0, %4, {a}": 1.5,
            "p_demote_to_helper {a}": 0.5,
            "p_logical_end; M: {spare}, s1: {scc}:scc = s_and_bW {a}, %0:exec; p_logical_start": 0.5,
            "M: %0:exec = p_parallelcopy {a}": 0.05,
        }
        (text,) = self.rng.choices(list(kinds), list(kinds.values()))
        pools = {"mask": masks, "scc": truths, "word": words, "spare": []}
        return text.format(
            **{name: new(pool) for name, pool in pools.items() if f"{{{name}}}" in text},
            **{"a": a, "b": b, "x": x, "y": y, "truth": truth},
            logic=self.rng.choice(LOGIC),
            order=self.rng.choice(["lt", "eq", "lg", "ge"]),
            arithmetic=self.rng.choice(["add_u32", "sub_i32", "lshr_b32", "absdiff_i32"]),
        )

    def straight(self):
        self.lines += [self.statement() for _ in range(self.rng.randrange(10))]

    def close(self, branch):
        self.blocks.append((self.predecessors, [*self.lines, "p_logical_end", branch]))
        return len(self.blocks) - 1

    def open(self, *predecessors, phis=()):
        self.predecessors, self.lines = list(predecessors), [*phis, "p_logical_start"]

    def diamond(self):
        mask, truth = self.pick(self.masks), self.new(self.truths)
        self.lines.append(f"M: {self.new()}, s1: {truth}:scc = s_and_bW {mask}, %0:exec")
        top, ends, merged = self.close(f"p_cbranch_z {truth}:scc"), [], []
        for _ in range(2):
            saved = self.words[:], self.truths[:], self.masks[:]
            self.open(top)
            self.straight()
            merged.append(self.pick(self.masks))
            ends.append(self.close("p_branch"))
            self.words, self.truths, self.masks = saved
        kind = self.rng.choice(["p_phi", "p_linear_phi"])
        self.open(*ends, phis=[f"M: {self.new(self.masks)} = {kind} {', '.join(merged)}"])

    def loop(self):
        first, before = self.pick(self.masks), self.close("p_branch")
        carried, turn, following, again = self.new(self.masks), self.new(self.words), self.new(), self.new()
        self.open(before, before + 2, phis=[f"s1: {turn} = p_linear_phi 0, {following}"])
        self.straight()
        self.lines.insert(0, f"M: {carried} = p_linear_phi {first}, {self.pick(self.masks)}")
        self.lines.append(f"s1: {following}, s1: {self.new()}:scc = s_add_u32 {turn}, 1")
        self.lines.append(f"s1: {again}:scc = s_cmp_lt_u32 {turn}, 2")
        header = self.close(f"p_cbranch_z {again}:scc")
        self.open(header)
        self.close("p_branch")
        self.open(header)

    def text(self):
        for _ in range(4):
            self.straight()
            self.rng.choice([self.straight, self.diamond, self.loop])()
        self.close("s_endpgm")
        return "".join(
            block(at, sources, ";".join(lines), self.wave) for at, (sources, lines) in enumerate(self.blocks)
        )


def test_random_programs_keep_their_behaviour_and_fire_every_rule():
    fired = Counter()
    for wave in (32, 64):
        for seed in range(PROGRAMS):
            text = Generator(seed, wave).text()
            result = optimizer(check=seed % 10 == 0).run(text.encode())
            after = result.data.decode()
            fired += result.fired
            assert "s_cmp_lg_u64" not in after  # the oldest GPUs lack it
            for draw in range(4):
                assert run(after, wave, draw) == run(text, wave, draw), (wave, seed, draw)
    assert [rule.text for rule in rules() if rule not in fired] == []

"""A ledger as release 0.1.0 wrote it. Never regenerate it: users hold files like it."""

import json
from pathlib import Path

import verirules
from verirules.run.ledger import fingerprint, read_ledger

STORED = Path(__file__).parents[1] / "data" / "ledger-v1"


def test_it_opens_whole():
    written = json.loads((STORED / "fusion.json").read_text())["rules"]
    entries = read_ledger(STORED)
    assert set(entries) == {entry["hash"] for entry in written}
    assert all(("ieee", (32,)) in proofs or len(proofs) == 3 for proofs in entries.values())


def test_none_of_its_proofs_is_reused():
    written = {
        entry["rule"].partition(" if ")[0]
        for entry in json.loads((STORED / "fusion.json").read_text())["rules"]
    }
    same = [rule for rule in verirules.load() if rule.text in written]
    assert same and read_ledger(STORED).keys().isdisjoint(map(fingerprint, same))

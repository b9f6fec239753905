"""A Mesa tree as the source of what its opcodes and conditions mean. docs/trees.md has the table of cases."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ..c.definitions import Definition
from ..c.headers import NIR, Headers, Sources, file_text
from ..c.tokens import without_comments
from ..opcodes.forms import Declaration, Form, declared_form, model_for, undeclared_form
from ..opcodes.known_texts import is_known
from ..opcodes.releases import Release
from ..opcodes.table import UNSIZED_CONVERSIONS
from ..opcodes.text import WITH_STAND_INS, OpcodeText
from ..opcodes.unmodelled import FOLDED_WRONGLY
from ..remembered import remembered
from .condition_text import ConditionText, parameter_count

OPCODE_FILE = f"{NIR}/nir_opcodes.py"
FOLDER_FILE = f"{NIR}/nir_constant_expressions.py"
CONDITION_FILE = f"{NIR}/nir_search_helpers.h"
_CORE = ("src/util/", "src/compiler/", "src/mesa/", "src/vulkan/", "src/gallium/auxiliary/")
_SIGNS_OF_A_WHOLE_TREE = (FOLDER_FILE, "src/util/u_math.h")
# The analysis that has a model answers in these enumerators, whether a condition names them or not.
_ANSWERS_IN = {"nir_analyze_fp_class": "FP_CLASS_NAN"}


def sources_at(root: Path) -> Sources:
    return Sources(lambda path: file_text(root / path))


def _driver_files(sources: Sources, rule_file: str) -> list[str]:
    """The headers that a rule file prints an `#include` of, and the driver's own behind those."""
    direct = sources.includes(rule_file)
    return sources.reached_from(rule_file, lambda path: path in direct or not path.startswith(_CORE))


def meaning_files(sources: Sources, rule_file: str) -> list[str]:
    """The files that can bear on what the rules of a file mean."""
    common = [path for root in (FOLDER_FILE, CONDITION_FILE) for path in sources.reached_from(root)]
    return list(dict.fromkeys(["VERSION", OPCODE_FILE, *common, *_driver_files(sources, rule_file)]))


class Checkout:
    """It reads a file or a definition only when a rule needs it."""

    def __init__(
        self,
        sources: Sources,
        release: Release,
        opcodes: Mapping[str, Any] | None,  # as the runner describes them; None without nir_opcodes.py
        cache_answers: bool = True,
    ) -> None:
        self.sources, self.release, self.opcodes = sources, release, opcodes
        self.cache_answers = cache_answers
        self.form = cache(self._form)
        self.condition = cache(self._condition)
        self.condition_headers = cache(self._read_headers)

    def _are_known(self, definitions: Iterable[Definition], release: Release | None) -> bool:
        return all(is_known(definition.fingerprint, release) for definition in definitions)

    def _needed_by(self, headers: Headers, names: list[str]) -> tuple[Definition, ...]:
        def has_stand_in(name: str) -> bool:
            return name in WITH_STAND_INS and self._are_known(
                (x for x in headers.needed_by([name]) if not x.is_utility), None
            )

        needed = headers.needed_by(names, has_stand_in)
        # A helper that has moved out of sight may have changed too. A sparse checkout never had it.
        if all(self.sources.text(path) is not None for path in _SIGNS_OF_A_WHOLE_TREE):
            needed += tuple(headers.absent(names, needed))
        # Mesa's own variants for other builds are taken to mean what the branch that is read does.
        return tuple(
            x for x in needed if x.kind not in ("variant", "absent") or not is_known(x.fingerprint, None)
        )

    # Opcodes

    @cached_property
    def folder_headers(self) -> Headers:
        return Headers(self.sources, self.sources.reached_from(FOLDER_FILE))

    def opcode_text(self, name: str) -> OpcodeText | None:
        if self.opcodes is None or name not in self.opcodes or self.opcodes[name]["body"] is None:
            return None
        raw = self.opcodes[name]
        text = OpcodeText(name, raw["signature"], raw["body"], raw["commutative"])
        return replace(text, helpers=self._needed_by(self.folder_headers, text.uses))

    def is_known(self, text: OpcodeText) -> bool:
        return is_known(text.fingerprint, self.release) and self._are_known(text.helpers, self.release)

    def _judged(self, text: OpcodeText) -> list[Any]:
        from ..opcodes.judgement import judge  # it needs the solvers, which a known text never does

        return list(judge(text, model_for(text.name, text.signature), self.release))

    def _conversion(self, name: str) -> Form | None:
        names = (f"{name}{size}" for size in UNSIZED_CONVERSIONS[name])
        sized = tuple(filter(None, (self.form(x) for x in names if x in (self.opcodes or ()))))
        return Form(name, sized=sized) if sized else None

    def _form(self, name: str) -> Form | None:
        """None if the table's entry applies."""
        if name in UNSIZED_CONVERSIONS and f"{name}32" in (self.opcodes or ()):
            return self._conversion(name)
        if self.opcodes is None or name not in self.opcodes:
            return undeclared_form(name, self.release, in_tree=self.opcodes is not None)
        raw, text = self.opcodes[name], self.opcode_text(name)
        declared = Declaration(raw["signature"], None if raw["flags"] is None else tuple(raw["flags"]))
        has_model = model_for(name, declared.signature) is not None
        if text is None or FOLDED_WRONGLY.fullmatch(name) or (has_model and self.is_known(text)):
            return declared_form(name, declared)
        question = "opcode", text.digest, self.release.name, self.release.named
        holds, unread, change, commutes = remembered(question, lambda: self._judged(text), self.cache_answers)
        was_known = is_known(text.fingerprint, None) and self._are_known(text.helpers, None)
        if holds or (unread and has_model and was_known):
            return declared_form(name, declared)
        return Form(name, declared, text=text, unread=unread, change=change, order_matters=not commutes)

    # Conditions

    def _read_headers(self, rule_file: str | None) -> Headers:
        own = [] if rule_file is None else _driver_files(self.sources, rule_file)
        return Headers(self.sources, [*self.sources.reached_from(CONDITION_FILE), *own])

    def condition_names(self, rule_file: str | None = None) -> list[str]:
        """The functions that have the parameters of a condition."""
        return [
            function.name
            for function in self.condition_headers(rule_file).functions()
            if parameter_count(function) is not None
        ]

    def _undefined(self, name: str, rule_file: str | None) -> ConditionText | None:
        """For a name that no file defines. A tree may hold only some of a driver's files."""
        files = (
            meaning_files(self.sources, rule_file) if rule_file else self.sources.reached_from(CONDITION_FILE)
        )
        prototype = re.compile(rf"\bbool\s+{re.escape(name)}\s*\(")
        if declaring := [x for x in files if prototype.search(without_comments(self.sources.text(x) or ""))]:
            is_partial = all(
                not x.startswith(NIR) and x.removesuffix("h") + "c" not in files for x in declaring
            )
            return None if is_partial else ConditionText(name)
        if rule_file and None in self.sources.includes(rule_file):
            return None
        near = get_close_matches(name, self.condition_names(rule_file), n=1, cutoff=0)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        return ConditionText(name, absence=f"this tree has no condition {name!r}{hint}")

    def _condition(self, name: str, rule_file: str | None = None) -> ConditionText | None:
        """None if the tree does not say."""
        if self.sources.text(CONDITION_FILE) is None:
            return None
        headers = self.condition_headers(None)
        if not headers.named(name):
            headers = self.condition_headers(rule_file)
        if not headers.named(name):
            return self._undefined(name, rule_file)
        used = {used for definition in headers.needed_by([name]) for used in definition.uses}
        needed = self._needed_by(headers, [name, *(x for call, x in _ANSWERS_IN.items() if call in used)])
        known = self._are_known(needed, self.release), self._are_known(needed, None)
        return ConditionText(name, needed, *known, cache=self.cache_answers)


@dataclass(frozen=True)
class Home:
    """Where in a tree a rule was written."""

    checkout: Checkout
    rule_file: str

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return type(None), ()  # a rule that goes to a worker already holds the texts that it needs

"""What the prover's result promises about one match."""

from .program import instructions_in


def _has_wide_boolean(program):
    return any(
        x.opcode.inputs[0].base == "bool" and x.sources[0].value.size > 1 for x in instructions_in(program)
    )


def _vouches_for(instance, found):
    is_scalar = found.root.lanes == 1 or found.root.opcode.output.lanes
    if instance.holds_for == "scalars":
        return is_scalar
    if instance.holds_for == "1-bit booleans":
        return is_scalar and not _has_wide_boolean(found.program)
    return instance.verdict == "proved"


class Claim:
    """`mode_names` are those in which the prover was asked about every size that will be matched."""

    def __init__(self, result, mode_names):
        self.result, self.mode_names = result, mode_names

    @property
    def is_made(self):
        return any(instance.verdict == "proved" or instance.holds_for for instance in self.result.instances)

    @property
    def passes(self):
        return self.result.verdict == "proved" and self.result.severity in (None, "note")

    @property
    def needs_no_marker(self):
        kinds = {caveat.kind for instance in self.result.instances for caveat in instance.caveats}
        return self.passes and "inherited flag" not in kinds

    def __call__(self, found, mode_name):
        sized = [
            x for x in self.result.instances if (x.sizes, x.result_size) == (found.sizes, found.root.size)
        ]
        if alike := [instance for instance in sized if instance.mode == mode_name]:
            return all(_vouches_for(instance, found) for instance in alike)
        # A pass also vouches for what the prover saw no need to look at, unless a note says otherwise.
        is_noted = any(instance.verdict != "proved" for instance in sized)
        return self.passes and mode_name in self.mode_names and not is_noted

"""What the prover's result promises about one match."""


class Claim:
    """`mode_names` are those that the prover was asked about."""

    def __init__(self, result, mode_names):
        self.result, self.mode_names = result, mode_names

    @property
    def is_made(self):
        return any(instance.verdict == "proved" for instance in self.result.instances)

    @property
    def passes(self):
        return self.result.verdict == "proved" and self.result.severity in (None, "note")

    @property
    def needs_no_marker(self):
        return self.passes and not any(instance.missing_marker for instance in self.result.instances)

    def __call__(self, found, mode_name):
        per_lane = not found.root.opcode.output.lanes
        if per_lane and found.root.lanes > 1 and not self.passes:
            return False
        alike = [
            instance
            for instance in self.result.instances
            if (instance.sizes, instance.result_size, instance.mode)
            == (found.sizes, found.root.size, mode_name)
        ]
        if alike:
            return all(instance.verdict == "proved" for instance in alike)
        # A pass also vouches for what the prover saw no need to look at.
        return self.passes and mode_name in self.mode_names

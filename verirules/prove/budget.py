"""CPU-time budgets, so that a busy machine gives the same verdicts."""

from time import process_time

DEFAULT_TIMEOUT = 20.0


class Budget:
    def __init__(self, seconds: float) -> None:
        self.deadline = process_time() + seconds

    @property
    def left(self) -> float:
        return self.deadline - process_time()

    @property
    def spent(self) -> bool:
        return self.left <= 0

    def at_most(self, seconds: float) -> "Budget":
        return Budget(min(seconds, self.left))

"""CPU-time budgets, so that a busy machine gives the same verdicts."""

from time import monotonic, process_time

DEFAULT_TIMEOUT = 20.0


class Budget:
    def __init__(self, seconds: float, effort: int | None = None) -> None:
        """`effort` limits each solver call by its own count of work. A thousand takes 2 to 20 ms."""
        self.effort = effort
        self.deadline = process_time() + seconds
        self._earliest_end = monotonic() + seconds

    @property
    def left(self) -> float:
        return self.deadline - process_time()

    @property
    def spent(self) -> bool:
        # Solvers ask very often, and the wall clock is much cheaper to read.
        if monotonic() >= self._earliest_end:
            self._earliest_end = monotonic() + self.left
        return monotonic() >= self._earliest_end

    def at_most(self, seconds: float) -> "Budget":
        return Budget(min(seconds, self.left), self.effort)

    def with_effort(self, effort: int) -> "Budget":
        """For a stage that others follow. The clock ends it only if the whole budget is at stake."""
        return Budget(self.left / 2, effort)


class ExhaustedError(Exception):
    pass


class Steps:
    """A limit on work that is counted, not timed, so that every machine reaches it at the same point."""

    def __init__(self, count: int, budget: Budget) -> None:
        self._left, self._budget = count, budget

    def take(self, count: int) -> None:
        self._left -= count
        if self._left < 0 or self._budget.spent:
            raise ExhaustedError

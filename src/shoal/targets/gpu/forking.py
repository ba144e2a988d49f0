"""A forked child has none of a driver's threads, so any command there would wait for ever."""

from collections.abc import Callable

from shoal.errors import TargetUnavailableError
from shoal.targets.forks import on_fork


class ForkGuard:
    def __init__(self, api: str, has_started: Callable[[], object]) -> None:
        self._api, self._has_started, self.is_forked = api, has_started, False
        on_fork(after_in_child=self._note_fork)

    def refuse_if_forked(self) -> None:
        if self.is_forked:
            raise TargetUnavailableError(
                f"the {self._api.lower()} target does not work in a process that was forked after "
                f"{self._api} started; start workers with multiprocessing.get_context('spawn')"
            )

    def _note_fork(self) -> None:
        self.is_forked = self.is_forked or bool(self._has_started())

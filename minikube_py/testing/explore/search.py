"""Explores one test: checks that it is deterministic, runs its trials, and confirms each failure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from minikube_py.testing.explore.run import END, Outcome, Script
from minikube_py.testing.explore.state import Comparer
from minikube_py.testing.explore.trial import Trial, bounded, trials_of

MOST_TRIALS = 200
_CONFIRMATIONS = 2
_CLEAN_RUNS_AFTER_A_FAILURE = 4  # For a program, whose runs are slow, one.
_SHORT_RECOVERY_SECONDS = 3.0


@dataclass
class Findings:
    possible: int = 0
    planned: int = 0
    tried: int = 0
    unreached: int = 0  # Trials whose point never came.
    failures: list[Outcome] = field(default_factory=list)
    unconfirmed: list[Trial] = field(default_factory=list)
    unstable: Outcome | None = None  # A run without a fault that did not end as the first did.


class Search:
    def __init__(
        self,
        run: Callable[[Script], Outcome],
        *,
        ignore: str | Sequence[str] = (),
        trials: int = MOST_TRIALS,
        recovery: float | None = None,
    ) -> None:
        ignore = [ignore] if isinstance(ignore, str) else ignore
        if not isinstance(ignore, list | tuple | set) or not all(isinstance(each, str) for each in ignore):
            raise ValueError(f'ignore is a list of patterns such as "status.lastSeen", not {ignore!r}')
        if not isinstance(trials, int) or trials < 1:
            raise ValueError(f"trials is a number from 1 up, not {trials!r}")
        if not (recovery is None or (isinstance(recovery, int | float) and recovery > 0)):
            raise ValueError(f"recovery is a number of seconds above 0, not {recovery!r}")
        self._run, self._most = run, trials
        self._clean: list[Outcome] = []
        self._script = Script(Comparer(ignore), clean=self._clean, recovery=recovery)
        self.findings = Findings()

    def run_clean(self) -> Outcome:
        """Runs the test without a fault, each time with another seed."""
        outcome = self._run(replace(self._script, clean=(), seed=len(self._clean)))
        self._clean.append(outcome)
        return outcome

    def run_trials(self, only: Trial | None, *, stops_early: bool, progress: Callable[[int, int], None]) -> None:
        """Follows a first clean run. Once a sort of fault has failed, its other trials are left out."""
        found, possible = self.findings, [only] if only else trials_of(self._clean[0].calls)
        planned = bounded(possible, self._most)
        found.possible, found.planned = len(possible), len(planned)
        progress(0, len(planned))
        if not self._is_stable():
            return
        for index, trial in enumerate(planned):
            if any(each.trial and each.trial.fault == trial.fault for each in found.failures):
                continue
            progress(index, len(planned))
            outcome = self._run(script := replace(self._script, trial=trial))
            if outcome.was_held_across_waits and outcome.error and not outcome.differences:
                # The test looks at more than the objects, such as the calls, and a wait left those unfinished.
                outcome = self._run(script := replace(script, holds_across_waits=False))
            found.tried += 1
            found.unreached += not outcome.has_struck
            if not outcome.has_failed:
                continue
            repeats = 0 if found.failures else 1 if outcome.has_program else _CLEAN_RUNS_AFTER_A_FAILURE
            if not outcome.has_struck:
                found.unstable = outcome
            if found.unstable or not all(self._is_stable() for _ in range(repeats)):
                return
            if not self._fails_again(script):
                found.unconfirmed.append(trial)
                continue
            found.failures.append(outcome)
            if stops_early:
                return

    def _is_stable(self) -> bool:
        """Runs the test without a fault again, and compares its end with the first run's."""
        first, again, comparer = self._clean[0], self.run_clean(), self._script.comparer
        if not again.error:
            ends = [[each.state for each in outcome.checkpoints.get(END, ())] for outcome in (first, again)]
            for wait in first.checkpoints.keys() & again.checkpoints.keys():
                comparer.learn_names(first.checkpoints[wait][0].state, again.checkpoints[wait][0].state)
            found = [comparer.differences(*pair) for pair in product(*ends)]
            if not found:
                again.error = "The operator was not started, or the cluster did not settle."
            elif all(found):
                again.differences = found[0]
        if again.has_failed:
            self.findings.unstable = again
        return not again.has_failed

    def _fails_again(self, script: Script) -> bool:
        """The time that a trial got for recovery may itself have upset the test, so the repeats get little."""
        short = min(script.recovery or _SHORT_RECOVERY_SECONDS, _SHORT_RECOVERY_SECONDS)
        hurried = replace(script, recovery=short, real_seconds=short)
        return any(self._run(hurried).has_failed for _ in range(_CONFIRMATIONS))

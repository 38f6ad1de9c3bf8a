"""Running a comparison's contenders in turn. No torch here, as a child inherits its parent's peak memory."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import median

from accgap.workers.allocator import ALLOCATOR
from benchmarks.trial import Timing, Trial

CHECKOUT = Path(__file__).resolve().parent.parent
LOG_TAIL = 3000


@dataclass(frozen=True)
class Contender:
    name: str
    function: str
    target: float | None = None  # how many times faster the first contender should be
    needs: str | None = None  # a package that may be absent
    first_batch: int | None = None  # where the search for its best batch size starts
    prepare: str | None = None
    is_runner: bool = False  # whether it stands in for accgap's runner, and so has its allocator's settings


@dataclass(frozen=True)
class Comparison:
    unit: str
    models: list[str]
    texts: int  # at size 1
    contenders: list[Contender]  # ours comes first
    fewest_texts: int = 1
    by_default: bool = True


@dataclass
class Standing:
    contender: Contender
    batch: int | None = None
    timings: list[Timing] = field(default_factory=list)
    trouble: str | None = None

    def median(self, measure: str) -> float:
        return median(getattr(timing, measure) for timing in self.timings)


class TrialFailedError(Exception):
    pass


@dataclass(frozen=True)
class Launcher:
    interpreters: Mapping[str, str]  # by the package that they have

    def has(self, package: str) -> bool:
        check = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({package!r}))"
        return not subprocess.run([self._python(package), "-c", check]).returncode

    def run(self, function: str, trial: Trial, needs: str | None = None, **variables: str) -> Timing:
        paths = [str(CHECKOUT), str(CHECKOUT / "src"), *filter(None, [os.environ.get("PYTHONPATH")])]
        with tempfile.NamedTemporaryFile() as result, tempfile.TemporaryFile("w+", errors="replace") as log:
            arguments = [
                "-m",
                "benchmarks.trial",
                f"benchmarks.{function}",
                json.dumps(asdict(trial)),
                result.name,
            ]
            env = os.environ | variables | {"PYTHONPATH": os.pathsep.join(paths), "HF_HUB_OFFLINE": "1"}
            if subprocess.run([self._python(needs), *arguments], env=env, stdout=log, stderr=log).returncode:
                log.seek(0)
                raise TrialFailedError(f"{function} failed:\n{log.read()[-LOG_TAIL:]}")
            return Timing(**json.load(result))

    def _python(self, package: str | None) -> str:
        return self.interpreters.get(package or "", sys.executable)


def hold(comparison: Comparison, trial: Trial, repeats: int, launcher: Launcher) -> list[Standing]:
    """The contenders alternate, so that a slow spell of the machine falls on them all."""
    standings = [Standing(contender) for contender in comparison.contenders]
    for standing in standings:
        if (package := standing.contender.needs) and not launcher.has(package):
            standing.trouble = f"absent: {package} is not installed"
    for _ in range(repeats):
        for standing in standings:
            try:
                if not standing.trouble:
                    _take_turn(standing, trial, launcher)
            except TrialFailedError as error:
                print(error, file=sys.stderr)
                standing.trouble = "failed"
    return standings


def _take_turn(standing: Standing, trial: Trial, launcher: Launcher) -> None:
    contender = standing.contender

    def run(batch: int) -> Timing:
        _read_models(trial)
        variables = ALLOCATOR if contender.is_runner else {}
        return launcher.run(contender.function, replace(trial, batch=batch), contender.needs, **variables)

    if contender.prepare and not standing.timings:
        launcher.run(contender.prepare, trial, contender.needs)
    if contender.first_batch and not standing.batch:
        standing.batch, timing = best_batch(run, contender.first_batch, trial.texts)
    else:
        timing = run(standing.batch or trial.texts)
    standing.timings.append(timing)


def _read_models(trial: Trial) -> None:
    """So that no contender waits for the disk because the system dropped their pages meanwhile."""
    for model in trial.models:
        for file in Path(trial.root, model).glob("*.safetensors"):
            shutil.copyfile(file, os.devnull)


def best_batch(run: Callable[[int], Timing], first: int, most: int) -> tuple[int, Timing]:
    """Doubles the batch for as long as that is faster."""
    batch = min(first, most)
    best = run(batch)
    while batch < most and (timing := run(larger := min(2 * batch, most))).rate > best.rate:
        batch, best = larger, timing
    return batch, best

"""One contender's run, in a process of its own: python -m benchmarks.trial MODULE:FUNCTION TRIAL RESULT_FILE"""

import json
import pkgutil
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Trial:
    root: str  # holds a folder for each model
    models: list[str]
    texts: int
    batch: int

    def folder(self, number: int = 0) -> Path:
        return Path(self.root, self.models[number])


@dataclass(frozen=True)
class Timing:
    seconds: float
    units: float
    flops: float = 0  # in the matrix products that the work cannot do without
    megabytes: float = 0  # the peak of the largest process
    gpu_megabytes: float = 0

    @property
    def rate(self) -> float:
        return self.units / self.seconds


def timed(work: Callable[[], float], flops: float = 0) -> Timing:
    """`work` returns how many units it did, and so has waited for the device."""
    start = time.perf_counter()
    units = work()
    return Timing(time.perf_counter() - start, units, flops)


def ignore(_share: float) -> None:
    pass


def main(function: str, trial: str, result: str) -> None:
    timing = pkgutil.resolve_name(function)(Trial(**json.loads(trial))) or Timing(0, 0)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    on_gpu = sys.modules["torch"].cuda.max_memory_allocated() if "torch" in sys.modules else 0
    megabytes = max(timing.megabytes, peak * BYTES_PER_RSS_UNIT / 1e6)
    timing = replace(timing, megabytes=megabytes, gpu_megabytes=on_gpu / 1e6)
    Path(result).write_text(json.dumps(asdict(timing)))


if __name__ == "__main__":
    main(*sys.argv[1:])

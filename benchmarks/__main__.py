"""Time accgap and its peers side by side, on random weights of the real models' shapes."""

import argparse
import math
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.comparisons import COMPARISONS
from benchmarks.contest import Launcher, Standing, hold
from benchmarks.trial import Trial

LINE = "  {:22}{:>6}{:>10}{:>9}{:>9}{:>9}{:>9}{:>8}  {}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMPARISONS))
    parser.add_argument("--size", type=float, default=1, help="scales the number of texts (1)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contender (3)")
    parser.add_argument("--models", type=Path, help="a folder that keeps the random models for the next time")
    parser.add_argument(
        "--python",
        action="append",
        default=[],
        metavar="PACKAGE=PATH",
        help="the interpreter that has a peer, such as vllm=/opt/vllm/bin/python",
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(COMPARISONS):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(COMPARISONS)}")
    if not 0 < options.size < math.inf or options.repeats < 1:
        parser.error("--size and --repeats must be above 0")
    options.python = dict(given.partition("=")[::2] for given in options.python)
    if not all(map(shutil.which, options.python.values())):
        parser.error("--python takes PACKAGE=PATH, where PATH is an interpreter")
    return options


def describe(standing: Standing, ours: Standing, limit: float) -> str:
    """`limit` is the machine's FLOP per second in a large matrix product."""
    name, target = standing.contender.name, standing.contender.target
    if standing.trouble:
        return f"  {name:22}{standing.trouble}"
    rate = standing.median("rate")
    share = ratio = verdict = ""
    if not ours.trouble and (flops := ours.median("flops") / ours.median("units")):
        share = f"{flops * rate / limit:.0%}"
    if not ours.trouble and target:
        lead = ours.median("rate") / rate
        ratio, verdict = f"{lead:.2f}x", f"{target:.2f}x {'met' if lead >= target else 'MISSED'}"
    memory = [f"{standing.median(measure):.0f}" for measure in ("megabytes", "gpu_megabytes")]
    seconds = f"{standing.median('seconds'):.1f}"
    return LINE.format(name, standing.batch or "", f"{rate:.2f}", seconds, *memory, share, ratio, verdict)


def main() -> int:
    options, failed = parse_options(), False
    launcher = Launcher(options.python)
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.models or Path(scratch)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        limit = launcher.run("machine:product_limit", Trial(scratch, [], 0, 0)).rate
        print(f"{Path(scratch, 'machine').read_text()}; matrix products reach {limit / 1e9:.0f} GFLOP/s")
        for name in options.names or [
            name for name, comparison in COMPARISONS.items() if comparison.by_default
        ]:
            comparison = COMPARISONS[name]
            texts = max(round(options.size * comparison.texts), comparison.fewest_texts)
            trial = Trial(str(root), comparison.models, texts, texts)
            print(f"\n{name}, size {texts}, in {comparison.unit}; medians of {options.repeats}", flush=True)
            if not all((root / model).exists() for model in comparison.models):
                launcher.run("models:build", trial)
            standings = hold(comparison, trial, options.repeats, launcher)
            print(
                LINE.format("", "batch", "per s", "seconds", "peak MB", "GPU MB", "of limit", "ratio", "target")
            )
            print(*(describe(standing, standings[0], limit) for standing in standings), sep="\n", flush=True)
            failed |= any(standing.trouble == "failed" for standing in standings)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

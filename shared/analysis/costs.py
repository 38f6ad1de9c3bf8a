"""What each generator's texts cost, in one unit for all. An unknown cost is never taken for 0."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction

from accgap.shared.analysis.recommendation import CostBasis, Costs
from accgap.shared.errors import InputError

_DIGITS = 4  # timings are no more precise than this, and each further digit slows the solver


@dataclass(frozen=True)
class Spent:
    """What a generator's jobs recorded: seconds for a local model, dollars for a provider's, or neither."""

    seconds: float = 0
    usd: float = 0
    hardware: frozenset[str] = frozenset()
    on_gpu: bool = False


def given_costs(given: Mapping[str, float], generators: Collection[str]) -> Costs:
    if missing := [name for name in generators if name not in given]:
        raise InputError(f"`{missing[0]}` has no cost; give one for every generator, or none", field="cost")
    return _costs("given", "given cost", {name: given[name] for name in generators}, "Costs are as given.")


def measured_costs(spent: Mapping[str, Spent], usd_per_gpu_hour: float | None) -> Costs:
    local = [used for used in spent.values() if used.seconds]
    if unknown := [name for name, used in spent.items() if not (used.seconds or used.usd)]:
        others = f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""
        return _counted(spent, f"No cost is known for {unknown[0]}{others}", "`cost`")
    if not local:
        return _in_dollars(spent, None)
    if usd_per_gpu_hour:
        return _in_dollars(spent, usd_per_gpu_hour)
    if len(local) < len(spent):
        return _counted(
            spent, "Some generators cost seconds and others dollars", "`usd_per_gpu_hour` or `cost`"
        )
    unit = "GPU seconds" if all(used.on_gpu for used in local) else "worker seconds"
    seconds = {name: _rounded(used.seconds) for name, used in spent.items()}
    explanation = f"Costs are the {unit} that tuning and generating took.{_hardware_note(spent)}"
    return _costs("seconds", unit, seconds, explanation)


def _in_dollars(spent: Mapping[str, Spent], rate: float | None) -> Costs:
    usd = {name: _rounded(used.usd + used.seconds * (rate or 0) / 3600) for name, used in spent.items()}
    local = f", and local models' time at ${rate:g} an hour" if rate else ""
    explanation = f"Costs are what providers were paid{local}.{_hardware_note(spent)}"
    return _costs("usd", "USD", usd, explanation, rate)


def _counted(generators: Collection[str], reason: str, fix: str) -> Costs:
    explanation = f"{reason}, so each generator counts as 1. Give {fix} to weigh them."
    return _costs("count", "generators", dict.fromkeys(generators, 1.0), explanation)


def _hardware_note(spent: Mapping[str, Spent]) -> str:
    kinds = sorted({kind for used in spent.values() for kind in used.hardware})
    return f" The times come from unlike hardware ({'; '.join(kinds)})." if len(kinds) > 1 else ""


def _rounded(cost: float) -> float:
    return float(f"{cost:.{_DIGITS}g}")


def _costs(
    basis: CostBasis, unit: str, each: dict[str, float], explanation: str, rate: float | None = None
) -> Costs:
    total = float(sum(as_written(cost) for cost in each.values()))
    return Costs(
        basis=basis, unit=unit, usd_per_gpu_hour=rate, generators=each, total=total, explanation=explanation
    )


def as_written(cost: float) -> Fraction:
    """The decimal, not its nearest float, so that 0.1 and 0.2 together tie with 0.3."""
    return Fraction(str(cost))

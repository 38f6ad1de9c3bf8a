"""Which of an experiment's domains, baselines, tables and figures a request means."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from accgap.shared.analysis.results import DomainResults, Results, Transfer
from accgap.shared.errors import InputError, NotFoundError

Choice = TypeVar("Choice")


def choose(choices: Mapping[str, Choice], name: str, what: str) -> Choice:
    if name not in choices:
        fix = f"choose one of: {', '.join(choices)}" if choices else "this experiment has none"
        raise NotFoundError(f"there is no {what} called {name!r}; {fix}")
    return choices[name]


def choose_domains(
    results: Results, domain: str | None, baseline: str | None = None
) -> dict[str, DomainResults]:
    """The named domain, or all of them."""
    chosen = results.domains if domain is None else {domain: choose(results.domains, domain, "domain")}
    return {name: choose_baseline(found, baseline) for name, found in chosen.items()}


def choose_baseline(domain: DomainResults, baseline: str | None) -> DomainResults:
    """The domain with this baseline's matrix and graph in place of the trained detectors'."""
    if baseline is None:
        return domain
    found = choose(domain.baselines, baseline, "baseline")
    return domain.model_copy(update={"acc_gap": found.acc_gap, "graph": found.graph})


def check_baseline(baseline: str | None, name: str, takers: Collection[str]) -> None:
    if baseline is not None and name not in takers:
        raise InputError(f"this applies only to {', '.join(takers)}; leave it out", field="baseline")


def choose_transfer(results: Results, domain: str | None) -> Transfer:
    if domain is not None:
        raise InputError("transfer spans all the domains; leave it out", field="domain")
    if results.transfer is None:
        raise NotFoundError("this experiment has no transfer; submit its spec with `transfer: true`")
    return results.transfer

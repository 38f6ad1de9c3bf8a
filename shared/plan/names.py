"""The names in a spec that must exist, or must differ."""

from collections import Counter
from collections.abc import Collection

from accgap.shared.errors import InputError
from accgap.shared.plan.layout import label_of
from accgap.shared.plan.mixes import check_generator_names
from accgap.shared.plan.resolved import Resolved


def check_names(resolved: Resolved, mixes: Collection[str]) -> None:
    spec = resolved.spec
    for pair in spec.pairs:
        check_generator_names(spec, pair, "pairs")
        if pair[0] == pair[1]:
            raise InputError(f"`{pair[0]}` is paired with itself; name two generators", field="pairs")
    if spec.recommend and spec.recommend.cost is not None:
        check_generator_names(spec, spec.recommend.cost, "recommend.cost")
        if missing := spec.generators.keys() - spec.recommend.cost.keys():
            raise InputError(
                f"`{min(missing)}` has no cost; give one for every generator", field="recommend.cost"
            )
    if taken := spec.generators.keys() & spec.ensembles:
        raise InputError(f"`{min(taken)}` is also an ensemble's name; rename it", field="generators")
    if taken := spec.baselines.keys() & {*spec.generators, *spec.ensembles, *mixes}:
        raise InputError(f"another detector is called `{min(taken)}`; rename the baseline", field="baselines")
    if spec.transfer:
        _check_transfer(resolved)


def _check_transfer(resolved: Resolved) -> None:
    if len(resolved.domains) < 2:
        raise InputError("this tests across domains, and there is only one; add another", field="transfer")
    labels = Counter(
        label_of(name, member) for name, domain in resolved.domains.items() for member in domain.generators
    )
    label, uses = labels.most_common(1)[0]
    if uses > 1:
        raise InputError(f"two rows would be called `{label}`; rename a domain or generator", field="transfer")

"""What a study's jobs recorded of each generator's cost."""

from collections.abc import Collection, Iterable

from sqlalchemy import select

from accgap.api.service import Service
from accgap.api.study import Study
from accgap.db.models import Job
from accgap.shared.analysis.costs import Spent
from accgap.shared.artifacts.outputs import Output
from accgap.shared.plan.layout import DomainLayout


def spent_on(service: Service, study: Study, layouts: Collection[DomainLayout], name: str) -> Spent:
    """Over these domains, whichever experiment ran the jobs or paid for the answers."""
    generator = study.spec.generators[name]
    if generator.imported:
        return Spent()
    collects = [layout.texts[name] for layout in layouts if name in layout.texts]
    outputs = [study.outputs.get(key) for key in _writing_jobs(service, collects)]
    # Shards are planned before cleaning, so the last may have had nothing to write, and ran no model.
    used = [output for output in outputs if output and "model" in output.provenance]
    if None in outputs:
        return Spent()
    return _dollars(used) if generator.provider else _seconds(used)


def _writing_jobs(service: Service, collects: Iterable[str]) -> set[str]:
    """The generate jobs behind these collect jobs, and the finetune jobs behind those."""
    with service.database.read() as session:
        shards = [row["shards"] for row in session.scalars(select(Job.params).where(Job.key.in_(collects)))]
        firsts = session.scalars(select(Job.params).where(Job.key.in_([keys[0] for keys in shards])))
        tunings = {params["writer"].get("finetuned") for params in firsts}
    return {key for keys in (*shards, tunings) for key in keys if key}


def _dollars(outputs: list[Output]) -> Spent:
    paid = [output.summary["usd"] for output in outputs if "usd" in output.summary]
    return Spent(usd=sum(paid)) if len(paid) == len(outputs) else Spent()


def _seconds(outputs: list[Output]) -> Spent:
    return Spent(
        seconds=sum(output.seconds for output in outputs),
        hardware=frozenset(output.provenance["hardware"] for output in outputs),
        on_gpu=all(output.provenance["device"] == "cuda" for output in outputs),
    )

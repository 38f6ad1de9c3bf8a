"""From a request's spec to a checked plan, and what that plan would cost."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from accgap.api.resolving import resolve
from accgap.api.service import Service
from accgap.api.sizing import parameter_count
from accgap.db import stored
from accgap.db.forecast import Backlog, Forecast
from accgap.db.status import KINDS
from accgap.shared.artifacts.outputs import DATASET_FILE
from accgap.shared.artifacts.scratch import scratch_folder
from accgap.shared.artifacts.store import Artifact, ArtifactLostError
from accgap.shared.datasets.corpus import check
from accgap.shared.datasets.imported_rows import check_generator_splits
from accgap.shared.datasets.sizes import most_documents
from accgap.shared.errors import InputError, at_field
from accgap.shared.plan.graph import Plan, plan
from accgap.shared.plan.jobs import needed_skill
from accgap.shared.plan.params import CorpusParams, GenerateParams, RemoteModel
from accgap.shared.plan.resolved import Resolved
from accgap.shared.plan.workload import Workload, Workloads
from accgap.shared.provider_file import load_providers
from accgap.shared.providers import Provider, estimate_usd
from accgap.shared.spec.domains import DEFAULT_LENGTH_TOKENS
from accgap.shared.spec.experiment import Spec
from accgap.shared.views import JobCounts, JobStatus, PlanView

NEWEST_ID = "~"  # sorts after every experiment's


@dataclass(frozen=True)
class Planned:
    spec: Spec  # resolved
    plan: Plan
    statuses: dict[str, JobStatus]  # of the jobs that exist already
    budget_usd: float
    sizer: Workloads
    workloads: dict[str, Workload]
    providers: dict[str, Provider]  # empty unless the spec names one


def plan_spec(service: Service, spec: Spec) -> Planned:
    needs_providers = any(generator.provider for generator in spec.generators.values())
    providers = load_providers(service.settings.providers) if needs_providers else {}
    resolved = resolve(service, spec, providers)
    jobs = plan(resolved)
    with service.database.read() as session:
        statuses = stored.statuses(session, jobs.jobs)
    for name, layout in jobs.domains.items():
        if statuses.get(layout.corpus) != "succeeded":
            with at_field(f"domains.{name}"):
                _check_corpus(service, _corpus_params(jobs, layout.corpus))
        _check_generators(resolved, name, _corpus_params(jobs, layout.corpus))
    budget_usd = spec.budget.usd if spec.budget else service.settings.default_budget_usd
    summaries = {layout.corpus: resolved.domains[name].summary for name, layout in jobs.domains.items()}
    sizer = Workloads(jobs.jobs, summaries, partial(parameter_count, service))
    workloads = {key: sizer.of(key) for key in jobs.jobs}
    return Planned(resolved.spec, jobs, statuses, budget_usd, sizer, workloads, providers)


def describe_plan(service: Service, planned: Planned, user: str) -> PlanView:
    with service.database.read() as session:
        forecast = Forecast(session)
    backlog = _backlog(planned, forecast, user)
    by_kind = defaultdict(list)
    for job in planned.plan.jobs.values():
        by_kind[job.params.kind].append(planned.statuses.get(job.key))
    return PlanView(
        jobs=_count(planned.statuses.get(key) for key in planned.plan.jobs),
        stages={kind: _count(by_kind[kind]) for kind in KINDS if kind in by_kind},
        compute_seconds=backlog.compute_seconds if backlog.is_timed else None,
        eta_seconds=forecast.eta_seconds(backlog),
        estimated_usd=sum(_estimates(planned)),
        budget_usd=planned.budget_usd,
        spec=planned.spec,
    )


def _backlog(planned: Planned, forecast: Forecast, user: str) -> Backlog:
    backlog = Backlog(NEWEST_ID, planned.spec.name, user, priority=0)
    for key, job in planned.plan.jobs.items():
        if planned.statuses.get(key) != "succeeded":
            kind, workload = job.params.kind, planned.workloads[key]
            seconds = forecast.rates.seconds(kind, workload.name, workload.work)
            backlog.add(needed_skill(job.params), kind, 1, seconds)
    return backlog


def _corpus_params(jobs: Plan, key: str) -> CorpusParams:
    params = jobs.jobs[key].params
    assert isinstance(params, CorpusParams)
    return params


def _check_corpus(service: Service, params: CorpusParams) -> None:
    if params.source.dataset is None:
        check(params, None)
        return
    with service.database.read() as session:
        artifact = Artifact.model_validate(stored.dataset(session, params.source.dataset).artifact)
    # A checksum reads the whole upload, so it is taken only when the file cannot be read.
    with suppress(ArtifactLostError, OSError, pa.ArrowException):
        if service.store.has(artifact):
            _check_upload(service, params, artifact, verify=False)
            return
    try:
        _check_upload(service, params, artifact, verify=True)
    except ArtifactLostError:
        service.store.remove(artifact.path)  # or the next upload would be taken for a repeat
        raise InputError("the upload's stored file is missing or damaged; upload it again") from None


def _check_upload(service: Service, params: CorpusParams, artifact: Artifact, *, verify: bool) -> None:
    with scratch_folder(service.settings.folder("scratch")) as scratch:
        check(params, service.store.fetch(artifact, scratch, verify=verify) / DATASET_FILE)


def _check_generators(resolved: Resolved, name: str, params: CorpusParams) -> None:
    domain = resolved.domains[name]
    if domain.summary is None:
        return
    spare = domain.summary.humans(params.source.domain) - most_documents(params, domain.summary)
    for member in domain.generators:
        generator = resolved.spec.generators[member]
        if generator.imported:
            with at_field(f"domains.{name}"):
                check_generator_splits(params, domain.summary, generator.imported)
        # Imported texts may have splits that the study leaves unused.
        elif (tuning := generator.finetune) and not (tuning.corpus or params.splits) and tuning.samples > spare:
            raise InputError(
                f"the domain `{name}` has at most {spare:,} human texts beside the study's; "
                "lower this or the domain's `samples`, or give `finetune.corpus`",
                field=f"generators.{member}.finetune.samples",
            )


def _count(statuses: Iterable[JobStatus | None]) -> JobCounts:
    found = list(statuses)
    cached, shared = found.count("succeeded"), found.count("queued") + found.count("running")
    return JobCounts(total=len(found), cached=cached, shared=shared, new=len(found) - cached - shared)


def _estimates(planned: Planned) -> Iterable[float]:
    for key, job in planned.plan.jobs.items():
        shard = job.params
        is_open = planned.statuses.get(key) != "succeeded"
        if is_open and isinstance(shard, GenerateParams) and isinstance(shard.writer, RemoteModel):
            text = _corpus_params(planned.plan, shard.corpus).text
            yield estimate_usd(
                planned.providers[shard.writer.provider].price(shard.writer.model),
                texts=planned.sizer.texts_to_write(shard),
                prompt_tokens=text.prompt_tokens,
                length_tokens=text.length_tokens or DEFAULT_LENGTH_TOKENS,
                instruction=(shard.chat.system or "") + shard.chat.instruction if shard.chat else "",
            )

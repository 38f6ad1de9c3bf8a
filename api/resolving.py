"""`resolve`: every look-up that a spec needs before it can be planned."""

from accgap.api.baseline_models import resolve_baseline
from accgap.api.pinning import Pin, check_generator, pinning
from accgap.api.service import Service
from accgap.api.sources import resolve_corpus, resolve_texts
from accgap.shared.errors import InputError, at_field
from accgap.shared.plan.params import Source
from accgap.shared.plan.resolved import Resolved, ResolvedDomain
from accgap.shared.providers import Provider, check_request
from accgap.shared.spec.domains import DEFAULT_LENGTH_TOKENS, DEFAULT_SAMPLES, Domain
from accgap.shared.spec.experiment import MAX_GENERATORS, Spec, overridden
from accgap.shared.spec.generators import DEFAULT_INSTRUCTION, Generator
from accgap.shared.spec.loading import validate


def resolve(service: Service, spec: Spec, providers: dict[str, Provider]) -> Resolved:
    domains, found = {}, {}
    for name, domain in spec.domains.items():
        with at_field(f"domains.{name}"):
            domains[name], found[name] = _resolve_domain(service, spec, domain)
    generators, tuning_sources = {}, {}
    with pinning(service, _local_models(spec)) as pin:
        for name, generator in (spec.generators or _all_imported(found)).items():
            with at_field(f"generators.{name}"):
                generators[name] = _resolve_generator(pin, spec, generator, found, providers)
                if source := _tuning_source(service, generator):
                    tuning_sources[name] = source
        with at_field("detector.model"):
            model = pin(spec.detector.model, spec.detector.revision)
    detector = spec.detector.model_copy(update={"model": model.name, "revision": model.revision})
    baselines = {}
    for name, baseline in spec.baselines.items():
        with at_field(f"baselines.{name}"):
            baselines[name] = resolve_baseline(service, baseline)
    filled = {"domains": domains, "generators": generators, "detector": detector, "baselines": baselines}
    return Resolved(
        spec.model_copy(update=filled),
        {name: _with_generators(name, domain, generators) for name, domain in found.items()},
        tuning_sources,
    )


def _local_models(spec: Spec) -> list[tuple[str, str | None]]:
    local = [generator for generator in spec.generators.values() if not generator.provider]
    writers = [(generator.model, generator.revision) for generator in local if generator.model is not None]
    return [*writers, (spec.detector.model, spec.detector.revision)]


def _resolve_domain(service: Service, spec: Spec, domain: Domain) -> tuple[Domain, ResolvedDomain]:
    """The second lists the generators that the domain's texts hold, by their imported names."""
    text = overridden(spec.text, domain.text)
    if domain.texts:
        with at_field("texts"):
            source, imported = resolve_texts(service, domain.texts)
        held = imported.generators(source.domain or "")
        return domain.model_copy(update={"text": text}), ResolvedDomain(source, imported, held)
    assert domain.corpus is not None
    with at_field("corpus"):
        corpus, source, summary = resolve_corpus(service, domain.corpus)
    text = text.model_copy(update={"length_tokens": text.length_tokens or DEFAULT_LENGTH_TOKENS})
    filled = {"corpus": corpus, "text": text, "samples": domain.samples or DEFAULT_SAMPLES}
    return domain.model_copy(update=filled), ResolvedDomain(source, summary, [])


def _all_imported(domains: dict[str, ResolvedDomain]) -> dict[str, Generator]:
    names = {name: None for domain in domains.values() for name in domain.generators}
    if len(names) > MAX_GENERATORS:
        raise InputError(
            f"the texts hold {len(names)} generators; list at most {MAX_GENERATORS}", field="generators"
        )
    return {name: validate(Generator, {"imported": name}) for name in names}


def _resolve_generator(
    pin: Pin,
    spec: Spec,
    generator: Generator,
    domains: dict[str, ResolvedDomain],
    providers: dict[str, Provider],
) -> Generator:
    if generator.model is None:
        held = sorted({name for domain in domains.values() for name in domain.generators})
        if generator.imported not in held:
            fix = f"choose from {', '.join(held)}" if held else "give a domain `texts`"
            raise InputError(f"no domain's texts hold `{generator.imported}`; {fix}", field="imported")
        return generator
    mode, sampling = generator.effective_mode, overridden(spec.sampling, generator.sampling)
    instruction = (generator.instruction or DEFAULT_INSTRUCTION) if mode == "chat" else None
    generator = generator.model_copy(update={"mode": mode, "sampling": sampling, "instruction": instruction})
    if generator.provider:
        _check_provider(providers, generator.provider, generator, sampling.top_k)
        return generator
    with at_field("model"):
        model = pin(str(generator.model), generator.revision)
        check_generator(model, chat=mode == "chat")
    return generator.model_copy(update={"model": model.name, "revision": model.revision})


def _check_provider(providers: dict[str, Provider], name: str, generator: Generator, top_k: int) -> None:
    if name not in providers:
        raise InputError(
            f"there is no provider `{name}`; choose from {', '.join(providers)}, or have the operator add it",
            field="provider",
        )
    with at_field("model"):
        providers[name].price(str(generator.model))
    check_request(providers[name], generator.effective_mode, top_k)


def _tuning_source(service: Service, generator: Generator) -> Source | None:
    if not (generator.finetune and generator.finetune.corpus):
        return None
    with at_field("finetune.corpus"):
        return resolve_corpus(service, generator.finetune.corpus)[1]


def _with_generators(name: str, domain: ResolvedDomain, generators: dict[str, Generator]) -> ResolvedDomain:
    members = [
        member for member, given in generators.items() if given.model or given.imported in domain.generators
    ]
    if not members:
        raise InputError(
            f"none applies to the domain `{name}`; add one, such as {{gpt2: {{model: openai-community/gpt2}}}}",
            field="generators",
        )
    return ResolvedDomain(domain.source, domain.summary, members)

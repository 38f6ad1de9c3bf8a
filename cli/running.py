"""`accgap run`: submit, follow, save."""

from pathlib import Path
from typing import Any

from accgap.cli import display_data
from accgap.cli.connection import connect
from accgap.cli.matrix import show_results
from accgap.cli.progress import follow
from accgap.cli.terminal import notice, notices, plain, print_json
from accgap.client.client import Client
from accgap.client.exports import FILES, RESULTS_FILE, Exports
from accgap.client.local_spec import LocalSpec, local_path
from accgap.client.waiting import require_success
from accgap.shared.analysis.results import Results
from accgap.shared.errors import AccgapError, ConflictError, InputError, NotFoundError
from accgap.shared.importing.upload import ImportOptions
from accgap.shared.views import ExperimentView


def run_study(spec: LocalSpec, out: Path, as_json: bool, priority: int = 0) -> None:
    _make_folder(out)
    with connect(with_workers=True) as client:
        experiment = client.submit(upload_files(client, spec), priority=priority, resume=True)
        notice(describe_submission(experiment))
        experiment = _follow_or_cancel(client, experiment)
        if any(stage.done for kind, stage in experiment.stages.items() if kind == "evaluate"):
            save_and_show(client.exports(experiment), out, as_json)
    require_success(experiment)


def upload_files(client: Client, spec: LocalSpec) -> dict[str, Any]:
    def upload(path: Path, options: ImportOptions) -> str:
        with notices.status(plain(f"Reading {path}")):
            dataset = client.upload(path, **options.model_dump())
        notice(display_data.describe(dataset.name, dataset))
        return dataset.id

    return spec.with_uploads(upload)


def describe_submission(experiment: ExperimentView) -> str:
    jobs = experiment.progress
    return f"Experiment {experiment.id}: {jobs.total} jobs, {jobs.done} of them done already"


def save_and_show(exports: Exports, out: Path | None, as_json: bool) -> None:
    if out:
        exports.save(out)
        results = Results.model_validate_json(local_path(out / RESULTS_FILE).read_bytes())
    else:
        results = exports.results()
    (print_json if as_json else show_results)(results)
    if out:
        notice(f"Saved in {out}: {', '.join(FILES)}")
        notice(f"For a paper: `accgap figure {results.id} heatmap --out heatmap.pdf`, and `accgap table`.")


def _follow_or_cancel(client: Client, experiment: ExperimentView) -> ExperimentView:
    try:
        return follow(client, experiment)
    except KeyboardInterrupt:
        notice(_cancel(client, experiment))
        raise


def _cancel(client: Client, experiment: ExperimentView) -> str:
    """Left queued, it would hold the GPU, or run ahead of the corrected spec, or go on paying."""
    try:
        client.cancel(experiment)
    except (ConflictError, NotFoundError):  # it has just succeeded, or was deleted
        pass
    except AccgapError as error:
        return f"The experiment may still be running ({error}). Stop it with `accgap cancel {experiment.id}`."
    return "Stopped. Finished jobs are kept: run the same command to resume."


def _make_folder(out: Path) -> None:
    """Before the study, so that hours do not end in a folder that cannot be made."""
    try:
        local_path(out).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {out} ({error.strerror}); choose another --out") from None

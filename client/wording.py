"""The phrases that the client and the CLI show."""

from accgap.shared.durations import duration
from accgap.shared.views import ExperimentSummary


def printable(text: str) -> str:
    """Users' text, with nothing that a terminal would obey."""
    return "".join(
        char if char.isprintable() or char in "\n\t" else " " if char.isspace() else "?" for char in text
    )


def outlook(experiment: ExperimentSummary) -> str:
    """Its status, its place in the queue, and how long it will take."""
    if experiment.is_over:
        return experiment.status
    eta, position = experiment.eta_seconds, experiment.queue_position
    parts = [
        experiment.status,
        position and f"number {position} in the queue",
        experiment.waits_for and f"waiting for {experiment.waits_for}",
        "no ETA yet" if eta is None else f"about {duration(eta)} left",
    ]
    return ", ".join(part for part in parts if part)

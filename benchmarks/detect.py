"""What a warm one-text `detect` adds to the model's own time.

    python benchmarks/detect.py DETECTOR_ID

Run it on a worker's host, with ACCGAP_URL and ACCGAP_TOKEN set and the pool otherwise idle.
"""

import argparse
import io
import os
import secrets
import statistics
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx

from accgap.workers.detectors.classifier import Classifier

WARM_UPS = 3
SENTENCE = (
    "The film opens on a quiet street and takes its time to show why nobody there trusts the new neighbour."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("detector")
    parser.add_argument("--requests", type=int, default=50)
    arguments = parser.parse_args()
    address = f"{os.environ['ACCGAP_URL']}/v1/detectors/{arguments.detector}"
    with httpx.Client(headers={"Authorization": f"Bearer {os.environ['ACCGAP_TOKEN']}"}, timeout=600) as http:
        detail = http.get(address).raise_for_status().json()
        classifier = load(http.get(f"{address}/download").raise_for_status().content, detail)
        texts = [new_text(detail["text"]["length_tokens"]) for _ in range(WARM_UPS + arguments.requests)]
        served, served_ms = timed(lambda text: detect(http, address, text), texts)
    own, own_ms = timed(lambda text: float(classifier.score([text], lambda _share: None)[0]), texts)
    added = [ms - statistics.median(own_ms) for ms in served_ms]
    print(f"{detail['model']} on {classifier.provenance()}")
    print(f"model alone:  median {statistics.median(own_ms):.1f} ms")
    print(f"service:      median {statistics.median(served_ms):.1f} ms")
    print(f"added:        median {statistics.median(added):.1f} ms, ", end="")
    print(f"90th percentile {statistics.quantiles(added, n=10)[-1]:.1f} ms")
    print(f"largest difference in score: {max(abs(a - b) for a, b in zip(served, own, strict=True)):.1e}")


def new_text(tokens: int) -> str:
    """One window, which no earlier request has sent: a repeat would be answered from the cache."""
    words = [str(secrets.randbelow(10**9)), *SENTENCE.removesuffix(".").split() * tokens]
    return " ".join(words[:tokens])


def detect(http: httpx.Client, address: str, text: str) -> float:
    answer = http.post(f"{address}/detect", json={"texts": [text], "wait": 60}).raise_for_status().json()
    if answer["status"] != "succeeded":
        raise SystemExit(f"the detection is {answer['status']}: {answer['error'] or answer['waits_for']}")
    return float(answer["results"]["items"][0]["score"])


def load(archive: bytes, detail: dict) -> Classifier:
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        return Classifier.load(Path(folder, f"detector-{detail['id']}"), detail["training"]["dtype"])


def timed(score: Callable[[str], float], texts: list[str]) -> tuple[list[float], list[float]]:
    scores, milliseconds = [], []
    for text in texts:
        time.sleep(0.1)  # so that the worker is idle again
        started = time.perf_counter()
        scores.append(score(text))
        milliseconds.append(1000 * (time.perf_counter() - started))
    return scores[WARM_UPS:], milliseconds[WARM_UPS:]


if __name__ == "__main__":
    main()

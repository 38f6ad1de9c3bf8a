"""Waiting out an outage of the artifact store, which would otherwise use up every job's tries in seconds."""

import logging

from tenacity import before_sleep_log, retry, retry_if_exception_type, stop_after_delay, wait_exponential

from accgap.shared.artifacts.store import StoreDownError

OUTAGE_SECONDS = 300

waiting_for_store = retry(
    retry=retry_if_exception_type(StoreDownError),
    wait=wait_exponential(max=15),
    stop=stop_after_delay(OUTAGE_SECONDS),
    before_sleep=before_sleep_log(logging.getLogger(__name__), logging.WARNING),
    reraise=True,
)

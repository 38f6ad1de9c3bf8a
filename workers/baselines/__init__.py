"""Detectors that are not trained here, on plain values: no queue, no database."""

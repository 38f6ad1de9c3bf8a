"""The columns of the Parquet files that jobs write."""

import pyarrow as pa

TEXTS = pa.schema(
    [
        # A human text's own id, unique in its domain. For a machine text, the id of the human text
        # that it is set against, unique for its generator; that is what keeps each set 1:1.
        ("source_id", pa.string()),
        ("split", pa.string()),
        # Related texts share a group, which never spans two splits and is the bootstrap's unit.
        # A machine text that was not made from its human counterpart has a group of its own.
        ("group", pa.string()),
        # As the detectors see it.
        ("text", pa.string()),
        # Before cleaning, for the audit.
        ("raw", pa.string()),
    ]
)

# Human texts, in sample order: any run of rows is a fair sample of the whole.
DOCUMENTS = TEXTS.append(pa.field("prompt", pa.string()))

# Test texts that another domain trains on. `generator` is `human` or an imported name.
OVERLAP = pa.schema([("generator", pa.string()), ("source_id", pa.string())])

# The fp32 logit margin; above 0 means machine.
SCORES = pa.schema([("source_id", pa.string()), ("score", pa.float32())])

_WINDOW = pa.struct(
    [("start", pa.int32()), ("end", pa.int32()), ("score", pa.float32()), ("text", pa.string())]
)

# A detect job's scores, with the fields of `ScoredText`.
DETECTED = pa.schema(
    [
        ("row", pa.int64()),
        ("id", pa.string()),
        ("domain", pa.string()),
        ("generator", pa.string()),
        ("score", pa.float32()),
        ("no_answer", pa.string()),
        ("tokens", pa.int64()),
        ("short", pa.bool_()),
        ("trained_on", pa.bool_()),
        ("windows", pa.list_(_WINDOW)),
    ]
)

# The threshold is applied on reading, so another false-positive rate needs no worker.
PREDICTED = DETECTED.append(pa.field("prediction", pa.string()))

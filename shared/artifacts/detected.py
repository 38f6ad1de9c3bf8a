"""The columns of a detect job's scores, which are those of `ScoredText`."""

import pyarrow as pa

_WINDOW = pa.struct(
    [("start", pa.int32()), ("end", pa.int32()), ("score", pa.float32()), ("text", pa.string())]
)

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

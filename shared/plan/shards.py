"""How many documents one generate job takes. That is part of the job's key."""

SMALL_SHARD = 256  # fills a CPU's batch, and spreads a small study over the pool
LARGE_SHARD = 1024  # what vLLM runs at once on an H100


def shard_size(documents: int, *, is_local: bool) -> int:
    return LARGE_SHARD if is_local and documents > 2 * LARGE_SHARD else SMALL_SHARD

"""The environment in which model code spends little time on page faults."""

import ctypes

MEGABYTE = 2**20
# By default glibc hands each large tensor back to the system, and faults the next one in 4 KB at a time.
_TUNABLES = {"hugetlb": 1, "mmap_threshold": 256 * MEGABYTE, "trim_threshold": 1024 * MEGABYTE}
# Small chunks that are set aside for reuse keep the gaps between tensors from joining, so the heap grows.
_TUNABLES |= {"tcache_count": 0, "mxfast": 0}
ALLOCATOR = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in _TUNABLES.items())}


def release_free_memory() -> None:
    """The gaps that large tensors leave in glibc's heap would add up from job to job."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)

"""Clients that poll once a second, in a process of their own, where no other work holds Python's lock."""

import asyncio
import json
import random
import subprocess
import sys
import time

import httpx

POLL_SECONDS = 20


def poll(http: httpx.Client, paths: list[str], wait: float = 0) -> list[float]:
    """The latencies beyond the `wait` that they ask for, with a client like `http` on each path."""
    orders = json.dumps([str(http.base_url), http.headers["Authorization"], paths, wait])
    latencies: list[float] = json.loads(
        subprocess.check_output([sys.executable, "-m", __name__], input=orders, text=True)
    )
    return latencies


async def _poll(base_url: str, authorization: str, paths: list[str], wait: float) -> list[float]:
    latencies = []

    async def client(http: httpx.AsyncClient, path: str) -> None:
        start = time.monotonic() + 1 + random.random()
        async with http:
            for second in range(POLL_SECONDS):
                await asyncio.sleep(start + second - time.monotonic())
                answer = (await http.get(path, params={"wait": wait})).raise_for_status()
                latencies.append(answer.elapsed.total_seconds() - wait)

    headers = {"Authorization": authorization}
    connections = [httpx.AsyncClient(base_url=base_url, headers=headers, verify=False) for _ in paths]
    await asyncio.gather(*map(client, connections, paths))
    return latencies


if __name__ == "__main__":
    json.dump(asyncio.run(_poll(*json.load(sys.stdin))), sys.stdout)

"""The devices that a worker may use. Torch is asked in a process of its own, so that the worker stays small."""

import json
import os
import shutil
import subprocess
import sys

import psutil

from accgap.db.pool import Device
from accgap.shared.errors import UnavailableError

# Torch's answer is the runner's, whatever the order of the devices or their MIG slices.
LIST_GPUS = """
import json, torch
count = torch.cuda.device_count() if torch.cuda.is_available() else 0
gpus = map(torch.cuda.get_device_properties, range(count))
print(json.dumps([[gpu.name, gpu.total_memory, str(gpu.uuid)] for gpu in gpus]))
"""
VISIBLE = "CUDA_VISIBLE_DEVICES"


def host() -> Device:
    return Device(f"CPU, {os.cpu_count()} cores", psutil.virtual_memory().total)


def visible_gpus() -> list[Device]:
    if not shutil.which("nvidia-smi"):
        return []
    answer = subprocess.run([sys.executable, "-P", "-c", LIST_GPUS], capture_output=True, text=True)
    if answer.returncode:
        raise UnavailableError(f"torch cannot list the GPUs; check the driver: {answer.stderr[-500:]}")
    return [Device(*gpu) for gpu in json.loads(answer.stdout.splitlines()[-1])]


def gpu_selectors() -> list[str]:
    """For each visible GPU, the value of CUDA_VISIBLE_DEVICES that shows it alone."""
    count = len(visible_gpus())
    listed = os.environ.get(VISIBLE)
    return [entry.strip() for entry in listed.split(",")][:count] if listed else list(map(str, range(count)))

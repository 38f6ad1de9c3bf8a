"""A throwaway S3 server on loopback: SeaweedFS."""

import json
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import s3fs

from tests.support.servers import free_port, wait_for

KEY, SECRET = "tester", "a-secret-for-tests"
PORTS = [f"{part}.port{suffix}" for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")]


class S3:
    def __init__(self, port):
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
        }
        self.files = s3fs.S3FileSystem(
            key=KEY,
            secret=SECRET,
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            client_kwargs={"region_name": "us-east-1"},
            config_kwargs={"retries": {"total_max_attempts": 1}},
            use_listings_cache=False,
        )

    def new_root(self):
        return f"s3://lab/{uuid.uuid4().hex}"

    def takes_files(self):
        self.files.makedirs("lab", exist_ok=True)
        self.files.pipe_file("lab/probe", b"probe")
        return True


@contextmanager
def s3_server():
    weed = shutil.which("weed")
    assert weed, "the S3 tests need `weed` on PATH: `micromamba install seaweedfs`"
    ports = set()
    while len(ports) < len(PORTS):
        ports.add(free_port())
    ports = dict(zip(PORTS, ports, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        identity = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": "1MiB",
            "filer.localSocket": f"{folder}/filer.sock",
            "s3": "true",
            "s3.config": f"{folder}/s3.json",
            "s3.localSocket": f"{folder}/s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, env={"HOME": folder, "TMPDIR": folder}, **quiet) as process:
            try:
                server = S3(ports["s3.port"])
                wait_for(lambda: process.poll() is not None or server.takes_files(), ignoring=Exception)
                assert process.poll() is None, f"weed exited: {command}"
                yield server
            finally:
                process.kill()

"""On the PYTHONPATH of the fault suite's processes. It injects no fault: it only makes runners wait.

A tiny job is over in milliseconds, so a fault sent by the clock would miss it. Here a runner tells the test
when it is about to make certain system calls, and goes on when the test hangs up.
"""

import os
import re
import socket
import sys

MOMENTS = {
    "os.mkdir": ("start", 0, re.compile(r"/(\d+)\.(\d+)/output$")),
    "os.link": ("storing", 1, re.compile(r"-(\d+)\.(\d+)/[^/]+$")),
    "os.chmod": ("first-file-stored", 0, re.compile(r"-(\d+)\.(\d+)/[^/]+$")),
}
passed = set()


def wait_at_gates(event, arguments):
    if event not in MOMENTS:
        return
    moment, position, pattern = MOMENTS[event]
    if (found := pattern.search(str(arguments[position]))) and (moment, found.groups()) not in passed:
        passed.add((moment, found.groups()))
        with socket.create_connection(("127.0.0.1", int(os.environ["GATE_PORT"]))) as test:
            test.sendall(f"{moment} {os.getpid()} {found[1]} {found[2]}\n".encode())
            test.recv(1)


if "accgap.workers.runner" in sys.orig_argv:
    sys.addaudithook(wait_at_gates)

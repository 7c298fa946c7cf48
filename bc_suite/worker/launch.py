"""Run by file path: imports torch once, then forks a pristine worker whenever the host asks for one.

Nothing is ever computed in this process, since forking after a threaded operator hangs.
"""

from __future__ import annotations

import array
import contextlib
import gc
import importlib
import importlib.util
import json
import os
import signal
import socket
import sys
import traceback
from typing import Callable

PACKAGE = "bc_worker"


def load_package() -> Callable[[int, int], None]:
    """Imports this folder under a private name, so that its modules can't shadow the user's."""
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    if spec is None:
        raise ImportError(folder)
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(PACKAGE + ".stack").import_torch()
    serve: Callable[[int, int], None] = importlib.import_module(PACKAGE + ".server").serve
    return serve


def fork_worker(control: socket.socket, serve: Callable[[int, int], None], descriptors: list[int]) -> int:
    channel, stage, log = descriptors
    pid = os.fork()
    if pid == 0:
        try:
            control.close()
            # Models print, so both streams go to the log and the protocol has a socket of its own.
            os.dup2(log, 1)
            os.dup2(log, 2)
            serve(channel, stage)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    for descriptor in descriptors:
        os.close(descriptor)
    return pid


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    gc.disable()  # An import makes many objects and little garbage.
    serve = load_package()
    # torch parses every operator schema on first use. Done here, no worker pays for it.
    sys.modules["torch"]._C._jit_get_schemas_for_operator("aten::add")
    gc.freeze()
    control.sendall(b'"ready"\n')
    try:
        with contextlib.suppress(ConnectionError):
            while True:
                message, attached, _, _ = control.recvmsg(32, socket.CMSG_SPACE(64))
                if not message:
                    break
                if message == b"fork":
                    answer = fork_worker(control, serve, list(array.array("i", attached[0][2])))
                else:
                    answer = os.waitpid(int(message), 0)[1]
                control.sendall(json.dumps(answer).encode() + b"\n")
    finally:
        # The host is gone, however it ended. A worker stuck in a loop heeds nothing but SIGKILL.
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()

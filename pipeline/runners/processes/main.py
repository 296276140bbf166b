"""What a worker process runs. Its standard input is a socket to its parent."""

import os
import resource
import socket
from contextlib import suppress
from importlib import import_module

from detector.errors import UsageError
from pipeline.logs import start_logging
from pipeline.runners.notes import Refused, Role
from pipeline.runners.processes.parent import Parent

_MODULES = {
    "cameras": "pipeline.runners.embedded.cameras",
    "segments": "pipeline.runners.embedded.segments",
    "decoder": "pipeline.runners.cluster.decoder",
    "detector": "pipeline.runners.cluster.detector",
}


def main() -> None:
    start_logging()
    _allow_many_connections()
    parent = Parent(socket.socket(fileno=0))
    role = parent.orders.get()
    try:
        if isinstance(role, Role):
            import_module(_MODULES[role.name]).work(role, parent)
    except UsageError as error:
        parent.tell(Refused(str(error)))
        parent.stop.wait()
    os._exit(0)  # threads may still be inside FFmpeg, which would not survive a tidy exit


def _allow_many_connections() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS names a limit that it then refuses
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


if __name__ == "__main__":
    main()

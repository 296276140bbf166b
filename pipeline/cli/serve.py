"""`facesieve serve`"""

import signal
from contextlib import suppress

from pipeline.cli import options as o


def serve(out: o.Out = None, listen: o.Listen = None, config: o.ConfigFile = None) -> None:
    """Show stored results on the page, until stopped."""
    from pipeline.config import load
    from pipeline.sink.store import Store
    from pipeline.web import serving

    loaded = load(config, camera_urls=False, outputs=False, out=out, listen=listen)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Held open so that a wrong --out fails at once, and SQLite keeps its side files for requests.
    with (
        suppress(KeyboardInterrupt),
        Store(loaded.out, create=False),
        serving(loaded.listen, loaded.token, loaded.out),
    ):
        signal.pause()

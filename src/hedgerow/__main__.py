"""The `hedgerow` program: how it starts and ends."""

import gc
import os
import signal
import sys
import threading

_SECONDS_TO_UNWIND = 0.6


def _abandon() -> None:
    if files := sys.modules.get("hedgerow.formats.files"):
        files.discard_drafts()
    os._exit(130)


def _interrupt(*_: object) -> None:
    """A thread that is compiling cannot be stopped, and is not waited for."""
    (timer := threading.Timer(_SECONDS_TO_UNWIND, _abandon)).daemon = True
    timer.start()
    raise KeyboardInterrupt


def main() -> None:
    # Imports make most of a short run's objects, and scanning those for cycles takes a sixth of its time.
    gc.set_threshold(1_000_000)
    try:
        signal.signal(signal.SIGINT, _interrupt)
        from hedgerow.cli.app import run

        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()

"""The `textgraph` command's entry point, which is ready for Ctrl-C before the slow imports."""

import atexit
import gc
import signal
import sys

_INTERRUPTED = 130  # as in `errors`, which is not yet imported
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    interrupts = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    # A shell has its background jobs ignore Ctrl-C.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        # Imports and reading make many objects and few cycles, so frequent collection is wasted.
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # spares the last collection, of every module
        from textgraph_tui import cli

        cli.main()
    except (KeyboardInterrupt, Exception):
        # An extension module that is interrupted while it loads raises an error of its own.
        if not interrupts and not isinstance(sys.exception(), KeyboardInterrupt):
            raise
        sys.exit(_INTERRUPTED)


if __name__ == "__main__":
    main()

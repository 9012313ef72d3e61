"""The entry point: signals, streams and exit statuses."""

import io
import signal
import sys
from typing import NoReturn

from driftrl.core.errors import ConvergenceError, InputError, place_in_users_code
from driftrl.core.text import printable

FAILURE, MISTAKE = 1, 2


def main() -> None:
    # Python's own handler waits for the compiler and for worker threads, and prints a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from driftrl.cli.app import app

    try:
        # Typer itself ends quietly on a closed pipe.
        app(prog_name="driftrl")
    except InputError as error:
        _stop(str(error), MISTAKE)
    except OSError as error:
        if error.filename is None:
            _stop(error.strerror or str(error), FAILURE)
        _stop(f"{error.filename}: {error.strerror}", MISTAKE)
    except ConvergenceError as error:
        _stop(str(error), FAILURE)
    except MemoryError:
        _stop("out of memory; try a smaller model or fewer --workers", FAILURE)
    except Exception as error:
        if (place := place_in_users_code(error)) is None:
            raise
        _stop(f"{type(error).__name__}: {error} ({place})", FAILURE)


def _stop(message: str, status: int) -> NoReturn:
    print(f"driftrl: {printable(message)}", file=sys.stderr)
    sys.exit(status)

"""Exit codes and error messages, for the commands that the native program hands over."""

import os
import sys
import traceback
from collections.abc import Callable

from pt2c._verify.text import printable_lines
from pt2c.errors import Error, InternalError

DONE, DOES_NOT_FIT, BAD_INPUT, BUG, INTERRUPTED, NO_READER = 0, 1, 2, 3, 130, 141


def run_command(command: Callable[[], int]) -> int:
    try:
        return command()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os._exit(NO_READER)  # A usual exit would fail again, when it flushes the output.
    except MemoryError:
        print("error: there is not enough memory", file=sys.stderr)
        return BAD_INPUT
    except Exception as error:
        if isinstance(error, Error) and not isinstance(error, InternalError):
            print(printable_lines(f"error: {error}".split("\n")), file=sys.stderr)
            return BAD_INPUT
        traceback.print_exc()
        print("error: this is a bug in pt2c: please report it to its maintainers", file=sys.stderr)
        return BUG

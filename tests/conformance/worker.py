"""Calls functions in another process, because a runtime may abort or never return."""

import atexit
import gc
import logging
import multiprocessing
import os
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")


class Aborted(Exception):
    """The process died or hung. The next call starts a new one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def _serve(pipe: Connection, set_up: Callable[[], None] | None) -> None:
    # Subjects are small: pools of threads only get in the way of other work.
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    # Tracing would have the collector walk all of PyTorch's objects again and again.
    gc.set_threshold(50_000, 20, 100)
    if set_up:
        set_up()
    while True:
        try:
            function, args = pipe.recv()
        except (EOFError, KeyboardInterrupt):
            return
        try:
            pipe.send((function(*args), None))
        except Exception:
            pipe.send((None, traceback.format_exc()))


class Worker:
    """One process, started by the first call and again after an abort."""

    def __init__(self, timeout: float, set_up: Callable[[], None] | None = None) -> None:
        self._timeout = timeout
        self._set_up = set_up
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, function: Callable[..., T], *args: Any) -> T:
        process, pipe = self._running or self._start()
        try:
            pipe.send((function, args))
            if not pipe.poll(self._timeout):
                self._stop(process)
                raise Aborted(f"gave no answer in {self._timeout:.0f} s")
            result: T
            result, failure = pipe.recv()
        except (EOFError, ConnectionError):
            self._stop(process)
            raise Aborted(f"aborted with status {process.exitcode}", process.exitcode) from None
        if failure:
            raise RuntimeError(f"in the worker process:\n{failure}")
        return result

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._set_up), daemon=True)
        process.start()
        theirs.close()
        self._running = process, ours
        atexit.register(self.finish)
        return self._running

    def finish(self) -> None:
        """Lets the process clean up after itself, before multiprocessing terminates it."""
        if self._running:
            process, pipe = self._running
            pipe.close()
            process.join(2)
            self._stop(process)

    def _stop(self, process: BaseProcess) -> None:
        process.kill()
        process.join()
        self._running = None

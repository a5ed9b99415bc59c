"""Steps and requests. They are ranges in the agent, and do nothing in a process that lacks it."""
from __future__ import annotations

import ctypes
from contextlib import AbstractContextManager, nullcontext
from typing import Callable


def _in_agent(name: str, result: type | None, *arguments: type) -> Callable[..., int] | None:
    # These return at once, so they keep the GIL: giving it up could hold the thread for milliseconds.
    prototype = ctypes.PYFUNCTYPE(result, *arguments)
    try:
        return prototype((name, ctypes.pythonapi))
    except AttributeError:
        return None


_begin_step = _in_agent("coldtrace_begin_step", None)
_end_step = _in_agent("coldtrace_end_step", None)
_begin_request = _in_agent("coldtrace_begin_request", ctypes.c_uint64, ctypes.c_char_p)
_end_request = _in_agent("coldtrace_end_request", None, ctypes.c_uint64)


class _Step:
    def __init__(self, begin: Callable[[], int], end: Callable[[], int]) -> None:
        self._begin, self._end = begin, end

    def __enter__(self) -> None:
        self._begin()

    def __exit__(self, *exception: object) -> None:
        self._end()


class _Request:
    def __init__(self, label: bytes, begin: Callable[[bytes], int], end: Callable[[int], int]) -> None:
        self._label, self._begin, self._end = label, begin, end

    def __enter__(self) -> None:
        self._handle = self._begin(self._label)

    def __exit__(self, *exception: object) -> None:
        self._end(self._handle)


_NOTHING: AbstractContextManager[None] = nullcontext()
_STEP = _Step(_begin_step, _end_step) if _begin_step and _end_step else _NOTHING


def step() -> AbstractContextManager[None]:
    """Marks one turn of the main loop: `with coldtrace.step(): ...`. It must end on the thread that began it."""
    return _STEP


def request(id: object) -> AbstractContextManager[None]:
    """Marks one request. Requests may overlap, as in asyncio, and may end on another thread.

    The trace keeps `str(id)`.
    """
    if _begin_request is None or _end_request is None:
        return _NOTHING
    return _Request(str(id).encode(errors="backslashreplace"), _begin_request, _end_request)

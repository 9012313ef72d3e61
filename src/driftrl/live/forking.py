"""Locks that survive a fork.

A forked child has only the thread that forked. So the fork waits until no call is under way, and
the child, whose copies are then whole, gets fresh locks.
"""

import os
import threading
from typing import Protocol
from weakref import WeakValueDictionary

# A save that we wait for needs filelock, whose own hook stops it. The hook registered first runs
# last, so filelock must be imported before ours is registered.
import filelock  # noqa: F401


class Locked(Protocol):
    _lock: threading.RLock


_OWNERS: WeakValueDictionary[int, Locked] = WeakValueDictionary()
_forking = threading.local()


def give_lock(owner: Locked) -> None:
    owner._lock = threading.RLock()
    _OWNERS[id(owner)] = owner


def _wait_for_calls() -> None:
    _forking.held = []
    # Newest first, because an object that wraps another takes its own lock before the other's.
    for reference in reversed(_OWNERS.valuerefs()):
        if (owner := reference()) is not None:
            owner._lock.acquire()
            _forking.held.append(owner)


def _release() -> None:
    while _forking.held:
        _forking.held.pop()._lock.release()


def _renew() -> None:
    while _forking.held:
        _forking.held.pop()._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait_for_calls, after_in_parent=_release, after_in_child=_renew)

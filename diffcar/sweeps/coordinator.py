"""A child program that connects a sweep's process to the others, through `jax.distributed`.

When a peer is lost, JAX aborts the whole process from C++. So the connection lives here, where
that costs nothing, and the sweep sees only a closed pipe.
"""

import contextlib
import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any

# How long the coordinator hears nothing from a process before it counts as lost.
_TIMEOUT_S = 10
# A chunk may take any time to measure. It is the heartbeat that tells of a loss.
_FOREVER_MS = 2**31 - 1


def _listen(requests: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        # The sweep has ended or been killed, and its heartbeat must end with it.
        os._exit(0)


def _serve(address: str, size: int, rank: int, wait_s: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Whatever a library prints goes where standard error goes, and not among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    import jax

    from diffcar.base.jax_internals import coordinator_store

    # It would swallow SIGTERM.
    jax.config.update("jax_enable_preemption_service", False)
    # JAX's own limit runs over by some seconds.
    deadline = threading.Timer(wait_s, os._exit, [1])
    deadline.start()
    jax.distributed.initialize(
        address, size, rank, cluster_detection_method="deactivate",
        coordinator_bind_address=address, initialization_timeout=wait_s,
        heartbeat_timeout_seconds=_TIMEOUT_S, shutdown_timeout_seconds=_TIMEOUT_S,
    )  # fmt: skip
    deadline.cancel()
    # The coordinator's store, and not a collective, which would open more ports on every process.
    store = coordinator_store()
    while True:
        verb, key, content = requests.get()
        if verb == "put":
            content = store.key_value_set_bytes(key, content)
        elif verb == "get":
            content = store.blocking_key_value_get_bytes(key, _FOREVER_MS)
        elif verb == "delete":
            store.key_value_delete(key)
        elif verb == "leave":
            jax.distributed.shutdown()
        pickle.dump(content, replies)
        replies.flush()


if __name__ == "__main__":
    with contextlib.suppress(Exception):
        _serve(sys.argv[1], *map(int, sys.argv[2:]))
    # A normal exit would wait for the other processes.
    os._exit(1)

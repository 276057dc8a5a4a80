"""A standing connection to each worker, over Dask's own transport and with its security settings.

A call takes a third of the time of one to a Dask actor. What a worker holds lives as long as its connection, so a lost
worker is an error at once, and nothing is made anew behind the fit's back.
"""

import asyncio
import math
import pickle
import time
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from typing import Any

import numpy as np
from distributed.comm import connect
from distributed.protocol import to_serialize

_OPERATION, _SHORT_SECONDS = "hedgerow_line", 0.2


def _listen(dask_worker: Any) -> None:
    async def serve(comm: Any, key: str) -> None:
        took: dict[str, float] = {}
        with suppress(OSError), closing(dask_worker.data[key]()) as held:
            await comm.write(b"")
            while True:
                name, message = await comm.read()
                # Waking a thread costs more than a short call, but the worker must go on answering the scheduler.
                started, short = time.perf_counter(), took.get(name, math.inf) < _SHORT_SECONDS
                answer = _answer(held, message) if short else await asyncio.to_thread(_answer, held, message)
                took[name] = time.perf_counter() - started
                await comm.write([answer])

    dask_worker.handlers[_OPERATION] = serve


def _answer(held: Any, message: bytes) -> Any:
    try:
        method, arguments = pickle.loads(message)
        result = method(held, *arguments)
    except Exception as error:
        result = error
    return to_serialize(result) if isinstance(result, np.ndarray) and result.size > 5000 else pickle.dumps(result)


class Lines:
    """`makers` has, for each worker, a future on it of a function that makes what it is to hold."""

    def __init__(self, client: Any, makers: dict[str, Any]) -> None:
        self._client, self._workers = client, set(makers)
        self._comms: list[Any] = []
        for future in makers.values():
            self._awaited(client.submit(callable, future))
        client.run(_listen, workers=list(makers))
        self._run(self._open({worker: future.key for worker, future in makers.items()}))

    async def _open(self, keys: dict[str, str]) -> None:
        for worker, key in keys.items():
            self._comms.append(comm := await connect(worker, timeout=10, **self._client.connection_args))
            await comm.write({"op": _OPERATION, "key": key, "reply": False})
            if await comm.read() != b"":
                raise ConnectionError(f"{worker} no longer has its rows")

    def _awaited(self, future: Any) -> Any:
        """Dask would wait for ever for a worker that a task is pinned to."""
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if future.done():
                    return future.result()
                if not self._workers <= set(self._client.nthreads()):
                    raise ConnectionError("a worker has left") from None

    def _run(self, work: Coroutine[Any, Any, Any]) -> Any:
        return self._awaited(asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop))

    async def _exchange(self, message: tuple[str, bytes]) -> list[Any]:
        for comm in self._comms:
            await comm.write(message)
        return [(await comm.read())[0] for comm in self._comms]

    def each(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        """`method(what a worker holds, *arguments)`, on all the workers at once."""
        name = " ".join(getattr(own, "__name__", "") for own in (method, *arguments))
        answers = self._run(self._exchange((name, pickle.dumps((method, arguments)))))
        results = [
            np.require(own, requirements="W") if isinstance(own, np.ndarray) else pickle.loads(own) for own in answers
        ]
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def keep(self, wanted: list[bool]) -> None:
        for comm in (comm for comm, kept in zip(self._comms, wanted, strict=True) if not kept):
            self._client.loop.add_callback(comm.abort)
        self._comms = [comm for comm, kept in zip(self._comms, wanted, strict=True) if kept]

    def close(self) -> None:
        self.keep([False] * len(self._comms))

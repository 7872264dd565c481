"""Gathering the requests that arrive while the model is busy."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MAX_BATCH = 64  # requests


class Batcher(Generic[Item, Answer]):
    """Runs a function on all waiting items together, on one thread at a time. No item waits for company."""

    def __init__(self, answer_all: Callable[[list[Item]], Sequence[Answer]]) -> None:
        self._answer_all = answer_all
        self._waiting: list[tuple[Item, asyncio.Future[Answer]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, item: Item) -> Answer:
        """Return the item's answer, once its batch is done."""
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(future)  # It is answered even if the request is cancelled.

    async def _work(self) -> None:
        while batch := self._waiting[:_MAX_BATCH]:
            del self._waiting[:_MAX_BATCH]
            try:
                answers = await asyncio.to_thread(self._answer_all, [item for item, _ in batch])
            except Exception as error:  # Each request reports it, and the server goes on.
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), answer in zip(batch, answers, strict=True):
                    future.set_result(answer)

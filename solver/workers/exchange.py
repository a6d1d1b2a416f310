"""Ranks under torchrun talk through its key-value store. Rank 0 deals the work and gathers the results."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch.distributed as dist

from solver.arc.errors import InputError, SolverError
from solver.workers.ranks import Rank

_LEAVING = b"leaving"


@contextmanager
def _store_errors() -> Iterator[None]:
    try:
        yield
    except dist.DistError as error:
        raise SolverError(f"the other ranks cannot be reached: {str(error).splitlines()[0]}") from None


class Exchange:
    @_store_errors()
    def __init__(self, rank: Rank) -> None:
        self.rank = rank
        store, _, _ = next(dist.rendezvous(rank.rendezvous))
        self._store = dist.PrefixStore(f"solver/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
        self._sent = 0
        self.awaited = dict.fromkeys(range(1, rank.total) if rank.number == 0 else (), 0)  # rank -> its next message

    @_store_errors()
    def agree(self, identity: str, pending: list[int]) -> list[int]:
        """Rank 0's `pending`. Every rank must have the same `identity`."""
        if self.rank.number == 0:
            self._store.set("plan", json.dumps([identity, pending]))
        first_identity, first_pending = json.loads(self._store.get("plan"))
        if identity != first_identity:
            raise InputError(f"rank {self.rank.number} has other tasks, weights or settings than rank 0")
        return list(first_pending)

    @_store_errors()
    def send(self, message: bytes = _LEAVING) -> None:
        """To rank 0. With no message, this rank says that it has finished."""
        self._store.set(f"{self.rank.number}/{self._sent}", message.decode())
        self._sent += 1

    @_store_errors()
    def receive(self) -> list[bytes]:
        """What has arrived, without waiting."""
        messages = []
        for sender in list(self.awaited):
            while sender in self.awaited and self._store.check([key := f"{sender}/{self.awaited[sender]}"]):
                self.awaited[sender] += 1
                if (message := self._store.get(key)) == _LEAVING:
                    del self.awaited[sender]
                else:
                    messages.append(message)
                self._store.delete_key(key)
        return messages

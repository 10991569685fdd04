"""The Ray actor through which tasks report their epochs and hear whether to go on."""

import asyncio
from collections import defaultdict


class Mailbox:
    """It carries bytes, so that its process need not import torch."""

    def __init__(self) -> None:
        self._boxes: defaultdict[str, asyncio.Queue[bytes]] = defaultdict(asyncio.Queue)

    async def put(self, box: str, letter: bytes) -> None:
        self._boxes[box].put_nowait(letter)

    async def take(self, box: str) -> bytes:
        return await self._boxes[box].get()

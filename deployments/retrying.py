"""Repeat the requests that find Prefect's SQLite database busy.

SQLite refuses at once a transaction that has read, and wants to write after another has. Prefect
then answers 503, and has changed nothing. Its Python client tries again, but its UI does not.
"""

import asyncio
from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send

PAUSES = tuple(0.02 * 1.5**attempt for attempt in range(14))
"""In seconds; about twelve in all."""


def with_retries(app: ASGIApp) -> ASGIApp:
    # While one request is repeated, no other starts: under load it would else lose every race.
    turn = asyncio.Lock()

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        request = _RepeatableRequest(app, scope, receive, send)
        async with turn:
            pass
        if await request.attempt(is_last=False):
            return
        async with turn:
            for count, pause in enumerate(PAUSES, 1):
                await asyncio.sleep(pause)
                if await request.attempt(is_last=count == len(PAUSES)):
                    return

    return serve


class _RepeatableRequest:
    def __init__(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        self._app, self._scope, self._receive, self._send = app, scope, receive, send
        self._received: list[Message] = []

    async def attempt(self, is_last: bool) -> bool:
        """Whether the client has got its answer."""
        replay, is_busy = list(self._received), False

        async def receive() -> Message:
            if replay:
                return replay.pop(0)
            self._received.append(await self._receive())
            return self._received[-1]

        async def send(message: Message) -> None:
            nonlocal is_busy
            is_busy |= message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE and not is_last
            if not is_busy:
                await self._send(message)

        try:
            await self._app(dict(self._scope), receive, send)
        except Exception:
            if not is_busy:  # The application raises its fault again once it has answered.
                raise
        return not is_busy

"""HTTP and the WebSocket, on loopback, for the page's own origin alone."""

import asyncio
import contextlib
import math
import re
import socket
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import quote

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from diffcar.base.errors import InputError
from diffcar.live.context import in_thread
from diffcar.live.messages import MOST_BYTES
from diffcar.live.session import Session

ADDRESS = "127.0.0.1"
USUAL_PORT = 8750
_PAGE = Path(__file__).resolve().with_name("page")
# Any port, for the sake of a tunnel. A name that only resolves to loopback is another site's.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_SESSION = web.AppKey("session", Session)
_HEARTBEAT_S = 20.0
_FARTHEST_M = 1e7
# The clock waits this long for the interpreter, several times a tick, while a fit has it.
_SWITCH_INTERVAL_S = 0.0005


def listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((ADDRESS, USUAL_PORT if port is None else port))
    except OverflowError:
        raise InputError(f"--port is {port}. Use 1 to 65535, or 0 for any free one.") from None
    except OSError as error:
        # The usual port is taken, or Windows has reserved it.
        if port is None:
            return listening(0)
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(f"--port {port}: {reason}. Choose another, or 0 for any.") from None


@contextlib.asynccontextmanager
async def serving(session: Session, listener: socket.socket) -> AsyncIterator[None]:
    app = web.Application(middlewares=[_end_with_session, _guard])
    app[_SESSION] = session
    app.on_response_prepare.append(_add_headers)
    routes = {"/socket": _socket, "/ground": _ground, "/run": _run, "/download/{what}": _download}
    app.add_routes([web.get(path, handler) for path, handler in routes.items()])
    app.add_routes([web.get("/", _index), web.static("/", _PAGE)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    usual_interval_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    session.start()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        sys.setswitchinterval(usual_interval_s)
        session.context.close()
        await runner.cleanup()


@web.middleware
async def _end_with_session(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Left to aiohttp, a request that ends just as its shutdown times out prints a traceback."""
    if task := asyncio.current_task():
        request.app[_SESSION].context.cancel_at_close(task)
    return await handler(request)


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    host, headers = request.headers.get("Host", "").lower(), request.headers
    if not _OWN_HOST.fullmatch(host):
        raise web.HTTPForbidden(text=f"Open this page at {ADDRESS} or localhost.")
    # A link from elsewhere may open the page, and do no more.
    is_link = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not is_link
    if foreign or headers.get("Origin", f"http://{host}").lower() != f"http://{host}":
        raise web.HTTPForbidden(text="Only diffcar's own page may use this server.")
    try:
        return await handler(request)
    except InputError as error:
        raise web.HTTPBadRequest(text=str(error).encode(errors="replace").decode()) from None


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_PAGE / "index.html")


async def _socket(request: web.Request) -> web.WebSocketResponse:
    session = request.app[_SESSION]
    # A longer message than this closes the socket, and the page opens another.
    websocket = web.WebSocketResponse(
        heartbeat=_HEARTBEAT_S, compress=False, max_msg_size=16 * MOST_BYTES
    )
    await websocket.prepare(request)
    tab = session.context.tabs.join()

    async def write() -> None:
        with contextlib.suppress(ConnectionError):
            async for text in tab.outgoing():
                await websocket.send_str(text)

    writer = asyncio.create_task(write())
    try:
        async for message in websocket:
            if message.type != WSMsgType.ERROR:
                session.receive(tab, message.data)
    finally:
        writer.cancel()
        session.leave(tab)
    return websocket


async def _ground(request: web.Request) -> web.Response:
    session, query = request.app[_SESSION], request.query
    try:
        scenery = session.game_loop.scenery[query["scene"]]
        x, y, cell = (float(query[name]) for name in ("x", "y", "cell"))
    except (KeyError, ValueError):
        raise InputError("name a scene that was sent, and numbers for x, y and cell.") from None
    if not math.hypot(x, y, cell) <= _FARTHEST_M:
        raise InputError(f"x, y and cell must be within {_FARTHEST_M:g} m.")
    tile = await in_thread(scenery.tile, x, y, cell)
    return web.Response(body=tile.tobytes(), content_type="application/octet-stream")


async def _run(request: web.Request) -> web.Response:
    text = await request.app[_SESSION].watch(request.query.get("maneuver", ""))
    return web.Response(text=text, content_type="application/json")


async def _download(request: web.Request) -> web.Response:
    name, text = await request.app[_SESSION].saver.download(request.match_info["what"])
    disposition = f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"
    headers = {"Content-Disposition": disposition}
    return web.Response(text=text, content_type="application/toml", headers=headers)

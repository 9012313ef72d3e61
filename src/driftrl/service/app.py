"""The endpoints."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from time import perf_counter
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import TypeAdapter
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from driftrl.core.errors import InputError
from driftrl.live.control.keeping import Backstage
from driftrl.service.gate import Gate
from driftrl.service.keeper import Job, Keeper, StorageError, mark_of
from driftrl.service.metrics import Metrics
from driftrl.service.recovery import Items
from driftrl.service.schemas import batch_of, bodies_of, parsed

MAX_BODY, MAX_KEY = 4 * 2**20, 200
_JSON, _FORECAST_STEPS = "application/json", 120
_SUMMARIES = {"decide": "Get the action for these readings", "observe": "Say what came of it"}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that is sent again with the same key gets its first answer.",
    "schema": {"type": "string", "maxLength": MAX_KEY},
}
_REFUSAL = {"type": "object", "properties": {"detail": {"type": "string"}}}


class Groups:
    """Requests that come together, or while the disk syncs, share the next sync.

    All of it runs on the event loop. A thread would trade the GIL at each of the kernels' calls.
    """

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._waiting: list[tuple[Job, asyncio.Future[Items | Exception]]] = []

    def join(self, job: Job) -> Awaitable[Items | Exception]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        self._waiting.append((job, future := loop.create_future()))
        return future

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, []
        results = self._keeper.run([job for job, _ in waiting])
        for (_, future), result in zip(waiting, results, strict=True):
            if not future.cancelled():
                future.set_result(result)
        # After the answers have left.
        asyncio.get_running_loop().call_soon(self._keeper.save_if_due)


def app_of(keeper: Keeper, host: str, token: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        keeper.close()

    # FastAPI's pages of documentation would fetch their scripts from the internet.
    app = FastAPI(
        title="driftrl",
        version=version("driftrl"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.add_middleware(Gate, host=host, token=token)
    metrics = Metrics(keeper)
    _add_calls(app, keeper, metrics)
    _add_views(app, keeper, metrics)
    return app


def _add_calls(app: FastAPI, keeper: Keeper, metrics: Metrics) -> None:
    """Bodies are read here and not by FastAPI, which sets no limit and parses them twice."""
    groups, definitions = Groups(keeper), {}

    def content(adapter: TypeAdapter[Any]) -> dict[str, Any]:
        schema = adapter.json_schema(ref_template="#/components/schemas/{model}")
        definitions.update(schema.pop("$defs", {}))
        return {"content": {_JSON: {"schema": schema}}}

    for kind, types in bodies_of(keeper.system).items():
        for is_batch in False, True:
            asked, answer = (TypeAdapter(batch_of(each) if is_batch else each) for each in types)
            path = f"/{kind}{'/batch' * is_batch}"
            app.post(
                path,
                operation_id=kind + "_batch" * is_batch,
                summary=_SUMMARIES[kind] + ", for each of a list or for none" * is_batch,
                responses={
                    200: content(answer),
                    "4XX": {"description": "Refused", "content": {_JSON: {"schema": _REFUSAL}}},
                    503: {"description": "The journal cannot be written"},
                },
                openapi_extra={
                    "requestBody": content(asked) | {"required": True},
                    "parameters": [_KEY],
                },
            )(_endpoint(path, Job(kind, [], is_batch), asked, groups, metrics))
    describe = app.openapi
    app.openapi = lambda: describe() | {"components": {"schemas": definitions}}  # type: ignore[method-assign]


def _endpoint(
    path: str, blank: Job, adapter: TypeAdapter[Any], groups: Groups, metrics: Metrics
) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        began = perf_counter()
        try:
            given = parsed(adapter, await _body(request))
            key = request.headers.get("idempotency-key") or None
            if key and len(key) > MAX_KEY:
                raise InputError(f"Idempotency-Key: the limit is {MAX_KEY} characters")
            items = given if blank.is_batch else [given]
            result = await groups.join(blank._replace(items=items, key=key))
            if isinstance(result, Exception):
                raise result
            response = _json(result if blank.is_batch else result[0])
        except InputError as error:
            response = _json({"detail": str(error)}, 422)
        except StorageError as error:
            response = _json({"detail": str(error)}, 503)
        except HTTPException as error:
            response = _json({"detail": error.detail}, error.status_code)
        metrics.count(path, response.status_code, perf_counter() - began)
        return response

    return answer


def _add_views(app: FastAPI, keeper: Keeper, metrics: Metrics) -> None:
    drawing = asyncio.Lock()

    @app.get("/health", summary="Whether it can take requests")
    async def health() -> Response:
        try:
            keeper.check_writable()
        except StorageError as error:
            return _json({"detail": str(error)}, 503)
        return _json({"status": "ok"})

    @app.get("/status", summary="Who is in control, the gain, and how well the models match")
    async def status() -> Response:
        return _json(keeper.controller.status().to_dict())

    @app.get("/metrics", summary="The same for Prometheus", response_class=Response)
    async def prometheus() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", summary="The same as a page", response_class=HTMLResponse)
    async def page() -> Response:
        async with drawing:
            controller = keeper.controller
            shown = (
                controller.status(),
                [*keeper.journal.marks(), mark_of(controller)],
                keeper.system.outside,
                Backstage(controller).forecasts(_FORECAST_STEPS),
                keeper.failure,
            )
            return HTMLResponse(await asyncio.to_thread(_drawn, *shown))


def _drawn(*shown: Any) -> str:
    # Imported late and off the event loop, because Matplotlib takes a second to load.
    from driftrl.service.page import View, page_of

    return page_of(View(*shown))


async def _body(request: Request) -> bytes:
    # A web page can send other types to any address without asking first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
        raise HTTPException(415, f"Content-Type: it must be {_JSON}")
    chunks, size = [], 0
    try:
        async for chunk in request.stream():
            if (size := size + len(chunk)) > MAX_BODY:
                raise HTTPException(413, f"body: the limit is {MAX_BODY:,} bytes")
            chunks.append(chunk)
    except ClientDisconnect:
        raise HTTPException(400, "body: it was cut short") from None
    return b"".join(chunks)


def _json(content: Any, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type=_JSON)

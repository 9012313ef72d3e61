"""The endpoints."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from time import perf_counter, time
from typing import Annotated, Any, NamedTuple

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from driftrl.control.constants import MAX_HORIZON
from driftrl.control.units import MAX_UNITS
from driftrl.core.errors import InputError
from driftrl.service import answers
from driftrl.service.gate import Gate
from driftrl.service.groups import Groups
from driftrl.service.keeper import FEED, Job, Keeper, StorageError, listed
from driftrl.service.metrics import Metrics
from driftrl.service.openapi import REFUSALS, described
from driftrl.service.overview import Views, matching
from driftrl.service.page import HEADERS, Asked, Console
from driftrl.service.pulse import Refusal
from driftrl.service.recovery import request_of
from driftrl.service.schemas import JSON, MAX_KEY, Endpoint, endpoints_of, parsed
from driftrl.service.survey import Survey
from driftrl.service.worker import StuckError, Worker

MAX_BODY = 4 * 2**20
_BUSY_SECONDS = 1
_REFUSED = InputError, StorageError, StuckError, HTTPException, RequestValidationError
_Count = Annotated[int, Query(ge=0, le=MAX_UNITS)]


class Options(NamedTuple):
    name: str  # the controller's, as it was given
    host: str
    token: str
    timeout: float


def app_of(keeper: Keeper, options: Options) -> ASGIApp:
    worker, views = Worker(options.timeout), Views(keeper)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        # A controller that hangs gets no snapshot. The journal holds all that was answered.
        if worker.busy_seconds < _BUSY_SECONDS:
            with suppress(StuckError):
                await worker.do(keeper.close)

    # FastAPI's pages of documentation would fetch their scripts from the internet.
    app = FastAPI(
        title="driftrl",
        version=version("driftrl"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        responses=REFUSALS,
        exception_handlers=dict.fromkeys(_REFUSED, _handle),
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    metrics, groups, calls = Metrics(views), Groups(keeper, worker), endpoints_of(keeper.system)
    posts = {}
    for call in calls:
        run = partial(_plan, keeper, worker) if call.kind == "plan" else groups.join
        posts[call.path] = _endpoint(call, run, keeper, metrics)
        app.add_route(call.path, posts[call.path], ["POST"])  # so that another method gets 405
    _add_queries(app, keeper, worker)
    _add_monitors(app, keeper, worker, metrics)
    _add_page(app, Console(views, options.name, bool(options.token)), keeper, worker)
    of_views = app.openapi
    app.openapi = lambda: described(of_views(), calls, bool(options.token))  # type: ignore[method-assign]

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        """Posts go around FastAPI, whose routing and handling cost more than a decision."""
        if scope.get("method") == "POST" and (answer := posts.get(scope["path"])):
            await (await answer(Request(scope, receive)))(scope, receive, send)
        else:
            await app(scope, receive, send)

    return Gate(dispatch, options.host, options.token)


def _endpoint(
    call: Endpoint, run: Callable[[Job], Awaitable[list[Any]]], keeper: Keeper, metrics: Metrics
) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        began = perf_counter()
        try:
            given = parsed(call.asked, await _body(request) or b"{}")
            key = request.headers.get("idempotency-key") or None
            if key and len(key) > MAX_KEY:
                raise InputError(f"Idempotency-Key: the limit is {MAX_KEY} characters")
            items = given if call.is_batch else [given]
            result = await run(Job(call.kind, items, call.is_batch, key))
            response = _json(result if call.is_batch else result[0])
        except _REFUSED as error:
            detail, status = _refusal(error)
            response = _json({"detail": detail}, status)
            if call.kind in FEED and status in (413, 415, 422):
                keeper.pulse.refusal = Refusal(time(), call.kind, detail)
        metrics.count(call.path, response.status_code, perf_counter() - began)
        return response

    return answer


async def _plan(keeper: Keeper, worker: Worker, job: Job) -> list[Any]:
    asked = request_of(keeper.system, job.items[0])
    with answers.within_the_calendar():
        return [await worker.do(lambda: answers.plan_answer(keeper.controller.plan(**asked)))]


def _add_queries(app: FastAPI, keeper: Keeper, worker: Worker) -> None:
    @app.get("/status", response_model=answers.StatusAnswer)
    async def status(unit: str | None = None) -> Response:
        """Who is in control, the gain, and how well the models match."""
        return _json(await worker.do(lambda: keeper.controller.status(unit=unit).to_dict()))

    @app.get("/forecast", response_model=answers.ForecastAnswer)
    async def forecast(
        unit: str | None = None, steps: Annotated[int, Query(ge=1, le=MAX_HORIZON)] = 24
    ) -> Response:
        """The outside readings from the unit's next decision on."""
        with answers.within_the_calendar():
            found = await worker.do(lambda: keeper.controller.forecast(steps, unit=unit))
            return _json(answers.forecast_answer(found))

    @app.get("/units", response_model=answers.UnitsAnswer)
    async def units(search: str = "", offset: _Count = 0, limit: _Count = 100) -> Response:
        """The units whose names hold the search, with the worst first."""
        rows = matching(await worker.do(lambda: Survey(keeper.controller).rows()), search)
        return _json({"total": len(rows), "units": [x._asdict() for x in rows[offset:][:limit]]})

    @app.get("/changes", response_model=list[answers.ChangeAnswer])
    async def changes(unit: str | None = None, limit: _Count = 100) -> Response:
        """What operators have changed, with the newest first."""
        found = await worker.do(partial(keeper.journal.latest_changes, limit, unit))
        return _json(list(map(listed, found)))


def _add_monitors(app: FastAPI, keeper: Keeper, worker: Worker, metrics: Metrics) -> None:
    @app.get("/health")
    async def health() -> Response:
        """Whether it can take requests."""
        worker.check()
        if keeper.failure:
            await worker.do(keeper.check_writable)
        if (seconds := worker.busy_seconds) >= _BUSY_SECONDS:
            return _json({"status": "busy", "seconds": round(seconds)})
        return _json({"status": "ok"})

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """The status and the warnings, for Prometheus."""
        try:
            await _try_writing(keeper, worker)
            text = metrics.text(await worker.do(metrics.measured))
        except StuckError:
            text = metrics.text(None)
        return Response(text, media_type=CONTENT_TYPE_LATEST)


def _add_page(app: FastAPI, console: Console, keeper: Keeper, worker: Worker) -> None:
    @app.get("/", response_class=HTMLResponse)
    async def page(
        request: Request, unit: str | None = None, search: str = "", offset: _Count = 0
    ) -> Response:
        """The operator's console, for the whole or for one unit."""
        asked = Asked(str(request.base_url), unit, search, offset)
        try:
            await _try_writing(keeper, worker)
            html, status = await worker.do(partial(console.page, asked))
        except StuckError as error:
            html, status = console.stuck_page(asked, str(error)), 503
        return HTMLResponse(html, status, HEADERS)


async def _try_writing(keeper: Keeper, worker: Worker) -> None:
    """So that the warning of a full disk ends when there is room, even if no request comes."""
    if keeper.failure:
        with suppress(StorageError):
            await worker.do(keeper.check_writable)


async def _body(request: Request) -> bytes:
    # A web page can send other types to any address without asking first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
        raise HTTPException(415, f"Content-Type: it must be {JSON}")
    chunks, size = [], 0
    try:
        async for chunk in request.stream():
            if (size := size + len(chunk)) > MAX_BODY:
                raise HTTPException(413, f"body: the limit is {MAX_BODY:,} bytes")
            chunks.append(chunk)
    except ClientDisconnect:
        raise HTTPException(400, "body: it was cut short") from None
    return b"".join(chunks)


async def _handle(_: Request, error: Exception) -> Response:
    detail, status = _refusal(error)
    return _json({"detail": detail}, status)


def _refusal(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        return error.detail, error.status_code
    if isinstance(error, RequestValidationError):
        return "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()), 422
    return str(error), 422 if isinstance(error, InputError) else 503


def _json(content: Any, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type=JSON)

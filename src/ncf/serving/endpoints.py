"""The HTTP interface: a thin layer over `Recommender`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from threading import Lock
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ncf.errors import NcfError
from ncf.serving.access import TOKEN, is_token, names_this_machine
from ncf.serving.columns import Columns
from ncf.serving.lookup import UnknownIdsError
from ncf.serving.messages import (
    MAX_BODY_BYTES,
    Answer,
    Entry,
    Health,
    ItemQuery,
    ListRequest,
    Refusal,
    UserQuery,
)
from ncf.serving.newest import NewestModel

MOST_PROBLEMS = 5  # that one refusal names
LONGEST_WAIT = 0.02  # seconds


def make_app(newest: NewestModel, host: str, token: str | None) -> FastAPI:
    app = FastAPI(
        title="ncf",
        version=version("ncf"),
        description=f"Lists from a saved model. A body may have up to {MAX_BODY_BYTES:,} bytes.",
        dependencies=[_local_only(host) if token is None else _with_token(token)],
        exception_handlers={NcfError: _refuse, RequestValidationError: _refuse},
        responses={"4XX": {"model": Refusal, "description": "The request was refused"}},
        max_body_size=MAX_BODY_BYTES,
        redoc_url=None,
    )

    turn = Lock()

    def list_for(user: str | None, **options: Any) -> Response:
        warnings: list[str] = []
        users = None if user is None else [user]
        with _in_turn(turn):
            (columns,) = newest.state.recommender.columns(users, warn=warnings.append, **options)
        return _answer(columns, warnings)

    @app.get("/recommend", response_model=Answer)
    def recommend_for_a_user(query: Annotated[UserQuery, Query()]) -> Response:
        """A known user's list."""
        return list_for(**dict(query))

    @app.post("/recommend", response_model=Answer)
    def recommend(body: ListRequest) -> Response:
        """The list of a known user, of a new one with a history, or of a known one with fresh events."""
        return list_for(**dict(body))

    @app.get("/similar", response_model=Answer)
    def similar(query: Annotated[ItemQuery, Query()]) -> Response:
        """The items nearest to one."""
        (columns,) = newest.state.recommender.similar_columns([query.item], query.k)
        return _answer(columns, [])

    @app.get("/", include_in_schema=False)
    async def front_page() -> Response:
        return RedirectResponse("docs")

    @app.get("/health")
    async def health() -> Health:
        """Which model is being served."""
        recommender, served, loaded, problem = newest.state
        return Health(
            status="stale" if problem else "ok",
            model=str(served.folder),
            name=recommender.name,
            users=recommender.known.n_users,
            items=recommender.known.n_items,
            loaded=loaded,
            problem=problem,
        )

    return app


@contextmanager
def _in_turn(turn: Lock) -> Iterator[None]:
    """Threads that score at once mostly fight over the interpreter. Yet none waits long for a slow one."""
    has_turn = turn.acquire(timeout=LONGEST_WAIT)
    try:
        yield
    finally:
        if has_turn:
            turn.release()


def _local_only(host: str) -> Any:
    async def check(request: Request) -> None:
        if not names_this_machine(request.headers.get("host", ""), host):
            raise HTTPException(403, f"The Host header must name loopback, unless the server has {TOKEN}.")

    return Depends(check)


def _with_token(token: str) -> Any:
    bearer = HTTPBearer(auto_error=False)

    async def check(given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> None:
        if given is None or not is_token(given.credentials, token):
            cause = "Send the server's token as 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    return Depends(check)


def _answer(columns: Columns, warnings: list[str]) -> Response:
    fields = {name: columns[name].tolist() for name in Entry.model_fields if name in columns}
    items = [
        {name: value for name, value in zip(fields, row, strict=True) if value != ""}
        for row in zip(*fields.values(), strict=True)
    ]
    return _json({"items": items, "warnings": warnings} if warnings else {"items": items})


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, UnknownIdsError):
        return _json({"detail": error.without_examples}, 404)
    if isinstance(error, RequestValidationError):
        return _json({"detail": " ".join(map(_in_words, error.errors()[:MOST_PROBLEMS]))}, 422)
    return _json({"detail": str(error)}, 422)


def _in_words(problem: dict[str, Any]) -> str:
    """Without the input, which may be large or not JSON at all."""
    if problem["type"] == "json_invalid":
        return f"The body is not JSON: {problem['ctx']['error']}."
    if isinstance(problem.get("input"), bytes):
        return "Send the body as JSON, with 'Content-Type: application/json'."
    part, *keys = problem["loc"]
    if part == "query" and problem["type"] == "extra_forbidden" and keys[0] in ListRequest.model_fields:
        return f"{keys[0]}: Send this as JSON, in a POST to /recommend."
    return f"{'.'.join(map(str, keys))[:80] or part}: {problem['msg'].removeprefix('Value error, ')}."


def _json(content: dict[str, Any], status: int = 200) -> Response:
    """In ASCII, so that any id can be sent, even one that is not valid Unicode."""
    return Response(json.dumps(content), status, media_type="application/json")

"""The ASGI app: its routes, and what lives as long as it does."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from starlette.routing import BaseRoute, Router
from starlette.types import ASGIApp

from onward.relay.metered import Policy
from onward.relay.service import Service
from onward.server import api, codes, discovery, mcp, metrics, pages, probes
from onward.server.budget import Budget
from onward.server.config import Config
from onward.server.fold_cache import FoldCache
from onward.server.middleware import in_front_of
from onward.server.runners import Runners


def routes(config: Config) -> list[BaseRoute]:
    """In the order tried. A handler may raise a `Refusal`; `server.web` has its helpers."""
    return [
        *api.ROUTES,
        *mcp.ROUTES,
        *probes.ROUTES,
        *metrics.ROUTES,
        *discovery.ROUTES,
        *pages.ROUTES,
        *codes.ROUTES,
    ]


def create_app(config: Config, service: Service, meter: metrics.Meter) -> ASGIApp:
    @contextlib.asynccontextmanager
    async def lifespan(app: Router) -> AsyncIterator[dict[str, Any]]:
        """What this yields is every request's `state`."""
        policy = Policy(service, config.limits, config.create_tokens)
        state = {"config": config, "service": service, "policy": policy, "metrics": meter.table}
        state |= {"budget": Budget(), "folds": FoldCache()}
        with contextlib.closing(Runners(config.log_format)) as runners:
            async with contextlib.aclosing(mcp.Transport()) as transport:
                yield state | {"mcp": transport, "runners": runners}

    # A redirect would be built from the Host header, which is wrong behind a proxy.
    router = Router(routes(config), redirect_slashes=False, lifespan=lifespan)
    return in_front_of(router, config, meter)

"""The relay's health, for a load balancer or a container's check."""

import json
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from streamdeid.live.fleet import Fleet

HEALTH_VERSION = 1


def with_health(other_paths: WSGIApplication, fleet: Fleet) -> WSGIApplication:
    def answer(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"].rstrip("/") != "/health":
            return other_paths(request, start)
        states = {each.plan.name: {"healthy": each.is_healthy, "problems": each.problems} for each in fleet.cameras}
        is_healthy = all(state["healthy"] for state in states.values())
        start("200 OK" if is_healthy else "503 Service Unavailable", [("Content-Type", "application/json")])
        return [json.dumps({"version": HEALTH_VERSION, "healthy": is_healthy, "cameras": states}).encode()]

    return answer

"""JSON over HTTP, with retries."""

import http.client
import json
import time
import urllib.error
import urllib.request
from typing import Any

from germane import __version__
from germane.evaluate import EvaluationError

_LONGEST_PAUSE_SECONDS = 60
_MESSAGE_CHARACTERS = 400
# A wrong key, address or model would fail every other call too.
_FATAL_STATUSES = {401, 403, 404}


class CallFailed(Exception):
    """One call failed, and others may still succeed."""


def fetch(
    url: str, headers: dict[str, str], body: object = None, *, timeout: float, retries: int
) -> Any:
    """The answer to a GET, or to a POST if there is a body."""
    if not url.startswith(("http://", "https://")):
        raise EvaluationError(f"{url}: expected an http:// or https:// URL")
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode())
    standard = {"content-type": "application/json", "user-agent": f"germane/{__version__}"}
    for name, value in (standard | headers).items():
        request.add_unredirected_header(name, value)
    for attempt in range(retries + 1):
        pause = 2.0**attempt
        try:
            with urllib.request.urlopen(request, timeout=timeout) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                said = error.read().decode(errors="replace")[:_MESSAGE_CHARACTERS]
            problem = f"the endpoint answered {error.code}: {said}"
            if error.code in _FATAL_STATUSES:
                raise EvaluationError(problem) from None
            if error.code < 500 and error.code not in (408, 409, 429):
                break
            asked = error.headers.get("retry-after", "")
            pause = int(asked) if asked.isdecimal() else pause
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as error:
            problem = f"no usable answer from {request.host}: {error}"
        if attempt < retries:
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
    raise CallFailed(problem)

"""Measures what keys and logs add to a request, and the admin pages over a million log rows.

    python benchmarks/team.py --binary target/release/germane [--database-url postgresql://…]

Needs Linux, Chromium and the test group of pyproject.toml. The PostgreSQL database must be empty.
"""

import contextlib
import json
import shutil
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import psycopg
import servers
from harness import command_line, report
from playwright.sync_api import sync_playwright

ROUTE = "/v1/chat/completions"
BODY = json.dumps({"model": "model-0", "messages": [{"role": "user", "content": "Hi"}]}).encode()
MASTER_KEY = "sk-benchmark-master-0123456789"
ROUNDS, CALLS = 10, 1000
KEYS, TEAMS, MODELS, TOOLS, DAYS = 200, 10, 5, 50, 29
SPANS = {"hour": 3600 * 10**6, "day": 24 * 3600 * 10**6}
LOADS = 5


def manage(server: servers.Server, path: str, body: object = None) -> Any:
    encoded = json.dumps(body).encode() if body else None
    return json.load(servers.Caller(server, MASTER_KEY).send(path, encoded))


def config(upstream: str) -> dict[str, object]:
    params = {"model": "openai/gpt-4o", "api_base": f"{upstream}/v1", "api_key": "none"}
    guardrail = {"guardrail": "germane", "mode": "pre_call", "default_on": True}
    return {
        "model_list": [
            {"model_name": f"model-{n}", "litellm_params": params} for n in range(MODELS)
        ],
        "guardrails": [{"guardrail_name": "compression", "litellm_params": guardrail}],
    }


def issue_keys(server: servers.Server) -> None:
    """Every rule is set, so that every check runs."""
    rules = {"models": ["model-*"], "max_budget": 1e6, "rpm_limit": 10**9, "tpm_limit": 10**12}
    for n in range(TEAMS):
        manage(server, "/team/new", {"team_id": f"team-{n}", **rules})
    for n in range(KEYS):
        key = {"key": None if n else servers.LITELLM_KEY, "team_id": f"team-{n % TEAMS}"}
        manage(server, "/key/generate", {"key_alias": f"key-{n}", **key, **rules})


def cpu_ms(server: servers.Server) -> float:
    """The CPU time of all its threads."""
    return time.clock_gettime_ns(~server.pid << 3 | 2) / 1e6


def overhead(plain: servers.Server, team: servers.Server) -> None:
    """The two take turns call by call, so that both meet the same noise."""
    callers = [servers.Caller(plain), servers.Caller(team)]
    waits, work = [], []
    for _ in range(ROUNDS):
        before = cpu_ms(team) - cpu_ms(plain)
        times = [[caller.milliseconds(ROUTE, BODY) for caller in callers] for _ in range(CALLS)]
        # Reading the logs writes those that wait.
        manage(team, "/spend/logs?limit=1")
        work.append((cpu_ms(team) - cpu_ms(plain) - before) / CALLS)
        without, with_team = map(statistics.median, zip(*times, strict=True))
        waits.append(with_team - without)
    report("Added to a request's median time", f"{statistics.median(waits):.3f} ms")
    report("Added CPU time, with the database's writer", f"{statistics.median(work):.3f} ms")


def fill(database: Any, rows: int) -> None:
    """Spreads copies of a real row over keys, teams, models and days, and sums them up."""
    step = DAYS * SPANS["day"] // rows
    first = time.time_ns() // 1000 - step * rows
    figures = "COUNT(*), 0, COUNT(*), 0, 0" + ", 1000 * COUNT(*)" * 9
    statements = [
        "CREATE TEMP TABLE sample AS SELECT document FROM germane_logs LIMIT 1",
        "CREATE TEMP TABLE tokens AS SELECT id, ROW_NUMBER() OVER () - 1 AS place "
        "FROM germane_records WHERE kind = 'key'",
        "CREATE INDEX tokens_place ON tokens (place)",
        "DELETE FROM germane_logs",
        "DELETE FROM germane_usage",
        f"""INSERT INTO germane_logs (id, started, api_key, team_id, model, outcome, document)
            WITH RECURSIVE counter(n) AS (
                SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM counter WHERE n < {rows})
            SELECT 'row-' || n, {first} + n * {step}, tokens.id, 'team-' || n % {TEAMS},
                'model-' || n / {KEYS} % {MODELS}, 'compressed', document
            FROM counter CROSS JOIN tokens CROSS JOIN sample WHERE place = n % {KEYS}""",
    ]
    tool = f"'tool-' || (started - {first}) / {step} % {TOOLS}"
    names = {"all": "''", "key": "api_key", "team": "team_id", "model": "model", "tool": tool}
    statements += [
        f"""INSERT INTO germane_usage SELECT '{span}', '{dimension}', start, name, {figures}
            FROM (SELECT started - started % {micros} AS start, CAST({name} AS TEXT) AS name
                FROM germane_logs) AS rows GROUP BY start, name"""
        for span, micros in SPANS.items()
        for dimension, name in names.items()
    ]
    # PostgreSQL gathers statistics by itself, in time. SQLite never does.
    statements += ["ANALYZE"] if isinstance(database, psycopg.Connection) else []
    for statement in statements:
        database.execute(statement)
    database.commit()


def pages(server: servers.Server) -> None:
    key = manage(server, "/key/list")["keys"][0]
    addresses = {
        "Overview, 30 days by key": "overview",
        "Overview, 24 hours by tool": "overview?days=1&by=tool",
        "Logs": "logs",
        "Logs of one key and model": f"logs?api_key={key}&model=model-3",
        "Logs, two filters that match nothing": "logs?model=model-3&outcome=failed",
        "Guardrails": "guardrails",
        "Keys": "keys",
        "Playground": "playground",
    }
    # Resolves to the time since the navigation began, once the page is drawn.
    drawn = """() => new Promise((resolve) => {
        const check = () => document.querySelector("main[aria-busy=false]")
            ? requestAnimationFrame(() => resolve(performance.now())) : setTimeout(check, 1);
        check();
    })"""
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        program, env = shutil.which("chromium"), {"HOME": home, "PATH": "/usr/bin:/bin"}
        page = playwright.chromium.launch(executable_path=program, args=flags, env=env).new_page()
        page.request.post(
            f"{server.url}/ui/session", headers={"Authorization": f"Bearer {MASTER_KEY}"}
        )
        for name, address in addresses.items():
            loads = []
            for n in range(LOADS):
                # Another query string makes it a whole load, with every file.
                page.goto(f"{server.url}/ui?{n}#/{address}", wait_until="commit")
                loads.append(page.evaluate(drawn))
                if page.get_by_text("could not be loaded").count():
                    raise SystemExit(page.inner_text("main"))
            report(name, f"{statistics.median(loads):.0f} ms")


def main() -> None:
    parser = command_line(__doc__, corpus=False)
    parser.add_argument("--database-url", help="use PostgreSQL instead of SQLite")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with contextlib.ExitStack() as running:
        file = Path(running.enter_context(tempfile.TemporaryDirectory()), "germane.db")
        settings = config(running.enter_context(servers.instant_provider()).url)
        storage = {
            "general_settings": {"master_key": MASTER_KEY, "database_url": arguments.database_url},
            "germane_settings": {"database_file": str(file)},
        }
        plain = running.enter_context(servers.germane(arguments.binary, config=settings))
        start = time.perf_counter()
        with servers.germane(arguments.binary, config=settings | storage) as team:
            report("Start, making the tables", f"{(time.perf_counter() - start) * 1000:.0f} ms")
            report("Resident when idle", f"{team.memory_mb():.0f} MB")
            issue_keys(team)
            overhead(plain, team)
        url = arguments.database_url
        with contextlib.closing(psycopg.connect(url) if url else sqlite3.connect(file)) as database:
            fill(database, arguments.rows)
        pages(running.enter_context(servers.germane(arguments.binary, config=settings | storage)))


if __name__ == "__main__":
    main()

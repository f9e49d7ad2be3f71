"""Usage: GPURUN_PREFIX=FOLDER /usr/bin/python3 tests/bench/dashboard.py [list|log|timeline]...

Times the dashboard in Chromium, and prints Markdown tables. docs/dashboard.md explains the method.
"""

import contextlib
import http.client
import os
import sqlite3
import statistics
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from report import Table, milliseconds, verdict

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
from support.api import Api  # noqa: E402
from support.browser import Page, start_chromium  # noqa: E402
from support.client import Gpurun  # noqa: E402

JOBS = 100_000
LOG_BYTES = 1_000_000_000
LAUNCHES = 200_000
RECORDING = Path(__file__).parents[1] / "traces/streams.trace"
LOADS = 9
REQUESTS = 50

# Of schema/trace_record.hpp: start, duration, bytes, members that are only copied, kind, the rest.
RECORD = struct.Struct("<QQQ40sB7s")
KERNEL, API_CALL, NAME = 0, 3, 7

# One real job's row, a hundred thousand times over, with other names, states and sites.
COPY_JOB = """
WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?),
  copies AS (SELECT n, 'sweep_' || n || '_resnet50.cu' AS name, iif(n % 3, 'local', 'hpc') AS site,
    iif(n % 10, 'succeeded', 'failed') AS state FROM numbers)
INSERT INTO jobs (id, site, state, name, control, status)
SELECT n, copies.site, copies.state, copies.name, control, json_set(status,
  '$.id', cast(n AS TEXT), '$.name', copies.name, '$.site', copies.site, '$.state', copies.state)
FROM copies, jobs WHERE jobs.id = 1"""

# Runs before the page's own script, and notes when the frame that shows the text has been drawn.
AWAIT_TEXT = """
window.shown = new Promise((resolve) => {
  const look = () => document.querySelector(%r)?.textContent.includes(%r)
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
  look();
});"""

# One step in each frame: a cycle of zooming in, panning, and zooming out again.
MOVE_TIMELINE = """
const canvas = document.querySelector("canvas"), done = arguments[0], times = [];
const { left, width } = canvas.getBoundingClientRect();
const step = (now) => {
  const phase = Math.floor(times.push(now) / 100);
  if (phase === 3) return done(times.slice(1).map((time, index) => time - times[index]));
  const turn = [{ deltaY: -30 }, { deltaX: 25 }, { deltaY: 30 }][phase];
  canvas.dispatchEvent(new WheelEvent("wheel", { ...turn, clientX: left + 0.6 * width }));
  requestAnimationFrame(step);
};
requestAnimationFrame(step);"""


def load_times(page: Any, place: str, selector: str, text: str, loads: int = LOADS) -> list[float]:
    """From the start of navigation, with an empty cache."""
    origin = page.script("return location.origin")
    source = AWAIT_TEXT % (selector, text)
    watcher = page.devtools("Page.addScriptToEvaluateOnNewDocument", source=source)
    times = []
    for _ in range(loads):
        page.driver.get("about:blank")
        page.devtools("Network.clearBrowserCache")
        page.driver.get(f"{origin}/#/{place}")
        times.append(page.driver.execute_async_script("shown.then(arguments[0])") / 1000)
    page.devtools("Page.removeScriptToEvaluateOnNewDocument", **watcher)
    return times


def request_times(api: Any, target: str, requests: int = REQUESTS) -> list[float]:
    times = []
    with contextlib.closing(http.client.HTTPConnection(api.address)) as connection:
        for _ in range(requests):
            start = time.perf_counter()
            connection.request("GET", target, headers=api.headers)
            reply = connection.getresponse()
            reply.read()
            times.append(time.perf_counter() - start)
            assert reply.status == 200
    return times


def add_judged(table: Table, what: str, times: list[float], limit: float) -> None:
    table.add(what, milliseconds(times), verdict(1000 * statistics.median(times), limit, "ms"))


def measure_list(gpurun: Any, page: Any) -> Table:
    gpurun("run", "--site", "local", "--remote", "true")
    gpurun.stop_gateway()
    with contextlib.closing(sqlite3.connect(gpurun.state / "gpurun.db")) as database, database:
        database.execute(COPY_JOB, [JOBS])
    page.log_in(gpurun)
    table = Table(f"{JOBS:,} jobs", ["What", "Time", "Target"])
    newest = load_times(page, "jobs", "tbody", f"sweep_{JOBS}_")
    add_judged(table, "The list shows", newest, 200)
    oldest = load_times(page, "jobs?search=sweep_2_", "tbody", "sweep_2_")
    add_judged(table, "The list shows a search's one match, among the oldest", oldest, 200)
    for query in ("", "?before=500", "?site=hpc&state=failed,lost", "?search=net", "?search=none"):
        target = f"/v1/jobs{query}"
        add_judged(table, f"`GET {target}`", request_times(Api(gpurun), target), 10)
    return table


def measure_log(gpurun: Any, page: Any) -> Table:
    line = "step 000000  loss 0.0123  lr 3.0e-04  4096 images/s"
    gate = gpurun.root / "gate"
    script = f"""echo first; until [ -e {gate} ]; do sleep 0.01; done
        yes '{line}' | head -c {LOG_BYTES}; echo; echo the end"""
    job = gpurun.detach("--site", "local", gpurun.script(script))
    page.log_in(gpurun).visit(f"jobs/{job}").expect("first", ".xterm-rows")
    gate.touch()
    gpurun("wait", job)
    ended = time.perf_counter()
    page.expect("the end", ".xterm-rows")
    lag = time.perf_counter() - ended

    table = Table("A log of 1 GB", ["What", "Time"])
    tail = load_times(page, f"jobs/{job}", ".xterm-rows", "the end")
    table.add("Its last line shows", milliseconds(tail))
    table.add("A page that watched it being printed is behind by", f"{1000 * lag:,.0f} ms")
    search = request_times(Api(gpurun), f"/v1/jobs/{job}/output/find?text=first", 3)
    table.add("A search that reads all of it", milliseconds(search))
    return table


def lengthened_trace() -> bytes:
    """The recording, with the stretch in which kernels run repeated until there are enough."""
    recording, offset, records = RECORDING.read_bytes(), 0, []
    while offset < len(recording):
        records.append(record := RECORD.unpack_from(recording, offset))
        offset += RECORD.size + (record[2] if record[4] == NAME else 0)
    kernels = [record for record in records if record[4] == KERNEL]
    first, last = min(k[0] for k in kernels), max(k[0] + k[1] for k in kernels)
    events = [r for r in records if r[4] <= API_CALL and first <= r[0] <= last - r[1]]
    repeats = (
        RECORD.pack(start + turn * (last - first), *rest)
        for turn in range(1, LAUNCHES // len(kernels) + 1)
        for start, *rest in events
    )
    return recording[: -RECORD.size] + b"".join(repeats) + recording[-RECORD.size :]


def measure_timeline(gpurun: Any, page: Any) -> Table:
    (trace := gpurun.root / "trace").write_bytes(lengthened_trace())
    replay = ["sh", "-c", 'cat "$0" >"$GPURUN_TRACE"', trace]
    gpurun("run", "--site", "local", "--profile", "--remote", *replay)
    events = Api(gpurun)("get", "/v1/jobs/last/profile")["timeline_events"]
    page.log_in(gpurun)
    table = Table(f"A timeline of {LAUNCHES:,} launches, {events:,} events", ["What", "Time"])
    table.add("It shows", milliseconds(load_times(page, "jobs/last/timeline", "output", "from", 5)))
    frames = [time / 1000 for time in page.driver.execute_async_script(MOVE_TIMELINE)]
    late = sum(frame > 1.5 / 60 for frame in frames)
    table.add("A frame, while zooming and panning", milliseconds(frames))
    table.add("Frames that missed 60 Hz", f"{late} of {len(frames)}")
    return table


SCENARIOS: dict[str, Callable[[Any, Any], Table]] = {
    "list": measure_list,
    "log": measure_log,
    "timeline": measure_timeline,
}


def main(names: list[str]) -> None:
    if "GPURUN_PREFIX" not in os.environ or not set(names) <= set(SCENARIOS):
        sys.exit(__doc__)
    with start_chromium() as driver:
        for name in names or SCENARIOS:
            with tempfile.TemporaryDirectory(dir="/var/tmp") as root:
                user = Gpurun(Path(os.environ["GPURUN_PREFIX"]), Path(root))
                with contextlib.closing(user):
                    print(SCENARIOS[name](user, Page(driver, Path(root))), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

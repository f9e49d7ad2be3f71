"""The reports, on what the tracer wrote on an H100. See tests/traces/README.md."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from support.api import Api, operations

TRACES = Path(__file__).parents[1] / "traces"
SCALE, REVERSE = "scale(float*, float, int)", "void reverse<float, 256>(float*)"


@pytest.fixture
def replay(gpurun, site, tracer):
    """Runs a job that writes a recorded trace to the tracer's pipe."""

    def run(name):
        line = f'cat "{TRACES}/{name}.trace" >"$GPURUN_TRACE"'
        return gpurun("run", "--profile", "--remote", "sh", "-c", line)

    return run


def by_name(rows):
    return {row["name"]: row for row in rows}


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_summary_is_nvprofs_table_on_stderr_and_again_later(gpurun, replay):
    result = replay("streams")
    assert result.out == ""
    assert result.program_err.splitlines()[:7] == [
        "            Type  Time(%)      Time     Calls       Avg       Min       Max  Name",
        " GPU activities:   51.79%  18.710ms        40  467.75us  305.93us  731.37us"
        "  [CUDA memcpy HtoD]",
        "                   42.86%  15.484ms        40  387.10us  304.77us  540.94us"
        "  [CUDA memcpy DtoH]",
        f"                    5.17%  1.8671ms        40  46.678us  46.593us  47.425us  {SCALE}",
        f"                    0.12%  42.115us        40  1.0520us  1.0240us  1.2480us  {REVERSE}",
        "                    0.06%  23.074us         4  5.7680us  5.4730us  6.0480us"
        "  [CUDA memset]",
        "      API calls:   74.92%  461.35ms         4  115.34ms  109.63ms  132.34ms"
        "  cudaStreamCreate",
    ]
    gpurun.stop_gateway()
    assert gpurun("profile", "last").out == result.program_err
    assert "gpurun profile 1" in gpurun("status", "last").out


@pytest.mark.parametrize(
    "trace, calls, kernel_ns",
    [
        ("streams", {SCALE: 40, REVERSE: 40, "cudaLaunchKernel": 80}, 1866949 + 42528),
        ("graphs", {SCALE: 150, "cudaGraphLaunch": 50, "cudaLaunchKernel": 3}, 23682128),
        ("cupti11", {SCALE: 150, "cudaGraphLaunch": 50, "[CUDA memset]": 1}, 23682415),
        ("fft", {"cuLaunchKernel": 40, "cuMemcpyHtoD": 3, "whole run": 1}, 5513380),
    ],
)
def test_the_figures_are_those_that_nsys_gave(gpurun, replay, trace, calls, kernel_ns):
    replay(trace)
    profile = gpurun.json("profile", "last")
    rows = by_name(profile["gpu"] + profile["api"] + profile["ranges"])
    assert {name: rows[name]["calls"] for name in calls} == calls
    total = sum(row["total_ns"] for row in profile["gpu"] if row["kind"] == "kernel")
    assert total == pytest.approx(kernel_ns, rel=0.02)
    assert (profile["state"], profile["notes"]) == ("complete", [])


def test_csv_and_json_give_the_same_figures(gpurun, replay):
    replay("fft")
    profile = gpurun.json("profile", "last")
    rows = profile["gpu"] + profile["api"] + profile["ranges"]
    lines = read_csv(gpurun("profile", "last", "--csv").out)
    keys = ["kind", "name", "calls", "total_ns", "avg_ns", "min_ns", "max_ns", "bytes"]
    assert [[line[key] for key in keys] for line in lines] == [
        [str(row[key]) for key in keys] for row in rows
    ]
    assert by_name(lines)['transform, "forward"']["calls"] == "20"


def test_the_gpu_trace_has_each_launch_and_copy(gpurun, replay):
    replay("streams")
    events = gpurun.json("profile", "last", "--gpu-trace")["events"]
    starts = [event["start_ns"] for event in events]
    assert len(events) == 164 and starts == sorted(starts)
    shape = {"grid": [16, 1, 1], "block": [256, 1, 1], "static_shared": 1024, "dynamic_shared": 512}
    assert shape.items() < by_name(events)[REVERSE].items()
    copy = by_name(events)["[CUDA memcpy HtoD]"]
    assert (copy["bytes"], copy["source"], copy["target"]) == (2**24, "pinned", "device")
    assert copy["bytes_per_second"] == round(2**24 * 1e9 / copy["duration_ns"])

    lines = read_csv(gpurun("profile", "last", "--gpu-trace", "--csv").out)
    assert [(line["name"], int(line["stream"])) for line in lines] == [
        (event["name"], event["stream"]) for event in events
    ]
    text = gpurun("profile", "last", "--gpu-trace").out
    assert len(re.findall(r"\(16 1 1\) +\(256 1 1\) +16 +1.0000KB +512B ", text)) == 40
    assert re.search(r"616.97us .* 16.000MB +25.325GB/s +pinned +device ", text)


def test_the_trace_file_has_a_track_for_each_stream_and_thread(gpurun, replay):
    replay("streams")
    assert "perfetto" in gpurun("profile", "last", "--trace", "trace.json").err
    events = json.loads(gpurun.read("trace.json"))["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    slices = [event for event in events if event["ph"] == "X"]
    assert len(slices) == gpurun.json("profile", "last")["events"]
    assert len({tracks[e["tid"]] for e in slices if e["name"] == SCALE}) == 4
    assert len({tracks[e["tid"]] for e in slices if e["name"] == "cudaLaunchKernel"}) == 4
    # Perfetto drops a slice that overlaps another of its track.
    for first, second in zip(slices, slices[1:]):
        assert first["tid"] != second["tid"] or first["ts"] + first["dur"] < second["ts"] + 1e-4


def test_a_diff_shows_what_an_edit_did_to_each_kernel(gpurun, replay):
    for trace in ("streams", "streams-faster", "crash"):
        replay(trace)
    changes = by_name(gpurun.json("profile", 2, "--diff", 1)["gpu"])
    assert changes[SCALE]["change_ppm"] == pytest.approx(-500_000, abs=20_000)
    assert abs(changes[REVERSE]["change_ppm"]) < 20_000
    assert re.search(
        r" -48.70% +1.8671ms +957.75us +40 .* scale", gpurun("profile", 2, "--diff", 1).out
    )

    other = gpurun("profile", 3, "--diff", 1)
    assert re.search(r" new +- +17.377us +0 -> 20 .* tick\(\)", other.out)
    assert re.search(r" gone +1.8671ms +- +40 -> 0 .* scale", other.out)
    assert "job 3: the profile is partial" in other.err
    line = by_name(read_csv(gpurun("profile", 3, "--diff", 1, "--csv").out))["tick()"]
    assert (line["before_calls"], line["after_calls"]) == ("", "20")


def test_the_api_gives_every_report_as_described(gpurun, replay):
    replay("children")
    replay("fft")
    api = Api(gpurun)
    assert api("get", "/v1/jobs/1/profile")["processes"] == 2
    assert api("get", "/v1/jobs/2/profile?format=text").decode() == gpurun("profile", 2).out
    assert api("get", "/v1/jobs/2/profile/diff?other=1")["before"] == "1"
    assert len(api("get", "/v1/jobs/2/profile/gpu-trace")["events"]) == 44
    assert api("get", "/v1/jobs/1/profile/trace")["traceEvents"]
    assert api("get", "/v1/jobs/2/samples") == {"gpus": []}
    assert api("get", "/v1/jobs/2")["has_profile"]

    timeline = api("get", "/v1/jobs/2/profile/timeline")
    outer, inner = [lane for lane in timeline["lanes"] if lane["kind"] == "range"]
    assert [timeline["names"][name]["name"] for name in outer["name"]] == ["whole run"]
    assert (inner["depth"], len(inner["start_ns"])) == (1, 20)
    assert outer["start_ns"][0] + outer["duration_ns"][0] <= timeline["span_ns"]
    assert api.succeeded >= operations("profile")

    api("get", "/v1/jobs/2/profile?format=xml", status=400)
    api("get", "/v1/jobs/2/profile/diff", status=400)
    api("get", "/v1/jobs/2/profile/diff?other=9", status=404)


def test_wrong_requests_are_refused_with_the_next_step(gpurun, site, tracer):
    gpurun("submit", "./probe")
    assert "'gpurun rerun 1 --profile'" in gpurun.refusal("profile", "last")
    assert "not both" in gpurun.refusal("profile", 1, "--csv", "--json")
    assert "leave out --gpu-trace" in gpurun.refusal("profile", 1, "--gpu-trace", "--diff", 1)
    assert "nsys" in gpurun.refusal("submit", "./probe", "--profile=vtune")
    assert "racecheck" in gpurun.refusal("submit", "./probe", "--sanitize=address")
    assert "one tool" in gpurun.refusal("submit", "./probe", "--profile", "--sanitize")
    assert "--profile=nvprof" in gpurun.refusal("submit", "./probe", "--tool-arg=--csv")
    gpurun("rerun", 1, "--profile")
    assert gpurun.job()["has_profile"]

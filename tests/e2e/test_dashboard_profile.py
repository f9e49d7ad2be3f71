"""The dashboard's views of a job's GPUs, on traces that were recorded on an H100."""

import json
import re
from pathlib import Path

from selenium.webdriver.common.keys import Keys

from support.waiting import eventually

pytest_plugins = ["support.browser"]

TRACES = Path(__file__).parents[1] / "traces"
GPU_ROWS = "[aria-label='GPU activities'] tbody tr"
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}

# How many pixels of a canvas are in a colour, and not a grey.
COLOURED_PIXELS = """
const canvas = document.querySelector(arguments[0]);
const { data } = canvas.getContext("2d").getImageData(0, 10, canvas.width, canvas.height);
return data.filter((red, at) => at % 4 === 0 && Math.abs(red - data[at + 1]) > 40).length"""

NVIDIA_SMI = """#!/bin/sh
case "$*" in *--loop-ms*) ;; *) exit 9 ;; esac
"""


def replay(gpurun, trace):
    script = gpurun.script('cat "$1" >"$GPURUN_TRACE"')
    gpurun("submit", "--profile", script, TRACES / f"{trace}.trace")
    return gpurun.json("profile", "last")


def test_the_profile_is_sorted_compared_and_downloaded(gpurun, site, page, tracer):
    replay(gpurun, "streams")
    rows = replay(gpurun, "streams-faster")["gpu"]
    page.log_in(gpurun).visit("jobs/2").click("Profile")
    names = f"{GPU_ROWS} summary"
    page.expect_all(names, [row["name"] for row in rows])
    assert f"{rows[0]['share_ppm'] / 1e4:.1f}%" in page.texts(GPU_ROWS)[0]
    page.click("Max").expect_all(
        names, [r["name"] for r in sorted(rows, key=lambda r: -r["max_ns"])]
    )
    page.click("Name").expect_all(names, sorted(row["name"] for row in rows))

    page.click("Summary as CSV").click("Trace for Perfetto")
    assert rows[0]["name"] in page.downloaded("job-2-profile.csv").decode()
    assert json.loads(page.downloaded("job-2-trace.json"))["traceEvents"]

    change = min(gpurun.json("profile", "2", "--diff", "1")["gpu"], key=lambda c: c["change_ppm"])
    assert change["change_ppm"] < -400_000
    shown = f"{re.escape(change['name'])} [^%]* −{-change['change_ppm'] / 1e4:.1f}%"
    page.click("Compare").expect(shown, GPU_ROWS)
    page.type(".job-choice", "9" + Keys.ENTER).expect("(?i)there is no job 9")


def test_the_timeline_zooms_pans_and_names_a_bar(gpurun, site, page, tracer):
    profile = replay(gpurun, "crash")
    page.log_in(gpurun).visit("jobs/1/timeline").expect(re.escape(profile["notes"][0][1:]))

    def view():
        """Its width and its start, once a frame has been drawn."""
        page.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        times = re.findall(r"([\d.]+) (\w?s)\b", page.texts("output")[0])
        return [float(amount) * UNITS[unit] for amount, unit in times]

    page.expect(f"{profile['timeline_events']} events", "output")
    work = view()[0]
    page.press("0")
    whole, start = view()
    assert start == 0 and work < whole and page.script(COLOURED_PIXELS, "canvas") > 0
    page.press("+")
    half, middle = view()
    assert abs(half / whole - 0.5) < 0.01 and middle > 0
    page.type("canvas", Keys.ARROW_LEFT)
    assert view()[0] == half and view()[1] < middle

    page.click("GPU work")
    assert view()[0] == work
    box = page.script("return document.querySelector('canvas').getBoundingClientRect().toJSON()")
    # That view has a margin of a fiftieth before the first stream's first bar.
    first_bar = {"x": box["x"] + 151 + (box["width"] - 150) / 52, "y": box["y"] + 48}
    page.devtools("Input.dispatchMouseEvent", type="mouseMoved", **first_bar)
    names = "|".join(re.escape(row["name"]) for row in profile["gpu"])
    page.expect(f"s at .*({names})$", ".timeline footer")
    page.devtools("Input.dispatchMouseEvent", type="mouseWheel", deltaX=0, deltaY=-400, **first_bar)
    eventually(lambda: view()[0] < work / 2, "the wheel to zoom in")


def test_the_legend_keeps_brackets_in_a_kernels_template_arguments(gpurun, site, page, tracer):
    with_enum = (TRACES / "streams.trace").read_bytes().replace(b"IfLi256E", b"IfL1E25E")
    gpurun("submit", "--profile", gpurun.script('cat "$1" >"$GPURUN_TRACE"'), site.file(with_enum))
    page.log_in(gpurun).visit("jobs/1/timeline").expect("scale", ".legend")
    assert {"scale", "reverse<float, (E)25>"} <= set(page.texts(".legend li"))


def start_sampled_job(gpurun, devices, printing):
    gpurun.write(gpurun.root / "bin/nvidia-smi", NVIDIA_SMI + printing, 0o755)
    path = f"PATH={gpurun.root}/bin:{gpurun.env['PATH']}"
    visible = f"CUDA_VISIBLE_DEVICES={devices}"
    return gpurun.detach("./probe", "hang", "--env", path, "--env", visible)


def test_gpus_that_are_sampled_at_different_moments_each_show_a_value(gpurun, site, page):
    in_turn = "while sleep 0.5; do echo '2, 20, 1, 1'; sleep 0.5; echo '5, 50, 1, 1'; done"
    job = start_sampled_job(gpurun, "2,5", in_turn)
    legend, both = "[aria-label='GPU use'] .u-legend", "GPU 2 ?20% ?GPU 5 ?50%"
    page.log_in(gpurun).visit(f"jobs/{job}/gpu").expect(both, legend)

    box = page.script("return document.querySelector('.u-over').getBoundingClientRect().toJSON()")
    right_end = {"x": box["right"] - 2, "y": box["y"] + 20}
    page.devtools("Input.dispatchMouseEvent", type="mouseMoved", **right_end)
    cursor = "return document.querySelector('.u-cursor-x').className"
    eventually(lambda: "u-off" not in page.script(cursor), "the plot to follow the pointer")
    page.expect(both, legend)


def test_gpu_use_is_plotted_while_the_job_runs(gpurun, site, page):
    rising = "echo '0, 20, 512, 100.2'; while sleep 1; do echo '0, 97, 3072, 317.4'; done"
    job = start_sampled_job(gpurun, "0", rising)
    page.log_in(gpurun).visit(f"jobs/{job}/gpu")
    page.expect_all(".plots h2", ["GPU use peak 97%", "Memory peak 3.0 GiB", "Power peak 317 W"])
    eventually(lambda: page.script(COLOURED_PIXELS, ".plots canvas") > 100, "the line")

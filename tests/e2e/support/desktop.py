"""What `gpurun dashboard` finds of a desktop."""

from support.waiting import eventually


def start_dashboard(gpurun, variable="BROWSER"):
    """Returns the command, and the address that it gave the browser."""
    opened = gpurun.root / "opened"
    script = f'#!/bin/sh\necho "$@" >{opened}.part && mv {opened}.part {opened}\n'
    gpurun.write(gpurun.root / "bin/wslview", script, 0o755)
    desktop = {"PATH": f"{gpurun.root}/bin:{gpurun.env['PATH']}", variable: "wslview"}
    command = gpurun.start("dashboard", env=gpurun.env | desktop)
    eventually(opened.exists, "the browser to be started")
    return command, opened.read_text().strip()

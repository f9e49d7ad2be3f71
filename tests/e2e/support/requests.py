"""What a job would ask its scheduler for."""

import re

# What gpurun says at every site.
COMMON = (
    r" --nodes=1 --ntasks=1 --time=\d+| (--job-name=|--parsable ).*",
    r" -w e -l h_rt=\d+| -(notify|terse) .*",
)


def asked_for(gpurun, *arguments):
    command = " ".join(gpurun.json("submit", "--dry-run", *arguments)["command"])
    return re.sub("|".join(COMMON), "", command)

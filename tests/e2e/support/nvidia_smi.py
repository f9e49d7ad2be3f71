"""Usage: nvidia_smi.py USED_MIB,USED_MIB... --query-gpu=FIELDS --format=csv,noheader,nounits

Stands in for nvidia-smi on a node that has one GPU for each figure.
"""

import os
import sys

options = dict(argument.split("=", 1) for argument in sys.argv[2:])
if set(options["--format"].split(",")) != {"csv", "noheader", "nounits"}:
    sys.exit(__doc__)

for index, used in enumerate(map(int, sys.argv[1].split(","))):
    gpu = {
        "index": index,
        # Jobs reserve GPUs by UUID, and parallel tests must not compete.
        "uuid": f"GPU-{os.getuid():08x}-41b7-9e03-c2aa-{index:012}",
        "name": "Tesla V100-SXM2-16GB",
        "compute_cap": "7.0",
        "driver_version": "525.105.17",
        "memory.total": 16384,
        "memory.used": used,
        "utilization.gpu": 95 if used else 0,
    }
    print(", ".join(str(gpu[field]) for field in options["--query-gpu"].split(",")))

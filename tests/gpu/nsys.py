"""What Nsight Systems measures of a program, to set beside gpurun's figures."""

import sqlite3
from pathlib import Path

NSYS = str(max(Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-x64/nsys")))
# Its quickest settings: nothing but CUDA is traced.
PROFILE = [NSYS, "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none", "--stats=true"]
PROFILE += ["--cuda-graph-trace=node", "--force-overwrite=true"]


class Report:
    """From the database that --stats leaves."""

    def __init__(self, path):
        query = sqlite3.connect(path).execute
        tables = {name for (name,) in query("SELECT name FROM sqlite_master")}
        self.kernels = sorted(
            query(
                "SELECT COUNT(*), SUM(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL"
                " GROUP BY demangledName"
            )
        )
        self.api_calls = {}
        for name, calls in query(
            "SELECT value, COUNT(*) FROM CUPTI_ACTIVITY_KIND_RUNTIME"
            " JOIN StringIds ON id = nameId GROUP BY value"
        ):
            plain = name.split("_")[0]
            self.api_calls[plain] = self.api_calls.get(plain, 0) + calls
        self.copies, self.memsets = (
            query(f"SELECT COUNT(*) FROM {table}").fetchone()[0] if table in tables else 0
            for table in ("CUPTI_ACTIVITY_KIND_MEMCPY", "CUPTI_ACTIVITY_KIND_MEMSET")
        )

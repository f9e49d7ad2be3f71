"""The campaign uses the scenarios' fixtures; run.sh puts their folder on the path."""

from e2e.conftest import gpurun, new_account, prefix, probes, pytest_runtest_makereport

__all__ = ["gpurun", "new_account", "prefix", "probes", "pytest_runtest_makereport"]

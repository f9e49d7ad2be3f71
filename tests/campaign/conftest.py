"""The campaign uses the scenarios' fixtures."""

from e2e.conftest import gpurun, new_account, prefix, probes, pytest_runtest_makereport

__all__ = ["gpurun", "new_account", "prefix", "probes", "pytest_runtest_makereport"]

import pytest

pytest.register_assert_rewrite(*(f"support.{name}" for name in ("api", "client", "sites")))

from tests.support.plugins import offer  # noqa: F401

from tests.spaces.conftest import team  # noqa: F401

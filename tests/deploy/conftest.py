from databases.conftest import postgresql, server  # noqa: F401

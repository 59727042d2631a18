from support.user import notegate, user  # noqa: F401

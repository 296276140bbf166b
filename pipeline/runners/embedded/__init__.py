"""The default runner: worker processes that each decode and search, with no server."""

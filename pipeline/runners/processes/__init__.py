"""Worker processes: starting them, talking to them, and replacing those that crash or hang."""

"""How much may wait for a sink that is away or cannot write."""

# A report with a snapshot is about 10 kB, and an appearance makes about five.
MAX_BACKLOG = 10_000

PAUSED = f"Detection is paused: {MAX_BACKLOG:,} reports are waiting for the sink"

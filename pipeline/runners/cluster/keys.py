"""Every key that facesieve keeps in Redis.

A job is one source's name in the cluster: `camera:NAME`, or `segment:SCAN:NUMBER` for one try at
one segment.
"""

# Every key but `reports` goes this long after its last use, so dead work leaves nothing behind.
KEY_LIFE_MS = 60_000

CAMERA = "camera:"
SEGMENT = "segment:"


class Keys:
    def __init__(self, cluster: str) -> None:
        self._prefix = f"facesieve:{cluster}:"
        self.members = f"{self._prefix}members"  # sorted set: each process, by when it lapses
        self.leases = f"{self._prefix}leases"  # hash: "KIND JOB" to "MEMBER TOKEN NOTE"
        self.news = f"{self._prefix}news"  # stream: its last id changes with those two
        self.reports = f"{self._prefix}reports"  # stream: cameras' reports, until they are stored
        self.malformed = f"{self._prefix}malformed"  # counter: skipped, and not yet told the sink

    def looks(self, job: str) -> str:
        """Stream: a source's looks, until they are searched."""
        return f"{self._prefix}looks:{job}"

    def wants_whole(self, job: str) -> str:
        """Flag: the detector asks for a whole picture."""
        return f"{self._prefix}whole:{job}"

    def room(self, job: str) -> str:
        """List: wakes a segment's decoder that waits for room in `looks`."""
        return f"{self._prefix}room:{job}"

    def results(self, scan: str) -> str:
        """Stream: one scan's progress and results."""
        return f"{self._prefix}results:{scan}"


def segment_job(scan: str, number: int) -> str:
    return f"{SEGMENT}{scan}:{number:012}"  # padded, so that older offers sort first


def scan_of(job: str) -> str:
    return job.split(":")[1]

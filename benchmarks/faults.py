"""Four cameras and a file job on one cluster, while its parts are killed, frozen and starved.

    python -m benchmarks.faults [--minutes 10] [--seed 1]

The store is on a small tmpfs, so this needs the right to mount: run it as root, or under
`unshare --map-root-user --mount`.
"""

import argparse
import itertools
import random
import signal
import subprocess
import time
from contextlib import suppress

import redis

from benchmarks.rig import Verdict, add_cameras, busy_clip, temporary_site
from pipeline.runners.cluster.keys import Keys
from tests.support.running import passers, send, wait_until_searched
from tests.support.servers import Redis, wait_for
from tests.support.video import write_video

RECOVERY_S = 10
FAULT_S = (1, 3, 7, 18)  # either side of a lease's 5 s, and past the 15 s at which a worker is hung
ROLES = ("decoder", "detector", "sink")
FAULTS = [
    *(("kill", role) for role in ROLES),
    *(("freeze", role) for role in ROLES),
    *(("restart_redis", data) for data in ("with its data", "with old data", "with no data")),
    ("fill_disk", ""),
]


class Cluster:
    """The cluster under test. Each fault is a method that returns when the fault has ended."""

    def __init__(self, site, seed, *, cameras=4, workers=2, file_s=420):
        self.site, self.random = site, random.Random(seed)
        self.cameras = add_cameras(site, busy_clip(site, fps=10), cameras)
        site.configure(self.cameras, "keep.min_free_mb = 16")
        self.server = site.enter_context(Redis(site.folder))
        self.redis = site.enter_context(redis.Redis.from_url(self.server.url))
        self.through_redis = ("--redis", self.server.url)
        self.sink = site.serve("worker", "sink", *self.through_redis)
        options = (*self.through_redis, "--config", site.config, "--workers", workers)
        self.hosts = {role: site.run("worker", role, *options) for role in ROLES[:2]}
        self.file = site.folder / "file.mp4"
        write_video(self.file, passers(duration_s=file_s), duration_s=file_s, fps=5)
        self.clean_scan, self.scans = self._scan("clean"), []
        self.clean_scan.process.wait()
        wait_until_searched(self.sink, self.cameras)

    def kill(self, role, _seconds):
        send(self._victims(role), signal.SIGKILL)
        if role == "sink":
            self.sink.process.wait()
            self.sink.start()

    def freeze(self, role, seconds):
        send(victims := self._victims(role), signal.SIGSTOP)
        time.sleep(seconds)
        send(victims, signal.SIGCONT)

    def restart_redis(self, data, seconds):
        dump = self.site.folder / "dump.rdb"
        if data == "with its data":
            self.redis.config_set("save", "3600 1")  # so that it saves as it stops
            self.server.stop()
        else:
            self.redis.save()
            time.sleep(1)
            self.server.kill()
        if data == "with no data":
            dump.unlink()
        time.sleep(seconds)
        self.server.start()

    def fill_disk(self, _, seconds):
        filler = self.site.out / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))
        time.sleep(seconds + 5)
        filler.unlink()

    def keep_a_file_in_work(self):
        """Returns when a segment is being searched, so that the next fault falls on it."""
        while not any(name.startswith(b"detector segment:") for name in self._leases()):
            if not self.scans or self.scans[-1].process.poll() is not None:
                self.scans.append(self._scan(len(self.scans), *self.through_redis))
            time.sleep(0.05)

    def finish(self):
        """Stop everything in good order, and return the exit statuses."""
        statuses = [scan.process.wait(300) for scan in (self.clean_scan, *self.scans)]
        statuses += [host.stop() for host in self.hosts.values()]
        wait_for(lambda: not self.redis.xlen(Keys("default").reports))
        with suppress(TimeoutError):  # the last fault may have left one for the sink to end
            wait_for(lambda: all(record.ended for record in self.site.stored()), 30, 0.5)
        return [*statuses, self.sink.stop()]

    def _leases(self):
        return self.redis.hkeys(Keys("default").leases)

    def _scan(self, name, *options):
        out = self.site.folder / f"scan-{name}"
        return self.site.run("scan", self.file, "--out", out, "--workers", 1, *options)

    def _victims(self, role):
        """One of the cluster's workers or all of them, and the scan's own."""
        if role == "sink":
            return [self.sink.process]
        workers = self.hosts[role].workers()
        chosen = self.random.sample(
            workers, self.random.choice([min(1, len(workers)), len(workers)])
        )
        return chosen + [worker for scan in self.scans[-1:] for worker in scan.workers(role)]


def suffer(cluster, fault, target, seconds):
    """The seconds from the fault's end until every camera is being searched again."""
    if target != "sink" and fault != "fill_disk":
        cluster.keep_a_file_in_work()
    getattr(cluster, fault)(target, seconds)
    return wait_until_searched(cluster.sink, cluster.cameras)


def judge(cluster, verdict):
    statuses = cluster.finish()
    verdict.check(not any(statuses), f"{len(statuses)} commands exited with {set(statuses)}")
    starts, unpaired = (
        cluster.sink.events(type="start"),
        cluster.site.unpaired(cluster.sink.events()),
    )
    verdict.check(
        starts and not unpaired,
        f"{len(starts)} starts; {len(unpaired)} lack one stored appearance and one end {unpaired}",
    )
    clean = cluster.clean_scan.events()
    differing = sum(scan.events() != clean for scan in cluster.scans)
    verdict.check(
        clean and cluster.scans and not differing,
        f"{len(cluster.scans)} scans under faults; {differing} differ from a clean one's "
        f"{len(clean)} events",
    )
    commands = (cluster.sink, *cluster.hosts.values(), *cluster.scans)
    crashes = [command.log for command in commands if "Traceback" in command.log]
    verdict.check(not crashes, f"{len(crashes)} logs hold a traceback {''.join(crashes)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    arguments, verdict = parser.parse_args(), Verdict()
    with temporary_site() as site:
        site.out.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", site.out], check=True)
        site.callback(subprocess.run, ["umount", site.out])
        cluster = Cluster(site, arguments.seed)
        end = time.monotonic() + 60 * arguments.minutes
        rounds = (cluster.random.sample(FAULTS, len(FAULTS)) for _ in itertools.count())
        for fault, target in itertools.chain.from_iterable(rounds):
            if time.monotonic() > end:
                break
            seconds = 0 if fault == "kill" else cluster.random.choice(FAULT_S)
            back_s = suffer(cluster, fault, target, seconds)
            what = f"{fault.replace('_', ' ')} {target}" + f" ({seconds} s)" * bool(seconds)
            verdict.check(back_s <= RECOVERY_S, f"{what:38} searched again in {back_s:4.1f} s")
            time.sleep(cluster.random.uniform(1, 5))
        judge(cluster, verdict)
    verdict.exit()


if __name__ == "__main__":
    main()

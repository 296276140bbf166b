"""Two machines' workers, each in a network namespace, with one machine cut off for a time.

    unshare --map-root-user --net --mount python -m benchmarks.faults_partition [--seconds 20]

Redis, the cameras and the sink are in a third namespace: the one that `unshare` makes.
"""

import argparse
import socket
import subprocess
import sys
import time

import redis

from benchmarks.faults import RECOVERY_S
from benchmarks.rig import Verdict, busy_clip, temporary_site
from pipeline.runners.cluster.leases import Member
from tests.support.rtsp import RtspServer
from tests.support.running import wait_until_searched
from tests.support.servers import Redis, require, wait_for

HUB = "192.0.2.1"
MACHINES = {"east": "192.0.2.2", "west": "192.0.2.3"}
ROLES = ("decoder", "detector")


def ip(command):
    subprocess.run([require("ip"), *command.split()], check=True)


def build_network():
    if "lo" not in (names := [name for _, name in socket.if_nameindex()]) or _has_routes():
        sys.exit(f"this network namespace is in use ({', '.join(names)}):\n{__doc__}")
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run"], check=True)  # for `ip netns`
    ip("link set dev lo up")
    ip("link add name hub up type bridge")
    ip(f"address add {HUB}/24 dev hub")
    for machine, address in MACHINES.items():
        ip(f"netns add {machine}")
        ip(f"link add name {machine} up master hub type veth peer name eth0 netns {machine}")
        ip(f"-n {machine} address add {address}/24 dev eth0")
        ip(f"-n {machine} link set dev eth0 up")


def _has_routes():
    return subprocess.run(
        [require("ip"), "route", "show", "table", "all"], capture_output=True
    ).stdout


def start_servers(site):
    """The URLs of Redis and of four cameras, as the machines reach them."""
    queue = site.enter_context(Redis(site.folder, "--bind", "0.0.0.0", "--protected-mode", "no"))
    server = RtspServer(site.folder)
    settings = site.folder / f"mediamtx-{server.port}.yml"
    settings.write_text(settings.read_text().replace("127.0.0.1", "0.0.0.0"))
    site.enter_context(server)
    site.enter_context(server.publish(busy_clip(site, fps=10), "camera"))
    cameras = {f"camera{n}": server.url("camera").replace("127.0.0.1", HUB) for n in range(4)}
    return queue.url.replace("127.0.0.1", HUB), cameras


def spread(observer):
    """How many cameras each decoder, and then each detector, has."""
    observer.beat()
    holders = [list(observer.board.holders(role).values()) for role in ROLES]
    return [[each.count(holder) for holder in set(each)] for each in holders]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="how long the cut lasts")
    arguments, verdict = parser.parse_args(), Verdict()
    build_network()
    with temporary_site() as site:
        url, cameras = start_servers(site)
        site.configure(cameras)
        observer = Member(site.enter_context(redis.Redis.from_url(url)), "default", "observer")
        sink = site.serve("worker", "sink", "--redis", url)
        options = ("--redis", url, "--config", site.config, "--workers", 1)
        workers = [
            site.run("worker", role, *options, prefix=[require("ip"), "netns", "exec", machine])
            for machine in MACHINES
            for role in ROLES
        ]
        wait_for(lambda: spread(observer) == [[2, 2], [2, 2]])
        wait_until_searched(sink, cameras)

        ip("link set dev west nomaster")  # packets vanish, and neither end is told
        healed = time.monotonic() + arguments.seconds
        back_s = wait_until_searched(sink, cameras)
        verdict.check(back_s <= RECOVERY_S, f"west cut off: east searches all in {back_s:.1f} s")
        time.sleep(max(0, healed - time.monotonic()))
        verdict.check((held := spread(observer)) == [[4], [4]], f"cameras held meanwhile: {held}")

        ip("link set dev west master hub")
        back_s = wait_until_searched(sink, cameras)
        verdict.check(back_s <= RECOVERY_S, f"west back: all searched in {back_s:.1f} s")
        wait_for(lambda: spread(observer) == [[2, 2], [2, 2]])
        print(f"      cameras shared evenly again after {time.monotonic() - healed:.1f} s")
        wait_until_searched(sink, cameras)

        statuses = [worker.stop() for worker in workers]
        wait_for(lambda: all(record.ended for record in site.stored()), every_s=0.5)
        verdict.check(not any([*statuses, sink.stop()]), "every command exited with 0")
        starts, unpaired = sink.events(type="start"), site.unpaired(sink.events())
        verdict.check(starts and not unpaired, f"{len(starts)} starts, {len(unpaired)} unpaired")
    verdict.exit()


if __name__ == "__main__":
    main()

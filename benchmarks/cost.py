"""The cost beside the peers, and how many real RTSP cameras this machine keeps up with.

python -m benchmarks.cost --data DIR --yunet FILE
"""

from functools import partial

from benchmarks import cameras, rig
from benchmarks.outside import parser, print_table, referee

OURS = {"`facesieve --redis`": "--redis", "`facesieve --deep-sleep`": "--options=--deep-sleep"}


def beside_peers(args) -> list[dict]:
    """Each row's ratios are to the decoding that was timed in turn with it."""
    runs = [({"gated": "gated YuNet", "facesieve": "`facesieve`"}, referee(args, "speed"))]
    for name, option in OURS.items():
        rows = referee(args, "speed", "--who", "decode,facesieve", option)
        runs.append(({"facesieve": name}, rows))
    return [
        {"": name}
        | {
            f"`{row['input']}`": f"{row['vs_decode']:.2f} (recall {row['recall']:.2f})"
            for row in rows
            if row["who"] == who
        }
        for names, rows in runs
        for who, name in names.items()
    ]


def capacity(scene: str, size: str, seconds: float) -> dict:
    with rig.temporary_site() as site:
        clip = cameras.write_clip(site, scene, rig.SIZES[size])
        trial = partial(cameras.trial, site.folder, clip, through_redis=False, seconds=seconds)
        most = cameras.find_capacity(trial)
    return {
        "scene": f"{scene}, {size}",
        "cameras": most.cameras,
        "cores used": f"{most.cores:.2f}",
        "memory": f"{most.pss_mb:.0f} MB",
    }


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--size", choices=rig.SIZES, default="1080p", help="of the cameras")
    options.add_argument("--seconds", type=float, default=20, help="measured, for each count")
    args = options.parse_args()
    print_table(beside_peers(args))
    print_table([capacity(scene, args.size, args.seconds) for scene in ("busy", "quiet")])


if __name__ == "__main__":
    main()

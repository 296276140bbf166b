"""Long recordings for little work, and scans of them seen from outside."""

import json
import subprocess
import sys
from pathlib import Path

import av

from pipeline.sink import queries
from pipeline.sink.store import Store


def repeated(clip, target, duration_s):
    """Copies the packets of a clip with no B-frames end to end, and returns `target`."""
    with av.open(clip) as source, av.open(target, "w") as output:
        stream = source.streams.video[0]
        copy, frame_s = output.add_stream_from_template(stream), 1 / stream.average_rate
        packets = [(bytes(each), each.is_keyframe) for each in source.demux(stream) if each.size]
        for number in range(round(duration_s / frame_s)):
            data, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = copy, frame_s, is_keyframe
            packet.pts, packet.dts, packet.duration = number, number, 1
            output.mux(packet)
    return Path(target)


def command(*arguments):
    return [sys.executable, "-m", "pipeline", *map(str, arguments)]


def facesieve(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def stored(out):
    """Every appearance under `out`, with its picture."""
    with Store(Path(out), create=False) as store:
        records = queries.find(store, queries.Filter())
        return [(record, store.snapshots.read(record.id)) for record in records]

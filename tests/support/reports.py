"""Made-up reports, and ways to read what a sink made of them."""

import json
import time
from itertools import count

from pipeline.config import Camera, Config
from pipeline.messages import Appearance, DecoderCounts, Health, Report, Settings, Sighting, Source
from pipeline.sink.queries import Filter, find
from pipeline.sink.store import Store

AWKWARD = '<script>&"é/#+'
HEALTH = Health(workers={"decoder": 1, "detector": 1, "sink": 1})
NOW = "now"

_numbers = count()


def config_for(out, *cameras, **fields):
    """With a `redis`, which is never opened, the sink expects detectors to outlive it."""
    names = cameras or ["door"]
    return Config(out=out, cameras={n: Camera(name=n, url="unused://") for n in names}, **fields)


def sighting(at=NOW, offset=1.0, score=0.9):
    at = time.time() if at == NOW else at
    return Sighting(round(offset * 25), offset, at, (10.0, 20.0, 40.0, 52.0), score)


def appearance(id, revision=0, *, at=NOW, offset=1.0, lasts_s=0.0, score=0.9, **fields):
    first = sighting(at, offset, score)
    last = sighting(first.time and first.time + lasts_s, offset + lasts_s, score)
    usual = {"ended": False, "zones": (), "moved": True, "snapshot": f"jpeg of {id}".encode()}
    return Appearance(id=id, revision=revision, first=first, last=last, best=last, **usual | fields)


def visit(id, **fields):
    """An appearance that is over by the time it is first heard of."""
    return appearance(id, 1, ended=True, **fields)


def report(*appearances, camera="door", **fields):
    usual = {
        "source": Source(name=camera, settings=Settings()),
        "run": "run",
        "number": next(_numbers),
        "offset": 1.0,
        "time": time.time(),
        "present": {one.id: one.last for one in appearances if not one.ended},
        "decoder": DecoderCounts(frames=5, decoded=3, seconds=0.004),
    }
    return Report(appearances=appearances, **usual | fields)


def stored(out):
    with Store(out, create=False) as store:
        return list(find(store, Filter()))


def logged(out):
    with Store(out, create=False) as store:
        return [(entry.event.id, entry.event.type) for entry in store.logged("1", (), limit=10**6)]


def steps(events):
    return [(event["id"], event["type"]) for event in events]


def whole(*ids):
    return [(id, type) for id in ids for type in ("start", "end")]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def metric(sink, name, **labels):
    return sink.registry.get_sample_value(f"facesieve_{name}", labels)


def bytes_under(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())

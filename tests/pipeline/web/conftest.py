import time
from contextlib import ExitStack

import cv2
import httpx
import numpy as np
import pytest

from pipeline.messages import Appearance, DecoderCounts, Report, Settings, Sighting, Source
from pipeline.sink.live import Live
from pipeline.sink.store import Store
from pipeline.web import serving
from tests.support.browser import TIMEOUT_MS, chromium

JPEG = cv2.imencode(".jpg", np.full((90, 160, 3), 120, np.uint8))[1].tobytes()


class Served(ExitStack):
    """The real server on a real store. The test plays the sink's part."""

    jpeg = JPEG

    def __init__(self, out):
        super().__init__()
        self.out, self.live = out, Live()
        self.store = self.enter_context(Store(out))
        self._server = self.enter_context(ExitStack())

    def start(self, listen="127.0.0.1:0", token=None):
        url = self._server.enter_context(serving(listen, token, self.out, self.live))
        self.url = url.replace("0.0.0.0", "127.0.0.1")
        self.client = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)
        self._server.enter_context(self.client)
        return self

    def stop(self):
        self._server.close()

    def json(self, path, **params):
        return self.client.get(f"api/{path}", params=params).raise_for_status().json()

    def add(self, source, *, times=(), offsets=(), zones=(), snapshot=JPEG):
        """Store appearances of 3 s each, and return their ids. With `offsets`, time is unknown."""
        starts = [(0, at) for at in times] + [(offset, None) for offset in offsets]
        appearances = [
            Appearance(
                id=f"{source}-{at or offset}",
                revision=0,
                ended=True,
                first=(first := Sighting(0, offset, at, (1, 2, 30, 40), 0.9)),
                last=Sighting(0, offset + 3, at and at + 3, first.box, 0.9),
                best=first,
                zones=zones,
                moved=True,
                snapshot=snapshot,
            )
            for offset, at in starts
        ]
        self.store.add(source, appearances, file=bool(offsets))
        return [appearance.id for appearance in appearances]

    def report(self, camera, boxes=None, *, zones=None, ignore=(), preview=JPEG, **state):
        now = time.time()
        report = Report(
            source=Source(name=camera, settings=Settings(zones=zones or {}, ignore=ignore)),
            run="run",
            number=0,
            offset=0,
            time=now,
            present={id: Sighting(0, 0, now, box, 0.9) for id, box in (boxes or {}).items()},
            display_size=(1600, 900),
            preview=preview,
            decoder=DecoderCounts(frames=1),
            **state,
        )
        self.live.see(report)


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.sink.live.SILENT_S", 3600)  # however slow the machine is
    with Served(tmp_path / "out") as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab in Berlin. The test fails if a script crashes, or breaks the page's own policy."""
    faults = []
    with browser.new_context(locale="en-GB", timezone_id="Europe/Berlin") as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
        yield page
    assert faults == []

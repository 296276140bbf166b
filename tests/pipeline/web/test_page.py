"""The page in Chromium."""

import json
import re
import time
from datetime import datetime

import pytest
from playwright.sync_api import expect

from pipeline.config import load
from tests.support.running import PASSERS_PERIOD_S, Site, passers
from tests.support.video import write_video

ODD = '<script>&"é/#+'
SQUARE = ((0.1, 0.1), (0.4, 0.1), (0.4, 0.4), (0.1, 0.4))


def at(text):
    return datetime.fromisoformat(text).timestamp()


def expect_picture(image):
    expect(image).to_be_visible()
    expect(image).not_to_have_js_property("naturalWidth", 0)


def test_watch_shows_a_camera_with_an_odd_name(page, rtsp_server, tmp_path):
    clip = write_video(tmp_path / "a.mp4", passers(), duration_s=PASSERS_PERIOD_S)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with Site(tmp_path) as site, rtsp_server.publish(clip, "page"):
        whole = f"zones.{json.dumps(ODD)} = [[0, 0], [1, 0], [1, 1], [0, 1]]"
        site.configure({json.dumps(ODD): rtsp_server.url("page")}, whole)
        watch = site.serve("watch", "--workers", 1)
        watch.until(lambda: watch.get("/healthz"))
        page.goto(url := f"http://127.0.0.1:{watch.port}/")

        expect(page.locator(".camera h3")).to_have_text(ODD)
        expect(page.locator("#status")).to_have_text("1 camera live")
        expect_picture(page.locator(".camera img"))
        expect(page.locator(".camera .face").first).to_be_visible()
        expect(page.locator(".camera .areas")).to_have_text(ODD)
        page.get_by_label("Camera or file").select_option(ODD)
        page.get_by_label("Zone", exact=True).select_option(ODD)
        page.reload()
        expect(page.get_by_label("Camera or file")).to_have_value(ODD)
        expect(page.locator(".appearance .where").first).to_have_text(f"{ODD} · {ODD}")
        expect_picture(page.locator(".appearance img").first)
        page.locator(".appearance").first.click()
        expect(page.locator("#details h2")).to_have_text(ODD)
    assert page.locator("script").count() == 1
    assert all(address.startswith(url) for address in requested)


def test_a_camera_shows_its_boxes_and_its_health(page, served):
    served.report("door", {"a": (400, 450, 160, 180)})
    page.goto(served.start().url)
    expect(page.locator(".camera .state")).to_have_text("Live · 1 face")
    expect(page.locator(".face")).to_be_visible()
    measure = "selector => document.querySelector(selector).getBoundingClientRect().toJSON()"
    face, picture = page.evaluate(f"['.face', '.camera img'].map({measure})")
    assert (face["x"] - picture["x"]) / picture["width"] == pytest.approx(0.25, abs=0.01)
    assert (face["y"] - picture["y"]) / picture["height"] == pytest.approx(0.5, abs=0.01)
    assert face["height"] / picture["height"] == pytest.approx(0.2, abs=0.01)

    served.report("door", state="down", problem="rtsp://admin:hunter2@127.0.0.1/x hung up")
    expect(page.locator(".camera .problem")).to_contain_text("rtsp://127.0.0.1 hung up")
    expect(page.locator("#status")).to_have_text("0 of 1 camera live")
    served.stop()
    expect(page.locator("#status")).to_contain_text("No connection")
    expect(page.locator(".camera .state")).to_have_text("Unknown")


def test_new_appearances_arrive_but_wait_for_a_reader(page, served):
    page.goto(served.start().url)
    expect(page.locator("#empty")).to_have_text("No face has been seen yet.")
    served.add("door", times=[time.time() - 100 - second for second in range(70)], snapshot=None)
    expect(page.locator("#total")).to_have_text("70")
    page.locator(".appearance").nth(59).scroll_into_view_if_needed()
    expect(page.locator(".appearance")).to_have_count(70)
    served.add("yard", times=[time.time()])
    expect(page.locator("#newer")).to_be_visible()
    expect(page.locator(".where").first).to_have_text("door")
    page.locator("#newer").click()
    expect(page.locator(".where").first).to_have_text("yard")


def test_the_timeline_counts_local_days_and_narrows_the_list(page, served):
    # Berlin's clocks went forward on 30 March.
    times = ["01-10T12:00+01", "03-30T00:30+01", "03-30T23:30+02", "03-31T00:30+02"]
    served.add("door", times=[at(f"2025-{text}:00") for text in times])
    page.goto(served.start().url)
    page.get_by_title("2 appearances from 30 Mar 2025, 00:00:00 to 31 Mar 2025, 00:00:00").click()
    expect(page.locator(".appearance b")).to_have_text(["23:30:00", "00:30:00"])
    expect(page.get_by_label("From", exact=True)).to_have_value("2025-03-30T00:00")
    page.get_by_label("From", exact=True).fill("2025-03-30T12:00")
    expect(page.locator(".appearance b")).to_have_text(["23:30:00"])
    page.go_back()
    expect(page.locator(".appearance")).to_have_count(2)
    page.get_by_label("Time", exact=True).select_option("Last hour")
    expect(page.locator("#empty")).to_have_text("No appearance matches these filters.")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".appearance")).to_have_count(4)


def test_a_file_of_unknown_time_shows_offsets(page, served):
    served.add("tapes/a.mp4", offsets=[5, 3725])
    page.goto(served.start().url)
    expect(page.locator("#appearances h3")).to_have_text("tapes/a.mp4 (time unknown)")
    expect(page.locator(".appearance b")).to_have_text(["0:00:05", "1:02:05"])
    page.locator("#bars button:enabled").last.click()
    expect(page.locator(".appearance b")).to_have_text(["1:02:05"])


def test_drawn_areas_are_copied_as_toml_that_loads(page, served, tmp_path):
    served.report(ODD, zones={"kept": SQUARE, "dropped": SQUARE})
    page.context.grant_permissions(["clipboard-read"])
    page.goto(served.start().url)
    page.get_by_role("button", name="Zones").click()
    frame = page.locator("#editor .frame").bounding_box()

    def point(x, y):
        return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]

    page.get_by_role("button", name="Remove").last.click()
    for button, corners in [
        ("Add a zone", [(0.5, 0.5), (0.9, 0.5), (0.9, 0.9), (0.5, 0.5)]),
        ("Add an ignored area", [(0.6, 0.1), (0.9, 0.1), (0.9, 0.3), (0.6, 0.1)]),
    ]:
        page.get_by_role("button", name=button).click()
        for corner in corners:
            page.mouse.click(*point(*corner))
    page.mouse.move(*point(0.9, 0.9))
    page.mouse.down()
    page.mouse.move(*point(1.02, 0.8))
    page.mouse.up()
    page.get_by_label("The zone's name").last.fill("kept")
    expect(page.locator("#copy")).to_be_disabled()
    page.get_by_label("The zone's name").last.fill(zone := f"{ODD}\\.🚪")
    page.locator("#copy").click()

    copied = page.evaluate("navigator.clipboard.readText()")
    table = re.search(r"\[cameras\..*\]", copied)[0]
    config = tmp_path / "site.toml"
    config.write_text(f'{table}\nurl = "rtsp://127.0.0.1/door"\n{copied}', encoding="utf-8")
    settings = load(config).cameras[ODD].settings
    assert list(settings.zones) == ["kept", zone]
    assert settings.zones["kept"] == SQUARE
    assert sum(settings.zones[zone], ()) == pytest.approx((0.5, 0.5, 0.9, 0.5, 1, 0.8), abs=0.01)
    [ignored] = settings.ignore
    assert sum(ignored, ()) == pytest.approx((0.6, 0.1, 0.9, 0.1, 0.9, 0.3), abs=0.01)


def test_a_phone_signs_in_and_nothing_is_wider_than_its_screen(page, served):
    for name in ("door", "W" * 100, "yard"):
        served.report(name, zones={"z" * 100: SQUARE})
        served.add(name, times=[time.time()], zones=("z" * 100,))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(served.start("0.0.0.0:0", "sésame ouvre").url + "?last=3600")
    for token, shown in [("guess", "That is not the token."), ("sésame ouvre", "3 cameras live")]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(shown)).to_be_visible()
    expect(page.get_by_label("Time", exact=True)).to_have_value("3600")
    expect(page.locator(".appearance")).to_have_count(3)
    page.get_by_role("button", name="Zones").nth(1).click()
    for selector in ("html", "#editor"):
        assert page.locator(selector).evaluate("node => node.scrollWidth") <= 360


def test_another_site_cannot_load_a_snapshot(page, served, tmp_path):
    [id] = served.add("door", times=[1])
    snapshot = f"{served.start().url}api/snapshot?id={id}"
    loads = "src => Object.assign(new Image(), {src}).decode().then(() => true, () => false)"
    page.goto(served.url)
    assert page.evaluate(loads, snapshot)
    (tmp_path / "other.html").write_text("<p>Another site, with no policy of its own.")
    page.goto((tmp_path / "other.html").as_uri())
    assert not page.evaluate(loads, snapshot)

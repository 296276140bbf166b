import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.messages import Health
from pipeline.web.history import PAGE_SIZE, Question
from tests.support.running import Site
from tests.support.servers import free_port


def ids(served, **filters):
    return [one["id"] for one in served.json("appearances", **filters)["appearances"]]


def test_pages_give_each_appearance_once_newest_first(served):
    timed = served.add("door", times=range(1, PAGE_SIZE + 11), snapshot=None)
    timeless = served.add("a.mp4", offsets=[5])
    first = served.start().json("appearances")
    second = served.json("appearances", after=first["appearances"][-1]["id"])
    listed = [one["id"] for one in first["appearances"] + second["appearances"]]
    assert listed == timed[::-1] + timeless
    assert (first["more"], second["more"]) == (True, False)


def test_filters(served):
    now = time.time()
    old, new = served.add("door", times=[now - 7200, now - 60], zones=("porch",))
    [yard] = served.add("yard", times=[now - 30], zones=("porch steps",))
    served.start()
    assert ids(served, source="yard") == [yard]
    assert ids(served, zone="porch") == [new, old]
    assert ids(served, last=3600) == [yard, new]
    assert ids(served, since=now - 7199, until=now - 40) == [new, old]
    assert ids(served, source="yard", zone="porch") == []
    summary = served.json("summary", zone="porch")
    assert summary["sources"] == ["door", "yard"]
    assert (summary["zones"], summary["total"]) == (["porch", "porch steps"], 2)
    edges = [summary["span"][0], now - 3600, now - 600, summary["span"][1]]
    assert served.json("timeline", zone="porch", edge=edges)["counts"] == [1, 0, 1]


def test_a_file_of_unknown_time_is_measured_in_offsets(served):
    early, late = served.add("a.mp4", offsets=[10, 500])
    served.add("b.mp4", offsets=[20])
    served.start()
    assert served.json("summary")["span"] is None
    served.add("door", times=[1e9])
    summary = served.json("summary", source="a.mp4")
    assert (summary["clock"], summary["span"]) == ("offset", pytest.approx([10, 500], abs=0.01))
    assert ids(served, source="a.mp4") == [early, late]
    assert ids(served, source="a.mp4", since_offset=400, until_offset=600) == [late]


def test_a_wrong_filter_is_named(served):
    served.start()
    for wrong in ["since=soon", "until=nan", "last=1e999", "edge=x", "edge=1&" * 201]:
        answer = served.client.get(f"api/timeline?{wrong}")
        assert answer.status_code == 400
        assert wrong.split("=")[0] in answer.text


def test_no_query_string_crashes_the_server(served):
    served.add("door", times=[1e9])
    served.add("a.mp4", offsets=[5])
    served.start()
    names = st.sampled_from([*Question.__struct_fields__, "id", "camera"])
    values = st.text(max_size=8) | st.floats().map(str) | st.sampled_from(["door", "a.mp4", "null"])

    @settings(max_examples=40)
    @given(st.dictionaries(names, values, max_size=3))
    def ask(params):
        for path in ("appearances", "summary", "timeline", "snapshot", "preview"):
            assert served.client.get(f"api/{path}", params=params).status_code < 500

    ask()


def test_a_deleted_appearance_is_gone_from_every_answer(served):
    [id] = served.add("door", times=[1])
    revision = served.start().json("live")["revision"]
    assert served.client.get("api/snapshot", params={"id": id}).content == served.jpeg
    served.store.remove([id])
    assert served.json("live")["revision"] != revision
    assert served.client.get("api/snapshot", params={"id": id}).status_code == 404
    assert served.client.get("api/appearances", params={"after": id}).status_code == 410


def test_only_the_pages_own_files_are_served(served):
    served.start()
    for path in ["%2e%2e/app.py", "api/snapshot?id=../facesieve.db", "api/preview?camera=none"]:
        assert served.client.get(path).status_code == 404


def test_a_box_stays_with_the_picture_that_it_was_seen_in(served):
    served.report("door", {"a": (1, 1, 9, 9)})
    served.report("door", {"a": (50, 1, 9, 9), "b": (90, 1, 9, 9)}, preview=None)
    [camera] = served.start().json("live")["cameras"]
    assert [face["box"][0] for face in camera["faces"]] == [1, 90]
    served.report("door", {"a": (99, 1, 9, 9)}, preview=b"a newer picture")
    named = {"camera": "door", "version": camera["preview"]}
    assert served.client.get("api/preview", params=named).content == served.jpeg


def test_troubles_are_told(served):
    served.start()
    assert (served.json("live")["notices"], served.client.get("healthz").text) == ([], "ok\n")
    served.live.store_up, served.live.disk_low = False, True
    served.live.health = Health(workers={}, paused=True)
    assert len(served.json("live")["notices"]) == 3
    assert served.client.get("healthz").status_code == 503


def test_the_cameras_are_shown_though_the_store_has_gone(served):
    served.report("door")
    served.start().out.rename(served.out.with_name("moved"))
    assert len(served.json("live")["cameras"]) == 1
    answer = served.client.get("api/appearances")
    assert (answer.status_code, "holds no results" in answer.text) == (503, True)


def test_serve_shows_a_store_and_fails_in_one_line(served, tmp_path):
    [id] = served.add("door", times=[1])
    with Site(tmp_path) as site:
        port = free_port()
        listen = ("--listen", f"127.0.0.1:{port}")
        serve = site.run("serve", "--out", served.out, *listen, port=port)
        serve.until(lambda: id in serve.get("/api/appearances"))
        for out, status, cause in [
            (served.out, 2, "address already in use"),
            (tmp_path / "none", 1, "holds no results"),
        ]:
            second = site.run("serve", "--out", out, *listen)
            assert second.process.wait(60) == status
            [line] = second.log.splitlines()
            assert cause in line
        assert serve.stop() == 0

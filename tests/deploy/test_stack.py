"""The compose file's services as processes on loopback: all of them but Grafana."""

import json
import math
import re
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from tests.support.receivers import HttpReceiver
from tests.support.running import PASSERS_PERIOD_S, Site, passers
from tests.support.servers import Server, free_port, require, wait_for
from tests.support.video import write_video

CAMERA = '<script>&"é/#+'
TOKEN = "t0ken"
PORTS = {"redis": 6379, "sink": 9470, "prometheus": 9090, "alertmanager": 9093}
ENTRY_POINTS = {"prometheus": ["prometheus"], "alertmanager": ["prometheus-alertmanager"]}


class Stack(Site):
    """Does the container engine's part: gives each service its own files, and a free port."""

    def __init__(self, folder, project):
        super().__init__(folder)
        self.project, self.ports = project, {name: free_port() for name in PORTS}

    def up(self, name):
        service = self.project["services"][name]
        self._mount(name, service)
        command = [self.localised(name, word) for word in service["command"]]
        if "build" not in service:
            server = Server(ENTRY_POINTS.get(name, []) + command, self.ports[name])
            return self.enter_context(server)
        env = {key: self.localised(name, value) for key, value in service["environment"].items()}
        return self.run(*command, env=env, port=self.ports.get(name))

    def is_healthy(self, name):
        test = self.project["services"][name]["healthcheck"]["test"]
        kind, *command = (self.localised(name, word) for word in test)
        return subprocess.run(command, shell=kind == "CMD-SHELL").returncode == 0

    def localised(self, name, text):
        for host, port in PORTS.items():
            text = re.sub(rf"[\w.]+:{port}\b", f"127.0.0.1:{self.ports[host]}", text)
            text = re.sub(rf"(?<= ){port}\b", str(self.ports[host]), text)
        paths = r"(?<![\w/:.])/(?=etc/|data|prometheus|alertmanager)"
        return re.sub(paths, f"{self.folder}/{name}/", text).replace("0.0.0.0", "127.0.0.1")

    def _mount(self, name, service):
        files = {
            config["target"]: self.project["configs"][config["source"]]["content"]
            for config in service.get("configs", [])
        }
        for volume in service["volumes"]:
            source, target = Path(volume["source"]), Path(volume["target"])
            if volume["type"] == "volume":
                Path(f"{self.folder}/{name}{target}").mkdir(parents=True)
                continue
            for file in source.iterdir() if source.is_dir() else [source]:
                files[target / file.relative_to(source)] = file.read_text()
        for target, text in files.items():
            path = Path(f"{self.folder}/{name}{target}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.localised(name, text))

    def query(self, expression):
        """The series that have had a number in the last five minutes."""
        now = time.time()
        answer = httpx.get(
            f"http://127.0.0.1:{self.ports['prometheus']}/api/v1/query_range",
            params={"query": expression, "start": now - 300, "end": now, "step": 0.5},
            verify=False,
            timeout=60,
        )
        if answer.status_code == 503:  # still starting
            return []
        found = answer.raise_for_status().json()["data"]["result"]
        return [
            one["metric"] for one in found if any(math.isfinite(float(v)) for _, v in one["values"])
        ]


def hurry(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text()))


def dashboard_queries(deploy):
    dashboard = json.loads((deploy / "grafana/dashboards/facesieve.json").read_text())
    queries = [
        target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])
    ]
    _, cameras = dashboard["templating"]["list"]
    queries.append(re.sub(r"label_values\((.*), (\w+)\)", r'\1{\2!=""}', cameras["query"]))
    return [
        q.replace("$source", cameras["allValue"]).replace("$__rate_interval", "1m") for q in queries
    ]


@pytest.fixture
def phone():
    with HttpReceiver() as receiver:
        yield receiver


@pytest.fixture
def stack(copy, compose, phone, rtsp_server, tmp_path):
    """One camera that works and one that is down, with Prometheus in a hurry to say so."""
    clip = write_video(tmp_path / "a.mp4", passers(), duration_s=PASSERS_PERIOD_S)
    (copy / "config/facesieve.toml").write_text(
        f'cameras.{json.dumps(CAMERA)}.url_env = "DOOR_URL"\n'
        f'cameras.yard.url = "{rtsp_server.url("stack-nothing")}"\n'
        'outputs.webhook.phone.url_env = "PHONE_URL"\n'
    )
    (copy / "facesieve.env").write_text(
        f"DOOR_URL={rtsp_server.url('stack')}\nPHONE_URL={phone.url}/events\n"
    )
    hurry(copy / "prometheus.yml", "10s", "500ms")
    hurry(copy / "alerts.yml", r"(source_up.*\s+for:) 2m", r"\1 0s")
    project = compose(
        REDIS_PASSWORD="r3dis",
        FACESIEVE_TOKEN=TOKEN,
        GRAFANA_PASSWORD="gr4fana",
        COMPOSE_PROFILES="alerts",
        ALERT_URL=f"{phone.url}/alerts",
    )
    with rtsp_server.publish(clip, "stack"), Stack(tmp_path, project) as stack:
        yield stack


def test_from_camera_to_dashboard_and_phone(stack, copy, deploy, phone, tmp_path):
    scan_port = free_port()
    hurry(copy / "prometheus.yml", r"targets: \[\]", f'targets: ["127.0.0.1:{scan_port}"]')
    for name in ("redis", "alertmanager", "prometheus"):
        stack.up(name)
    assert stack.is_healthy("redis")
    sink, *workers = map(stack.up, ["sink", "decoder", "detector", "detector"])

    def posted(path):
        return [request.event for request in phone.requests if request.path == path]

    sink.until(lambda: posted("/events") and sink.metrics().total("workers", role="detector") == 2)
    assert posted("/events")[0]["source"] == CAMERA
    assert stack.is_healthy("sink")
    assert "Token" in wait_for(lambda: sink.get("/api/live"))
    sink.until(lambda: stack.query(f"facesieve_source_up{{source={json.dumps(CAMERA)}}} == 1"))

    scan = scan_until_scraped(stack, tmp_path, scan_port)
    for metrics in (wait_for(lambda: sink.get("/metrics")), scan):
        command = [require("promtool"), "check", "metrics"]
        checked = subprocess.run(command, input=metrics, capture_output=True, text=True)
        assert checked.returncode == 0, checked.stdout + checked.stderr

    alerts = (deploy / "alerts.yml").read_text()
    for query in dashboard_queries(deploy) + re.findall(r"facesieve_\w+(?:\{.*?\})?", alerts):
        try:
            wait_for(lambda query=query: stack.query(query), 30, 0.5)
        except TimeoutError:
            pytest.fail(f"no data for {query}")

    sink.until(lambda: "Camera yard is not being watched" in str(posted("/alerts")))
    assert [service.stop() for service in (*workers, sink)] == [0] * 4


def scan_until_scraped(stack, folder, port):
    """Scan more than can be finished before Prometheus has called. Returns the scan's metrics."""
    (tapes := folder / "tapes").mkdir()
    for number in range(500):
        shutil.copy(folder / "a.mp4", tapes / f"{number}.mp4")
    options = ("--out", folder / "scanned", "--workers", 1, "--listen", f"127.0.0.1:{port}")
    scan = stack.run("scan", tapes, *options, port=port)
    scan.until(lambda: stack.query("facesieve_scan_done_seconds > 0"))
    metrics = wait_for(lambda: scan.get("/metrics"))
    scan.kill()
    assert "facesieve_scan_files" in metrics
    return metrics

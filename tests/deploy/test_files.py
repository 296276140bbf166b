"""What can be told of the files in deploy/ without starting the services."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pipeline.config import load
from tests.support.running import Site
from tests.support.servers import free_port, require
from tests.support.video import write_video

SECRETS = {"REDIS_PASSWORD": "r3dis", "FACESIEVE_TOKEN": "t0ken", "GRAFANA_PASSWORD": "gr4fana"}


@pytest.mark.parametrize("check", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(deploy, check):
    command = [require("promtool"), *check.split()]
    done = subprocess.run(command, cwd=deploy, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_is_tested_to_fire_and_then_to_clear(deploy):
    [group] = yaml.safe_load((deploy / "alerts.yml").read_text())["groups"]
    tests = yaml.safe_load((deploy / "alerts.test.yml").read_text())["tests"]
    tested = {
        fires["alertname"]
        for *_, fires, clears in (test["alert_rule_test"] for test in tests)
        if fires["exp_alerts"] and not clears["exp_alerts"]
    }
    assert tested == {rule["alert"] for rule in group["rules"]}


@pytest.mark.parametrize("left_empty", SECRETS)
def test_compose_has_no_default_password(compose, left_empty):
    with pytest.raises(ValueError, match=left_empty):
        compose(**SECRETS | {left_empty: ""})


def test_compose_publishes_two_ports_and_passes_no_secret_as_an_argument(compose):
    services = compose(**SECRETS, COMPOSE_PROFILES="alerts")["services"]
    assert {name for name, service in services.items() if "ports" in service} == {"sink", "grafana"}
    commands = str([(one["command"], one.get("healthcheck")) for one in services.values()])
    assert not any(secret in commands for secret in SECRETS.values())


def test_grafana_is_pointed_at_files_that_it_is_given(compose):
    grafana = compose(**SECRETS)["services"]["grafana"]
    mounts = {volume["target"]: Path(volume["source"]) for volume in grafana["volumes"]}
    home = Path(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    folder = mounts[str(home.parent)]
    [provider] = yaml.safe_load((folder / "provider.yml").read_text())["providers"]
    assert provider["options"]["path"] == str(home.parent)
    assert json.loads((folder / home.name).read_text())["uid"] == "facesieve"


def test_the_example_config_loads_with_every_line_in_use(deploy, tmp_path, monkeypatch):
    text = (deploy / "config/facesieve.toml").read_text()
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (?=\[|[\w.]+ = )", "", text))
    for variable in re.findall(r'_env = "(\w+)"', text):
        monkeypatch.setenv(variable, "http://127.0.0.1")
    config = load(tmp_path / "all.toml")
    assert list(config.cameras["door"].settings.zones) == ["porch"]
    assert set(config.outputs.by_name()) == {"webhook.phone", "mqtt.home"}


def test_the_systemd_units_command_runs_and_stops_cleanly(deploy, tmp_path):
    [command] = re.findall(r"(?m)^ExecStart=(.*)", (deploy / "facesieve.service").read_text())
    command = re.sub("/etc/facesieve|/var/lib", str(tmp_path), command)
    with Site(tmp_path) as site:
        port, clip = free_port(), write_video(tmp_path / "a.mp4", duration_s=300, fps=1)
        site.configure({"door": clip}, f'listen = "127.0.0.1:{port}"')
        service = site.run(*shlex.split(command)[1:], port=port)
        service.until(lambda: service.metrics().total("frames_searched_total"))
        assert service.stop() == 0


def test_the_images_last_step_runs(deploy):
    script = deploy / "compile_kernels.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

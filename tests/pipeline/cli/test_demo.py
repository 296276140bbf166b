import json
import subprocess
import sys

import httpx

from tests.support.servers import free_port


def test_the_demo_shows_events_a_page_and_metrics_and_stops_by_itself(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "pipeline", "demo", "--seconds", "4", "--listen", address]
    with subprocess.Popen([*command, "--out", tmp_path], stdout=subprocess.PIPE) as demo:
        first = json.loads(demo.stdout.readline())
        with httpx.Client(base_url=f"http://{address}", trust_env=False) as client:
            page, metrics = client.get("/"), client.get("/metrics")
        last = json.loads(demo.stdout.readlines()[-1])
    assert (first["type"], first["source"], last["type"]) == ("start", "demo", "end")
    assert page.status_code == 200
    assert 'facesieve_source_up{source="demo"} 1' in metrics.text
    assert demo.returncode == 0


def test_without_the_extra_it_says_what_to_install():
    program = "import sys; sys.modules['skimage'] = None; from pipeline.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", program, "demo"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)
    assert "demo extra" in ended.stderr

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import require


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).parents[2] / "deploy"


@pytest.fixture
def copy(deploy, tmp_path):
    """deploy/ as it comes, without a developer's own secrets."""
    return shutil.copytree(deploy, tmp_path / "deploy", ignore=shutil.ignore_patterns("*.env"))


@pytest.fixture
def compose(copy):
    """Write .env, and give what `docker-compose config` makes of the compose file."""

    def resolve(**variables):
        (copy / ".env").write_text("".join(f"{k}='{v}'\n" for k, v in variables.items()))
        command = [require("docker-compose"), "config", "--format", "json"]
        env = {"PATH": os.environ["PATH"], "HOME": str(copy)}
        done = subprocess.run(command, cwd=copy, env=env, capture_output=True, text=True)
        if done.returncode:
            raise ValueError(done.stderr)
        return json.loads(done.stdout)

    return resolve

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from pipeline.bulk import stills


@pytest.fixture
def picture(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d").mkdir()
    return scene.bgr(1.0)


def test_a_folder_as_it_comes(picture, scene, cli):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(picture[..., ::-1])).save("d/a turned.JPG", exif=exif)
    cv2.imwrite("d/b.png", cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 257)
    Path("d/b.png").rename("d/b.wrong")
    cv2.imwrite("d/d empty.png", scene.bgr(3.0))
    for name in ("c broken.jpg", "notes.txt", "Thumbs.db", "._a.jpg", "film.mp4", "other.xyz"):
        Path("d", name).write_text("not a picture")
    status, lines, log = cli("detect", "d", "missing.png")
    assert status == 1
    assert {line["source"]: [face["box"] for face in line["faces"]] for line in lines} == {
        "d/a turned.JPG": [pytest.approx(scene.boxes(1.0)[0], abs=20)],
        "d/b.wrong": [pytest.approx(scene.boxes(1.0)[0], abs=20)],
        "d/d empty.png": [],
    }
    assert [line.split(": ")[1] for line in log.splitlines()] == ["missing.png", "d/c broken.jpg"]


def test_workers_change_neither_the_answers_nor_their_order(picture, cli, monkeypatch):
    monkeypatch.setattr(stills, "PICTURES_PER_WORKER", 1)
    for number in range(12):
        cv2.imwrite(f"d/{number}.png", np.roll(picture, 5 * number, axis=1))
    alone = cli("detect", "d", "--workers", 1)
    assert [len(line["faces"]) for line in alone.events] == [1] * 12
    assert cli("detect", "d", "--workers", 2) == alone

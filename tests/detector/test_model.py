import msgspec
import pytest

from detector import Detector
from detector.errors import ModelError
from detector.locations import model_path
from detector.model import FORMAT, load_model
from pipeline.synthetic import astronaut


def test_a_saved_model_finds_what_the_original_does(tmp_path):
    load_model("default").save(tmp_path / "copy.model")
    faces = Detector(tmp_path / "copy.model").detect(astronaut().bgr)
    assert faces
    assert faces == Detector().detect(astronaut().bgr)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a facesieve model"),
        (b"hello", "not a facesieve model"),
        (model_path("default").read_bytes()[:5000], "not a facesieve model"),
        (msgspec.msgpack.encode({"format": FORMAT + 1}), "upgrade facesieve"),
    ],
    ids=["empty", "text", "truncated", "later"],
)
def test_a_bad_model_is_named(tmp_path, content, message):
    (tmp_path / "bad.model").write_bytes(content)
    with pytest.raises(ModelError, match=f"bad.model.*{message}"):
        load_model(tmp_path / "bad.model")


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(ModelError, match=r"no model 'defualt'.*default"):
        load_model("defualt")

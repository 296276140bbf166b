import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.errors import FacesieveError, UsageError
from detector.training.labels import LabelError, read_all, read_labelled

WIDER = "a/1.jpg\n2\n1 2 30 40 0 0 0 0 0 0\n5 6 7 8 0 0 0 1 0 0\n2.jpg\n0\n0 0 0 0 0 0 0 0 0 0\n"
EXPECTED = [("1.jpg", [[1, 2, 30, 40], [5, 6, 7, 8]], [False, True]), ("2.jpg", [], [])]
BOX = "<bndbox><xmin>2</xmin><ymin>3</ymin><xmax>31</xmax><ymax>42.0</ymax></bndbox>"
VOC = (
    f"<annotation><filename>1.jpg</filename><object><name>face</name>{BOX}</object>"
    f"<object><name>hat</name><difficult>1</difficult>{BOX}</object></annotation>"
)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def wider(root, text):
    return write(root, {"labels.txt": text, "images/a/1.jpg": "", "images/2.jpg": ""})


def plain(pictures):
    return [(p.path.name, p.boxes.tolist(), p.doubtful.tolist()) for p in pictures]


@pytest.mark.parametrize(
    "text",
    [
        WIDER,
        "\ufeff" + WIDER.replace("\n", " \r\n\r\n"),
        WIDER.replace(" ", "\t").replace("/", "\\").strip(),
        WIDER.replace(" 40 0 0 0 0 0 0", " 40.0").replace("0 0 0 0 0 0 0 0 0 0\n", ""),
    ],
    ids=["clean", "saved on Windows", "tabs and backslashes", "short rows"],
)
def test_wider_text(tmp_path, text):
    assert plain(read_labelled(wider(tmp_path, text))) == EXPECTED


def test_widers_official_layout(tmp_path):
    labels = "wider_face_split/wider_face_val_bbx_gt.txt"
    write(tmp_path, {labels: WIDER, "WIDER_val/images/a/1.jpg": "", "WIDER_val/images/2.jpg": ""})
    assert plain(read_all([tmp_path, tmp_path / labels])) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDER.replace("\n2\n", "\n3\n"), "line 5: expected a box"),
        (WIDER.replace("\n2\n", "\n1\n"), "line 4: found no picture"),
        (WIDER.replace("\n2\n", "\n-2\n"), "line 2: expected the number of faces"),
        (WIDER.replace("30", "30,5"), "line 3: expected a number of pixels: '30,5'"),
        (WIDER.replace("30", "nan"), "line 3: expected a number"),
        (WIDER.replace("2.jpg", "x" * 5000), "line 5: found no picture"),
        ("a/1.jpg\n9999999\n", "ends where a box"),
        (WIDER.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_line_is_named(tmp_path, text, message):
    with pytest.raises(LabelError, match=message):
        read_labelled(wider(tmp_path, text))


@pytest.mark.parametrize(
    ("labels", "picture"),
    [("1.xml", "1.jpg"), ("Annotations/1.xml", "JPEGImages/1.jpg"), ("new.xml", "new.png")],
)
def test_pascal_voc(tmp_path, labels, picture):
    write(tmp_path, {labels: VOC, picture: "", "other.xml": "<settings/>"})
    [found] = read_labelled(tmp_path)
    assert found.path == tmp_path / picture
    assert plain([found])[0][1:] == ([[1, 2, 30, 40]] * 2, [False, True])
    assert read_labelled(tmp_path, ["face"])[0].doubtful.tolist() == [False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VOC[:-5], "not valid XML.*line 1"),
        (VOC.replace("<xmin>2</xmin>", ""), "object 1, xmin: expected a number"),
        (VOC.replace(">31<", ">1<"), "object 1: xmax or ymax is less"),
    ],
    ids=["cut short", "no edge", "inside out"],
)
def test_wrong_xml_is_named(tmp_path, text, message):
    with pytest.raises(LabelError, match=message):
        read_labelled(write(tmp_path, {"1.xml": text, "1.jpg": ""}))


def test_a_folder_without_labels_says_what_it_needs(tmp_path):
    with pytest.raises(UsageError, match="Pascal VOC"):
        read_labelled(tmp_path)


@given(at=st.integers(0, len(WIDER)), damage=st.text(max_size=4))
def test_damaged_labels_are_read_or_refused(tmp_path_factory, at, damage):
    root = wider(tmp_path_factory.getbasetemp() / "damaged", WIDER[:at] + damage + WIDER[at + 1 :])
    try:
        assert all(p.boxes.shape == (len(p.doubtful), 4) for p in read_labelled(root))
    except FacesieveError as error:
        assert "labels.txt" in str(error)

import io
import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pipeline.bulk.boxes import write_boxes
from pipeline.bulk.joining import Stretch, by_start, join
from pipeline.messages import Appearance, Sighting

FPS, LOOK_EVERY, OVERLAP, FRAMES = 10, 2, 30, 400


def walk(first, last, row=0, speed=1.0, score=0.9):
    """A face at each look from frame `first` to `last`. Faces in different rows never touch."""
    return [
        Sighting(frame, frame / FPS, None, (speed * frame, 100.0 * row, 40.0, 50.0), score)
        for frame in range(first, last + 1, LOOK_EVERY)
    ]


def appearance(id, path, **fields):
    fields = {"zones": (), "moved": True, "best": path[0]} | fields
    return Appearance(
        id=id, revision=0, ended=True, first=path[0], last=path[-1], path=tuple(path), **fields
    )


def searched_in_segments(walks, cuts):
    """What a scan makes of `walks` when each segment sees its own frames and the overlap."""
    finished, held, stretches = [], [], []
    for cut, end in pairwise([0, *cuts, FRAMES + 1]):
        paths = ([seen for seen in path if cut - OVERLAP <= seen.frame < end] for path in walks)
        found = [appearance(f"{cut}-{n}", path) for n, path in enumerate(paths) if len(path) > 1]
        joined = join(held, found, cut)
        finished, held = finished + joined.finished, joined.held
        stretches += joined.stretches
    return sorted(finished + held, key=by_start), stretches


def lines(stretches):
    file = io.BytesIO()
    write_boxes(file, "a.mp4", sorted(stretches, key=lambda each: each.path[0].frame))
    return [json.loads(line) for line in file.getvalue().splitlines()]


@st.composite
def scenes(draw):
    """Visits in three rows. In one row they are further apart than a face can stay hidden."""
    walks = []
    for row in range(3):
        frame = LOOK_EVERY * draw(st.integers(0, 60))
        while frame < FRAMES - LOOK_EVERY and draw(st.integers(0, 4)):
            last = min(frame + LOOK_EVERY * draw(st.integers(1, 150)), FRAMES)
            walks.append(walk(frame, last, row, speed=draw(st.sampled_from([0.0, 1.0, 8.0]))))
            frame = last + LOOK_EVERY * draw(st.integers(8, 40))
    return walks


# Cuts fall on looks and between them, and every segment holds a look.
@given(scenes(), st.sets(st.sampled_from(range(3, FRAMES, 3)), max_size=8).map(sorted))
def test_where_a_file_is_cut_changes_nothing_but_ids(walks, cuts):
    def boxes(stretches):
        return [
            (line["frame"], sorted(f["box"] for f in line["faces"])) for line in lines(stretches)
        ]

    appearances, stretches = searched_in_segments(walks, cuts)
    ends = sorted((each.first.frame, each.first.box, each.last.frame) for each in appearances)
    assert ends == sorted((path[0].frame, path[0].box, path[-1].frame) for path in walks)
    assert {each.id for each in stretches} == {each.id for each in appearances}
    assert boxes(stretches) == boxes(Stretch(str(n), path) for n, path in enumerate(walks))


def test_a_face_that_never_leaves_is_held_without_its_path():
    [whole], stretches = searched_in_segments([walk(0, FRAMES)], cuts=range(40, FRAMES, 40))
    assert (whole.id, whole.last.frame, whole.path) == ("0-0", FRAMES, ())
    assert max(len(each.path) for each in stretches) <= 40 // LOOK_EVERY + 2


def test_two_faces_that_pass_each_other_at_the_cut_keep_their_ids():
    def passing(start_x, speed, frames):
        return [
            Sighting(f, f / FPS, None, (start_x + speed * (f - 98), 0, 40, 50), 0.9) for f in frames
        ]

    before, after = range(80, 100, 2), range(80, 120, 2)
    held = [appearance("right", passing(0, 5, before)), appearance("left", passing(9, -5, before))]
    found = [appearance("a", passing(9, -5, after)), appearance("b", passing(0, 5, after))]
    joined = join(held, found, cut=100)
    assert {each.id: each.last.box[0] for each in joined.held} == {"right": 100, "left": -91}


@pytest.mark.parametrize(
    ("hidden_frames", "moved", "appearances"),
    [(10, True, 1), (20, True, 2), (200, False, 1), (400, False, 2)],
)
def test_a_face_hidden_at_the_cut(hidden_frames, moved, appearances):
    back = 98 + hidden_frames
    earlier = appearance("a", walk(50, 98, speed=0), moved=moved)
    later = appearance("b", walk(back, back + 40, speed=0), moved=moved)
    joined = join([earlier], [later], cut=100)
    assert len(joined.finished + joined.held) == appearances


def test_a_still_face_goes_on_as_itself_and_not_as_a_later_one_in_its_place():
    earlier = appearance("a", walk(50, 98, speed=0), moved=False)
    itself = appearance("b", walk(70, 120, speed=0.01), moved=False)
    another = appearance("c", walk(200, 240, speed=0), moved=False)
    joined = join([earlier], [itself, another], cut=100)
    assert [(each.id, each.last.frame) for each in joined.held] == [("a", 120), ("c", 240)]


@pytest.mark.parametrize(("worth", "snapshot"), [(1.0, b"early"), (3.0, b"late")])
def test_the_halves_pool_their_zones_and_keep_the_better_picture(worth, snapshot):
    earlier = appearance("a", walk(60, 98), zones=("porch",), snapshot=b"early", worth=2.0)
    later = appearance("b", walk(70, 140), zones=("hall", "porch"), snapshot=b"late", worth=worth)
    [whole] = join([earlier], [later], cut=100).held
    assert (whole.zones, whole.snapshot) == (("porch", "hall"), snapshot)


def test_boxes_are_interpolated_between_looks():
    path = [
        Sighting(3, 0.1, None, (0, 0, 30, 30), 0.5),
        Sighting(6, 0.2, None, (9, 3, 36, 30), 0.8),
    ]
    written = lines([Stretch("a", path)])
    assert [line["frame"] for line in written] == [3, 4, 5, 6]
    face = {"track": "a", "box": [3, 1, 32, 30], "score": 0.6}
    assert written[1] == {"source": "a.mp4", "frame": 4, "offset": 0.133, "faces": [face]}


def test_no_box_is_given_while_a_face_is_hidden():
    earlier = [*walk(86, 88), replace(walk(96, 96)[0], was_hidden=True)]
    first = join([], [appearance("a", earlier)], cut=0)
    second = join(first.held, [appearance("b", walk(104, 106))], cut=100)
    written = lines(first.stretches + second.stretches)
    assert [line["frame"] for line in written] == [86, 87, 88, 96, 104, 105, 106]
    assert {face["track"] for line in written for face in line["faces"]} == {"a"}

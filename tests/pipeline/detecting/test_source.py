import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from detector import Detector
from detector.picture import Picture, U, V, Y
from pipeline.detecting import SourceDetector
from pipeline.messages import Ending, Look, Patch, Segment, Settings, Source
from pipeline.synthetic import Portrait, Scene, Visit, astronaut
from pipeline.tiles import Planes, grid_shape, pack

LEFT_HALF = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))
POSTER = Visit(0, 99, 48, (0.5, 0.5), (0.5, 0.5))


def camera(**settings):
    return Source(name="door", settings=Settings(**settings))


def recording(**settings):
    segment = Segment(path=b"a.mp4", index=0, first_frame=0, end_frame=None)
    return Source(name="a.mp4", settings=Settings(**settings), segment=segment, id_seed="seed")


def looks(draw, duration_s, source, rate=6):
    """What a decoder with an exact gate would send."""
    sent = None
    for number in range(round(duration_s * rate)):
        picture = Picture.from_bgr(draw(number / rate))
        size = picture.width, picture.height
        planes = Planes(picture.plane(Y, 0), picture.plane(U, 1), picture.plane(V, 1), size)
        tiles = np.arange(np.prod(grid_shape(size)), dtype=np.uint32)
        pixels, patch = pack(planes, tiles), None
        whole = sent is None or sent.shape != pixels.shape
        if (chosen := tiles if whole else tiles[(pixels != sent).any(axis=1)]).size:
            data = {"tiles": chosen.tobytes(), "pixels": pixels[chosen].tobytes()}
            patch = Patch(size=size, display_size=size, whole=whole, **data)
        sent, moment = pixels, {"frame": number, "offset": number / rate}
        yield Look(source=source, run="r", number=number, patch=patch, **moment)


def reports(draw, duration_s, source=None, rate=6):
    detector = SourceDetector(source := source or camera())
    return [*map(detector.take, looks(draw, duration_s, source, rate)), detector.close()]


def ended(reports):
    return [seen for report in reports for seen in report.appearances if seen.ended]


def covered(scene, spells, box=np.s_[70:170, 110:210]):
    """The scene with a flickering patch over its middle during these spells."""

    def draw(offset):
        bgr = scene.bgr(offset)
        if any(start <= offset < end for start, end in spells):
            bgr[box] = 60 + round(offset * 60) % 50
        return bgr

    return draw


def test_each_visit_starts_once_promptly_and_ends_once():
    told = reports(Scene((Visit(1, 3), Visit(6, 8))).bgr, 11)
    first, second = ended(told)
    assert first.id != second.id
    for visit, start_s in ((first, 1), (second, 6)):
        revisions = [(r.offset, a) for r in told for a in r.appearances if a.id == visit.id]
        assert [a.revision for _, a in revisions] == list(range(len(revisions)))
        assert start_s <= visit.first.offset <= revisions[0][0] <= start_s + 0.5
        assert start_s + 2 - 2.01 / 6 <= visit.last.offset < start_s + 2  # one look may rest
        assert revisions[-1][0] < start_s + 4
        assert visit.moved


def test_two_people_who_pass_each_other_keep_their_own_ids():
    east, west = Visit(0, 3, 40, (0.1, 0.3), (0.9, 0.3)), Visit(0, 3, 40, (0.9, 0.6), (0.1, 0.6))
    visits = ended(reports(Scene((east, west)).bgr, 3))
    assert sorted(np.sign(v.last.box[0] - v.first.box[0]) for v in visits) == [-1, 1]


def test_a_face_outlasts_a_short_occlusion():
    assert len(ended(reports(covered(Scene((Visit(0, 4),)), [(1.5, 2.2)]), 4))) == 1


def test_a_poster_is_one_unmoved_appearance_however_often_it_is_hidden():
    [poster] = ended(reports(covered(Scene((POSTER,)), [(2, 3), (5, 12), (14, 16)]), 18))
    assert not poster.moved
    assert poster.last.offset > 17


def test_someone_who_walks_past_a_poster_is_an_appearance_of_their_own():
    scene = Scene((POSTER, Visit(2, 5, 64, (0.1, 0.5), (0.9, 0.5))))
    assert sorted(visit.moved for visit in ended(reports(scene.bgr, 8))) == [False, True]


def test_a_face_costs_nothing_while_its_pixels_stay_the_same():
    told = reports(Scene((POSTER,)).bgr, 5, recording())
    assert [report.detector.searched for report in told] == [True] + [False] * (len(told) - 1)
    assert [seen.frame for seen in ended(told)[0].path] == [0, 29]


def test_a_face_that_is_not_skin_coloured_is_found_all_the_same():
    def draw(offset):
        bgr = Scene((Visit(0.5, 3),)).bgr(offset)
        middle = bgr[60:180, 60:260]
        middle[:] = cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY)[..., None] * (1, 0.9, 0.7)
        return bgr

    assert len(ended(reports(draw, 3))) == 1


def test_a_change_of_size_does_not_announce_a_face_again():
    small, large = Scene((POSTER,)), Scene((Visit(0, 99, 96, (0.5, 0.5), (0.5, 0.5)),), (640, 480))
    [poster] = ended(reports(lambda offset: (small if offset < 2 else large).bgr(offset), 4))
    assert poster.last.box[2] == pytest.approx(2 * poster.first.box[2], rel=0.15)


def test_a_face_is_accepted_at_one_frame_a_second():
    assert len(ended(reports(Scene((Visit(1, 5),)).bgr, 8, rate=1))) == 1


def test_zones_are_named_and_ignored_areas_yield_nothing():
    walk = Scene((Visit(0, 2, 40, (0.15, 0.5), (0.35, 0.5)),))
    zones = {"left": LEFT_HALF, "top": ((0, 0), (1, 0), (1, 0.1))}
    assert [visit.zones for visit in ended(reports(walk.bgr, 2, camera(zones=zones)))] == [
        ("left",)
    ]
    assert not ended(reports(walk.bgr, 2, camera(ignore=(LEFT_HALF,))))
    everywhere = ((0, 0), (1, 0), (1, 1), (0, 1))
    assert not any(r.detector.searched for r in reports(walk.bgr, 2, camera(ignore=(everywhere,))))


def test_the_snapshot_is_of_the_face_at_its_best():
    def approaching(offset):
        return Scene((Visit(0, 9, round(80 - 20 * abs(offset - 2)), (0.5, 0.5), (0.5, 0.5)),)).bgr(
            0
        )

    [visit] = ended(reports(approaching, 4, recording()))
    assert visit.best.offset == pytest.approx(2, abs=0.7)
    [face] = Detector().detect(cv2.imdecode(np.frombuffer(visit.snapshot, np.uint8), 1))
    assert face.box[2] == pytest.approx(visit.best.box[2], rel=0.2)
    assert ended(reports(approaching, 1, recording(snapshots=False)))[0].snapshot is None


def test_a_files_ids_repeat_and_a_cameras_do_not():
    def ids(source):
        return [visit.id for visit in ended(reports(Scene((POSTER,)).bgr, 1, source))]

    assert ids(recording()) == ids(recording())
    assert ids(camera()) != ids(camera())


def test_after_a_gap_it_waits_for_a_whole_picture():
    detector, scene = SourceDetector(camera()), Scene((Visit(0, 3),))
    first, _, third, fourth = looks(scene.bgr, 4 / 6, camera())
    detector.take(first)
    assert not detector.needs_whole
    assert not detector.take(third).detector.searched
    assert detector.needs_whole
    assert detector.take(replace(fourth, patch=first.patch)).detector.searched
    assert not detector.needs_whole


@pytest.mark.parametrize(
    "change", [{"state": "down"}, {"run": "other"}, {"ending": Ending(frames=6, offset=1)}], ids=str
)
def test_what_is_open_ends_when_its_source_does(change):
    detector = SourceDetector(camera())
    *before, last = looks(Scene((POSTER,)).bgr, 1, camera())
    assert [detector.take(look) for look in before][-1].present
    report = detector.take(replace(last, **change))
    assert len(ended([report])) == 1
    assert not report.present
    assert not detector.close().appearances


def test_a_slow_face_that_vanishes_while_it_is_not_sought_still_ends():
    for end_s in 2.1, 2.3:  # on a look that rests, whichever of the two that is
        told = reports(Scene((Visit(0, end_s, 48, (0.4, 0.5), (0.6, 0.5)),)).bgr, 5)
        assert not all(report.detector.searched for report in told[4:12])
        [visit] = ended(told[:-1])
        assert visit.last.offset < end_s


def stranger():
    """Another face, as far as pixels go: the same one, mirrored and in other colours."""
    bgr, (x, y, w, h) = astronaut().bgr, astronaut().face
    mirrored = np.ascontiguousarray(bgr[:, ::-1] * (0.6, 0.7, 0.8), np.uint8)
    return Portrait(mirrored, (bgr.shape[1] - x - w, y, w, h))


def test_someone_else_in_the_same_place_is_a_new_appearance():
    first = Visit(0, 2, 48, (0.5, 0.5), (0.5, 0.5))
    second = Visit(4, 6, 48, (0.5, 0.5), (0.5, 0.5), portrait=stranger())
    visits = ended(reports(Scene((first, second)).bgr, 7))
    assert sorted(round(visit.first.offset) for visit in visits) == [0, 4]


def test_a_face_that_steps_out_from_before_a_poster_does_not_take_its_id():
    leaving = Visit(3, 5, 48, (0.5, 0.5), (0.95, 0.5), portrait=stranger())
    poster, walker = sorted(
        ended(reports(Scene((POSTER, leaving)).bgr, 8)), key=lambda visit: visit.first.offset
    )
    assert not poster.moved and poster.last.offset > 7
    assert walker.moved and walker.last.offset < 5


def test_a_poster_that_is_half_covered_after_a_long_rest_has_not_moved():
    forehead = covered(Scene((POSTER,)), [(3, 3.3)], np.s_[:108, 120:200])
    [poster] = ended(reports(forehead, 5))
    assert not poster.moved


def test_someone_who_stands_still_and_then_walks_off_is_one_appearance():
    standing, walking = (
        Visit(0, 3, 48, (0.5, 0.5), (0.5, 0.5)),
        Visit(3, 5, 48, (0.5, 0.5), (0.9, 0.5)),
    )
    [visit] = ended(reports(Scene((standing, walking)).bgr, 6))
    assert visit.moved


@pytest.mark.parametrize(("relit", "appearances"), [(True, 1), (False, 2)])
def test_a_face_outlasts_the_glare_of_a_change_of_light(relit, appearances):
    scene, detector = Scene((Visit(0, 6, 48, (0.3, 0.5), (0.7, 0.5)),)), SourceDetector(camera())
    told = []
    for look in looks(lambda t: scene.bgr(t) | np.uint8(255 * (2 <= t < 4)), 6, camera()):
        if look.offset == 2:
            look = replace(look, patch=replace(look.patch, relit=relit))
        told.append(detector.take(look))
    assert len(ended([*told, detector.close()])) == appearances

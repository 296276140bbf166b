import numpy as np

from pipeline.synthetic import Scene, Visit


def test_a_face_is_drawn_around_its_box_and_only_during_its_visit():
    scene, empty = Scene((Visit(1, 2),)), Scene().bgr(0)
    assert scene.boxes(0.99) == scene.boxes(2) == []
    assert np.array_equal(scene.bgr(2), empty)
    [(x, y, width, height)] = scene.boxes(1.5)
    rows, columns = np.nonzero((scene.bgr(1.5) != empty).any(axis=2))
    assert x - width < columns.min() < x and x + width < columns.max() < x + 2 * width
    assert y - height < rows.min() < y and y + height < rows.max() < y + 2 * height


def test_a_face_can_walk_in_from_outside_and_out_again():
    scene = Scene((Visit(0, 1, start_at=(-0.6, -0.6), end_at=(1.6, 1.6)),))
    seen = [not np.array_equal(scene.bgr(t / 10), Scene().bgr(0)) for t in range(10)]
    assert seen[5] and not seen[0] and not seen[-1]


def test_noise_belongs_to_the_moment():
    scene = Scene(noise=4)
    assert np.array_equal(scene.bgr(1), Scene(noise=4).bgr(1))
    assert 5 < np.std(scene.bgr(1).astype(int) - scene.bgr(2)) < 6.3

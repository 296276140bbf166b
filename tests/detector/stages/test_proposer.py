import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from detector.lattice import Area, lattice
from detector.model import load_model
from detector.picture import Picture
from detector.stages.proposer import WALK, Proposer
from detector.windows import NO_WINDOWS
from pipeline.synthetic import Scene, Visit

PICTURE = Picture.from_bgr(Scene((Visit(0, 1),), (1500, 330), noise=8).bgr(0))
[SHIPPED] = [stage for stage in load_model("default").stages if isinstance(stage, Proposer)]
KEEP_ALL = replace(SHIPPED, floor=1e-30, max_iou=1.0)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0.01, 0.1, 0.6]))
def test_a_windows_answer_does_not_depend_on_which_others_are_packed_with_it(seed, share):
    area, scales = Area.whole(PICTURE), WALK.scales(PICTURE)
    windows = np.concatenate([lattice(PICTURE, WALK, s, area, NO_WINDOWS) for s in scales])
    chosen = np.random.default_rng(seed).random(len(windows)) < share
    parts = [KEEP_ALL(PICTURE, windows[mask]) for mask in (chosen, ~chosen)]
    apart, together = np.concatenate(parts), KEEP_ALL(PICTURE, windows)
    assert len(together) == len(windows)
    assert np.allclose(np.sort(apart, axis=0), np.sort(together, axis=0), rtol=1e-4)

"""How long things take in video, in seconds of the source's own time."""

SEARCH_EVERY_S = 0.3  # for new faces, where the picture changed; known ones are followed between
SWEEP_EVERY_S = 0.9  # the same without the skin filter, which so can delay a face but not hide it
REST_S = 0.25  # a slow face may go unsought for one look, if looks come this often
PURSUE_S = 0.55  # a track that goes unseen is looked for this long
DOUBT_S = 0.7  # a window that is not yet a face is forgotten after this long unseen
OCCLUSION_S = 1.2  # and a face after this long
DAZZLED_S = 3.0  # or this long if it was lost to a change of light, as with a switch to infrared
SETTLED_S = 1.0  # a face that has not moved for this long may be a poster
BARE_S = 4.0  # which is gone once its place has been still this long without it
LONGEST_HIDDEN_S = 600.0  # or has been busy this long

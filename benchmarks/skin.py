"""People found with the skin table and without it, in each clip and in badly lit copies."""

import shutil
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.outside import clip_folders, labelled_clips, parser, print_table, referee

GAINS_BGR = {"blue": (1, 0.8, 0.55), "orange": (0.5, 0.8, 1), "dark": (0.25, 0.25, 0.25)}


def relight(clip: Path, copy: Path, gains: tuple[float, float, float]) -> None:
    with av.open(clip) as source, av.open(copy, "w") as output:
        given = source.streams.video[0]
        options = {"preset": "ultrafast", "crf": "20", "g": "60"}
        stream = output.add_stream("libx264", given.guessed_rate, options)
        stream.codec_context.width, stream.codec_context.height = (
            given.codec_context.width,
            given.codec_context.height,
        )
        for frame in source.decode(given):
            bgr = cv2.transform(frame.to_ndarray(format="bgr24"), np.diag(gains))
            i420 = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(i420, "yuv420p")))
        output.mux(stream.encode())


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--keep", type=Path, help="build the copies here, or reuse them")
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = args.keep or Path(scratch)
        faces, _ = clip_folders(root)
        for labels, clip in labelled_clips(args.data):
            for path in (clip, labels):
                shutil.copyfile(path, faces / path.name)
            for light, gains in GAINS_BGR.items():
                if not (copy := faces / f"{clip.stem}-{light}.mp4").exists():
                    relight(clip, copy, gains)
                shutil.copyfile(labels, copy.with_suffix(".csv"))
        ours = "accuracy", "--data", root, "--who", "facesieve"
        pairs = zip(referee(args, *ours), referee(args, *ours, "--options=--no-skin"), strict=True)
    print_table(
        [
            {
                "clip": on["input"],
                "people": on["people"],
                "with": on["found"],
                "without": off["found"],
            }
            for on, off in pairs
        ]
    )


if __name__ == "__main__":
    main()

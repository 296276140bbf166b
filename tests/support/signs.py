"""A small made-up object to train on: a round sign with a bar and a dot, among similar clutter."""

import cv2
import numpy as np

SIZE = 128, 96


def sign_picture(rng):
    """A picture, and the box of the one sign in it."""
    coarse = rng.integers(40, 200, (6, 8, 3), np.uint8)
    bgr = cv2.resize(coarse, SIZE, interpolation=cv2.INTER_CUBIC)
    for _ in range(10):
        start, end = (rng.integers(SIZE).tolist() for _ in range(2))
        colour = rng.integers(256, size=3).tolist()
        cv2.line(bgr, start, end, colour, int(rng.integers(1, 5)), cv2.LINE_AA)
        cv2.circle(
            bgr, end, int(rng.integers(3, 18)), colour, int(rng.choice([-1, 2])), cv2.LINE_AA
        )
    radius = int(rng.integers(13, 24))
    x, y = rng.integers(radius + 2, np.subtract(SIZE, radius + 2)).tolist()
    light, dark = int(rng.integers(150, 256)), int(rng.integers(0, 70))
    cv2.circle(bgr, (x, y), radius, (light, light, dark), -1, cv2.LINE_AA)
    cv2.circle(bgr, (x, y - radius // 2), radius // 4, (dark,) * 3, -1, cv2.LINE_AA)
    bar = (x - 2 * radius // 3, y), (x + 2 * radius // 3, y + radius // 3)
    cv2.rectangle(bgr, *bar, (dark,) * 3, -1)
    noisy = np.clip(bgr + rng.normal(0, 4, bgr.shape), 0, 255).astype(np.uint8)
    return noisy, (x - radius, y - radius, 2 * radius, 2 * radius)


def write_signs(folder, count, seed):
    """Pictures with Pascal VOC labels. Returns `folder`."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    for number in range(count):
        bgr, (x, y, w, h) = sign_picture(rng)
        cv2.imwrite(str(folder / f"{number}.png"), bgr)
        (folder / f"{number}.xml").write_text(
            f"<annotation><filename>{number}.png</filename><object><name>sign</name><bndbox>"
            f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
            "</bndbox></object></annotation>"
        )
    return folder

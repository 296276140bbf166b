"""Zones and ignored areas: polygons in fractions of the picture."""

import cv2
import numpy as np

from pipeline.messages import TILE_PX, Polygon
from pipeline.tiles import TileMask, grid_shape

SAMPLES = 8  # each way across a tile


def contains(polygon: Polygon, point: tuple[float, float]) -> bool:
    return cv2.pointPolygonTest(np.array(polygon, np.float32), point, measureDist=False) >= 0


def ignored_tiles(polygons: tuple[Polygon, ...], size: tuple[int, int]) -> TileMask:
    """The tiles of a picture of this width and height that the polygons wholly cover."""
    rows, columns = grid_shape(size)
    across, down = (np.array(size) * SAMPLES + TILE_PX - 1) // TILE_PX
    covered = np.ones((rows * SAMPLES, columns * SAMPLES), np.uint8)  # past the edge too
    covered[:down, :across] = 0
    for polygon in polygons:
        corners = np.rint(np.array(polygon) * (across - 1, down - 1)).astype(np.int32)
        cv2.fillPoly(covered, [corners], 1)
    return np.asarray(covered.reshape(rows, SAMPLES, columns, SAMPLES).all(axis=(1, 3)))

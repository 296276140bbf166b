"""An explanation as one picture: the skin mask, a panel for each stage, and the faces."""

import math

import cv2
import numpy as np

from detector.evaluation_plot import write
from detector.explain import Box, Explanation, Step
from detector.kernels import Bytes, Floats
from detector.model import Model
from detector.picture import Picture, Y
from detector.stages.skin_rules import SkinRules
from detector.stages.skin_table import FINEST_OCTAVE, SkinTable

PANEL_PX, CAPTION_PX, GAP_PX = 640, 26, 4  # a panel's longer side
LEAST_WIDTH_PX = 360  # room for a caption
MOST_BOXES = 300  # more windows than this are drawn as their centres
WHITE, GREEN, ORANGE = (255, 255, 255), (60, 255, 60), (0, 150, 255)


def draw(bgr: Bytes, model: Model, explanation: Explanation, box: Box | None = None) -> Bytes:
    """Windows and faces are green, and the box that was asked about is orange."""
    zoom = PANEL_PX / max(bgr.shape[:2])
    size = [max(1, round(side * zoom)) for side in bgr.shape[1::-1]]
    plain = np.asarray(cv2.resize(bgr, size, interpolation=cv2.INTER_AREA), np.uint8)
    picture, faces = explanation.picture, explanation.faces
    panels = [
        ("skin mask", _masked(plain, _skin_mask(stage, picture)))
        for stage in model.stages
        if isinstance(stage, SkinRules | SkinTable)
    ]
    for step in explanation.steps:
        caption = f"{step.stage}: {step.passed:,} of {step.given:,} passed"
        panels.append((caption, _with_windows(plain, step, size[0] / picture.width)))
    found = np.array([face.box for face in faces], np.float32).reshape(-1, 4)
    panels.append((f"faces: {len(faces):,}", _with_boxes(plain.copy(), found * zoom, GREEN, 2)))
    if box:
        for _, panel in panels:
            _with_boxes(panel, np.array([box], np.float32) * zoom, ORANGE, 2)
    return _sheet(panels)


def _skin_mask(stage: SkinRules | SkinTable, picture: Picture) -> Bytes:
    if isinstance(stage, SkinRules):
        return stage.mask(picture)
    finest, blocks = picture.plane(Y, FINEST_OCTAVE), stage._blocks(picture)
    return np.ones_like(finest) if blocks is None else blocks[: finest.size].reshape(finest.shape)


def _masked(plain: Bytes, mask: Bytes) -> Bytes:
    fitted = cv2.resize(mask, plain.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(fitted[..., None] > 0, plain // 2 + 127, plain // 6).astype(np.uint8)


def _with_windows(plain: Bytes, step: Step, zoom: float) -> Bytes:
    panel, boxes = (plain // 2).astype(np.uint8), step.shown[:, :4] * np.float32(zoom)
    if len(boxes) <= MOST_BOXES:
        return _with_boxes(panel, boxes, GREEN, 1)
    x, y = (boxes[:, :2] + boxes[:, 2:] / 2).astype(int).T
    panel[y.clip(0, panel.shape[0] - 1), x.clip(0, panel.shape[1] - 1)] = GREEN
    return panel


def _with_boxes(panel: Bytes, boxes: Floats, colour: tuple[int, int, int], line_px: int) -> Bytes:
    for box in np.rint(boxes).astype(int).tolist():
        cv2.rectangle(panel, box, colour, line_px)
    return panel


def _sheet(panels: list[tuple[str, Bytes]]) -> Bytes:
    height, width = panels[0][1].shape[:2]
    across, down = max(width, LEAST_WIDTH_PX) + GAP_PX, height + CAPTION_PX
    columns = math.ceil(math.sqrt(len(panels)))
    sheet = np.zeros((math.ceil(len(panels) / columns) * down, columns * across, 3), np.uint8)
    for number, (caption, panel) in enumerate(panels):
        top, left = number // columns * down + CAPTION_PX, number % columns * across
        sheet[top : top + height, left : left + width] = panel
        write(sheet, caption, (left + 4, top - 8), WHITE)
    return sheet

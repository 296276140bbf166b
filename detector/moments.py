"""Central geometric moments of any rectangle in constant time, from integral moment matrices."""

import numpy as np
from numpy.typing import NDArray

from detector.crops import BLACK
from detector.kernels import Bytes, kernel

ORDERS = 4  # p and q run from 0 to 3
CHANNELS = 3  # the picture, and the sizes of its horizontal and vertical gradients
MATRICES = ORDERS * CHANNELS * ORDERS
BINOMIAL = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [1, 2, 1, 0], [1, 3, 3, 1]], np.float64)

Doubles = NDArray[np.float64]
Channels = NDArray[np.int16]  # (CHANNELS, height, width)


@kernel
def channels_of(plane: Bytes, left: int, top: int, right: int, bottom: int) -> Channels:
    """A rectangle's brightness above black, and the sizes of its two 3x3 Sobel gradients."""
    height, width = plane.shape
    framed = np.empty((bottom - top + 2, right - left + 2), np.int16)
    for row in range(framed.shape[0]):
        source = plane[min(max(top + row - 1, 0), height - 1)]
        for x in range(framed.shape[1]):
            framed[row, x] = source[np.uint32(min(max(left + x - 1, 0), width - 1))]
    channels = np.empty((CHANNELS, bottom - top, right - left), np.int16)
    for row in range(bottom - top):
        a, b, c = framed[row], framed[row + 1], framed[row + 2]
        for x in range(right - left):
            across = a[x + 2] + 2 * b[x + 2] + c[x + 2] - a[x] - 2 * b[x] - c[x]
            down = c[x] + 2 * c[x + 1] + c[x + 2] - a[x] - 2 * a[x + 1] - a[x + 2]
            channels[0, row, x] = max(b[x + 1] - BLACK, 0)
            channels[1, row, x], channels[2, row, x] = abs(across), abs(down)
    return channels


@kernel
def integral_moments(channels: Channels, cell_px: int) -> Doubles:
    """The 16 matrices of each channel, kept at the corners of cells of `cell_px` pixels.

    `[row, column, matrix_of(channel, p, q)]` sums x**p * y**q * I(x, y) over the cells above and to
    the left. The origin is the middle pixel, which keeps the powers small.
    """
    _, height, width = channels.shape
    rows, columns = height // cell_px, width // cell_px
    matrices = np.empty((rows + 1, columns + 1, MATRICES))
    matrices[0], matrices[:, 0] = 0, 0
    row_sum, row_error = np.empty(MATRICES), np.empty(MATRICES)
    column_errors = np.zeros((columns, MATRICES))
    for row in range(rows):
        cells = _cell_moments(channels, row, cell_px)
        row_sum[:], row_error[:] = 0, 0
        for column in range(columns):
            for k in range(MATRICES):
                row_sum[k], row_error[k] = kahan_add(row_sum[k], row_error[k], cells[column, k])
            for k in range(MATRICES):
                matrices[row + 1, column + 1, k], column_errors[column, k] = kahan_add(
                    matrices[row, column + 1, k], column_errors[column, k], row_sum[k]
                )
    return matrices


@kernel
def kahan_add(total: float, error: float, term: float) -> tuple[float, float]:
    """The new total, and what rounding added to it. Fast-math would fold that to 0."""
    corrected = term - error
    grown = total + corrected
    return grown, (grown - total) - corrected


@kernel
def matrix_of(channel: int, p: int, q: int) -> int:
    return (channel * ORDERS + p) * ORDERS + q


@kernel
def _cell_moments(channels: Channels, row: int, cell_px: int) -> Doubles:
    _, height, width = channels.shape
    cells = np.zeros((width // cell_px, MATRICES))
    for column in range(len(cells)):
        for channel in range(CHANNELS):
            for x in range(column * cell_px, (column + 1) * cell_px):
                m0 = m1 = m2 = m3 = 0.0
                for y in range(row * cell_px, (row + 1) * cell_px):
                    value, v = float(channels[channel, np.uint32(y), np.uint32(x)]), y - height // 2
                    m0, m1 = m0 + value, m1 + value * v
                    m2, m3 = m2 + value * v * v, m3 + value * v * v * v
                power, u = 1.0, float(x - width // 2)
                for p in range(ORDERS):
                    at = matrix_of(channel, p, 0)
                    cells[column, at] += power * m0
                    cells[column, at + 1] += power * m1
                    cells[column, at + 2] += power * m2
                    cells[column, at + 3] += power * m3
                    power *= u
    return cells


@kernel
def central_moments(
    matrices: Doubles, cell_px: int, feature: np.ndarray, cells: np.ndarray, out: Doubles
) -> None:
    """Fills `out` with one feature's value for the windows whose corners are at `cells`.

    A feature is a channel, p, q, and a component's left, top, right and bottom, in cells.
    """
    channel, p, q, left, top, right, bottom = feature
    rows, columns = matrices.shape[0] - 1, matrices.shape[1] - 1
    flat, stride = matrices.ravel(), (columns + 1) * MATRICES
    across, down = (right - left) * MATRICES, (bottom - top) * stride
    # From the component's centre to the origin, for a window in the first cell.
    to_x = columns * cell_px // 2 - ((left + right) * cell_px - 1) / 2
    to_y = rows * cell_px // 2 - ((top + bottom) * cell_px - 1) / 2
    for n in range(len(cells)):
        x, y = to_x - cells[n, 0] * cell_px, to_y - cells[n, 1] * cell_px
        corner = (cells[n, 1] + top) * stride + (cells[n, 0] + left) * MATRICES
        moment = 0.0
        for i in range(p + 1):  # the binomial expansion, by Horner's rule
            inner = 0.0
            for j in range(q + 1):
                at = corner + matrix_of(channel, i, j)
                lower = flat[np.uint64(at + down + across)] - flat[np.uint64(at + down)]
                upper = flat[np.uint64(at + across)] - flat[np.uint64(at)]
                inner = inner * y + BINOMIAL[np.uint64(q), j] * (lower - upper)
            moment = moment * x + BINOMIAL[np.uint64(p), i] * inner
        out[n] = moment

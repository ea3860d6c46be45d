"""A network as an SVG picture."""

from collections.abc import Mapping, Sequence

import numpy as np

from priory.backprop.names import cell_name

_MOST_UNITS = 8  # drawn in a layer; the rest are counted below it
_MOST_LABELED_EDGES = 6  # between two layers; more labels would overlap
_ACROSS, _DOWN, _RADIUS = 400, 140, 44
_POSITIVE, _NEGATIVE, _GRADIENT = "#2166ac", "#b2182b", "#7b3294"

Point = tuple[float, float]


def draw(
    sizes: tuple[int, ...],
    weights: Sequence[np.ndarray],
    biases: Sequence[np.ndarray],
    activation: str,
    values: Mapping[str, float],
    gradients: Mapping[str, float],
) -> str:
    """Blue edges are positive weights and red ones negative; larger ones are thicker."""
    shown = [min(size, _MOST_UNITS) for size in sizes]
    width, height = _ACROSS * (len(sizes) - 1) + 200, _DOWN * max(shown) + 60
    centers = [
        [(100 + _ACROSS * layer, _DOWN * (unit + (max(shown) - n + 1) / 2)) for unit in range(n)]
        for layer, n in enumerate(shown)
    ]

    def label(at: Point, name: str, value: float) -> str:
        text = _text(at, f"{name} = {value:.4g}")
        if name in gradients:
            text += _text((at[0], at[1] + 14), f"gradient {gradients[name]:+.4g}", _GRADIENT)
        return text

    lines, labels = [], []
    for layer, matrix in enumerate(weights, 1):
        largest = float(abs(matrix).max(initial=0)) or 1.0
        fan = 0.3 if sizes[layer - 1] > sizes[layer] else 0.7  # where crossing edges lie apart
        for i, (x1, y1) in enumerate(centers[layer - 1]):
            for j, (x2, y2) in enumerate(centers[layer]):
                weight = float(matrix[i, j])
                lines.append(
                    f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" opacity="0.6" '
                    f'stroke="{_NEGATIVE if weight < 0 else _POSITIVE}" '
                    f'stroke-width="{0.3 + 2.5 * abs(weight) / largest:.2f}"/>'
                )
                if matrix.size <= _MOST_LABELED_EDGES:
                    along = 0.5 if 1 in matrix.shape else fan
                    at = x1 + along * (x2 - x1), y1 + along * (y2 - y1) - 4
                    labels.append(label(at, cell_name(sizes, f"w{layer}", i, j), weight))

    for layer, points in enumerate(centers):
        hidden = 0 < layer < len(sizes) - 1
        for unit, (x, y) in enumerate(points):
            lines.append(f'<circle cx="{x}" cy="{y}" r="{_RADIUS}" fill="#f7f7f7" stroke="#444"/>')
            arrays = [f"k{layer}", f"h{layer}"] if hidden else [f"k{layer}" if layer else "h0"]
            for row, array in enumerate(arrays):
                name = cell_name(sizes, array, unit)
                text = f"{name} = {values[name]:.3g}" if name in values else name
                labels.append(_text((x, y + 16 * row + (-4 if hidden else 4)), text))
            if layer and biases:
                bias = float(biases[layer - 1][unit])
                labels.append(
                    label((x, y + _RADIUS + 15), cell_name(sizes, f"b{layer}", unit), bias)
                )
        caption = activation if hidden else "output" if layer else "input"
        if sizes[layer] > len(points):
            caption += f" ({len(points)} of {sizes[layer]} units)"
        if layer and not hidden and "loss" in values:
            caption += f", loss = {values['loss']:.4g}"
        labels.append(_text((points[0][0], height - 20), caption, "#666"))

    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
            'text-anchor="middle">',
            '<rect width="100%" height="100%" fill="white"/>',
            *lines,
            '<g stroke="white" stroke-width="3" paint-order="stroke">',
            *labels,
            "</g></svg>\n",
        ]
    )


def _text(at: Point, text: str, color: str = "#111") -> str:
    return f'<text x="{at[0]:g}" y="{at[1]:g}" fill="{color}">{text}</text>'

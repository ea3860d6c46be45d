from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse
import scipy.special

from priory.backprop import (
    Add,
    Affine,
    Graph,
    Multiply,
    Network,
    ReLU,
    Sigmoid,
    softmax_cross_entropy,
    squared_error,
)
from priory.errors import InputError
from priory.neural import optimizers as descent

DIAMOND = Network.from_weights([[[1, 1]], [[1], [1]]])


def finite_differences(function, array, step=1e-6):
    """The gradient of `function()` in `array`, which it reads."""
    gradient = np.zeros_like(array)
    for at, value in np.ndenumerate(array.copy()):
        array[at] = value + step
        above = function()
        array[at] = value - step
        gradient[at] = (above - function()) / (2 * step)
        array[at] = value
    return gradient


def normal(*shapes, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=shape) for shape in shapes]


@pytest.mark.parametrize(
    ("module", "shapes"),
    [
        (Affine(), [(5, 3), (3, 4)]),
        (Affine(), [(5, 3), (3, 4), (4,)]),
        (Sigmoid(), [(5, 4)]),
        (ReLU(), [(5, 4)]),
        (Add(), [(5, 4), (5, 4)]),
        (Multiply(), [(5, 4), (5, 4)]),
    ],
)
def test_each_module_agrees_with_finite_differences(module, shapes):
    *inputs, upstream = normal(*shapes, (5, 4))
    for wrt, array in enumerate(inputs):
        expected = finite_differences(lambda: (module.forward(inputs) * upstream).sum(), array)
        found = module.backward(upstream, inputs, module.forward(inputs), wrt)
        assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("loss", "targets"),
    [(softmax_cross_entropy, np.int32([0, 2, 1, -1, 2])), (squared_error, normal((5, 3))[0])],
)
def test_a_network_agrees_with_finite_differences(activation, layout, loss, targets):
    rows, *arrays = normal((5, 4), (4, 6), (6, 2), (2, 3), 6, 2, 3)
    network = Network.from_weights(arrays[:3], arrays[3:], activation)
    weights = np.array([1, 0, 2.5, 1, 0.3])
    outputs, values = network.forward(layout(rows))
    loss(outputs, targets, weights)
    gradients = network.graph.backward(values, outputs)
    for name, array in network.parameters.items():
        expected = finite_differences(lambda: loss(network.predict(rows), targets, weights), array)
        assert gradients[name] == pytest.approx(expected, abs=1e-6)


def test_a_weight_on_several_paths_gets_the_sum_of_their_gradients():
    steps = [
        ("k", Affine(), ("x", "w")),
        ("h", Sigmoid(), ("k",)),
        ("unused", ReLU(), ("k",)),
        ("again", Affine(), ("h", "w")),
        ("y", Add(), ("again", "k")),
    ]
    graph, given = Graph(steps, ["w"]), dict(zip("xw", normal((4, 3), (3, 3)), strict=True))
    gradients = graph.backward(graph.forward(given), np.ones((4, 3)))
    expected = finite_differences(lambda: graph.forward(given)["y"].sum(), given["w"])
    assert gradients["w"] == pytest.approx(expected, abs=1e-7)
    with pytest.raises(InputError, match="before its own step"):
        Graph(steps[::-1], ["w"])


@pytest.mark.parametrize(("dtype", "close"), [(np.float32, 1e-5), (np.float64, 1e-11)])
@pytest.mark.parametrize("spread", [1, 1000])
def test_cross_entropy_agrees_with_scipy_even_where_probabilities_underflow(dtype, close, spread):
    scores = (spread * normal((700, 7))[0]).astype(dtype)
    classes, weights = np.arange(700, dtype=np.int32) % 7, np.linspace(0, 2, 700)
    logs = scipy.special.log_softmax(scores.astype(float), axis=1)
    value = softmax_cross_entropy(scores, classes, weights)
    assert value == pytest.approx(-weights @ logs[np.arange(700), classes], rel=close)
    assert scores == pytest.approx(
        (np.exp(logs) - np.eye(7)[classes]) * weights[:, None], abs=close
    )


def test_the_descent_kernels_follow_their_formulas():
    start, *slopes = (array.astype(np.float32) for array in normal(*[9] * 6))
    by_adam, moments = start.copy(), np.zeros((2, 9), np.float32)
    by_sgd, velocity = start.copy(), np.zeros(9, np.float32)
    adam, sgd, mean, square, speed = start.astype(float), start.astype(float), 0, 0, 0
    for step, slope in enumerate(slopes, 1):
        descent.adam(by_adam, slope, moments, 0.1, 0.01, step)
        descent.sgd(by_sgd, slope, velocity, 0.1, 0.01, 0.5)
        pulled = slope + 0.01 * adam
        mean, square = 0.9 * mean + 0.1 * pulled, 0.999 * square + 0.001 * pulled**2
        adam -= 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
        pulled = slope + 0.01 * sgd
        speed = 0.5 * speed + pulled
        sgd -= 0.1 * (pulled + 0.5 * speed)
    assert by_adam == pytest.approx(adam, abs=1e-5)
    assert by_sgd == pytest.approx(sgd, abs=1e-5)


def test_the_trace_of_the_smallest_diamond():
    trace = DIAMOND.trace(x=1, target=0.5)
    assert list(trace.values) == ["x", "k1", "k2", "h1", "h2", "y", "loss"]
    assert (trace.values["y"], trace.values["loss"]) == pytest.approx(
        (1.462117, 0.462835), abs=1e-6
    )
    assert trace.gradients["w1"] == pytest.approx(0.189164, abs=1e-6)
    assert trace.gradients["v1"] == pytest.approx(0.703364, abs=1e-6)
    assert "dloss/dw1  0.189164" in repr(trace)


def test_a_trace_can_follow_rounded_numbers():
    trace = DIAMOND.trace(x=1, target=0.5, assume={"h1": 3 / 4, "h2": 3 / 4})
    path = [("loss", "y"), ("y", "h1"), ("h1", "k1"), ("k1", "w1")]
    assert [trace.local[edge] for edge in path] == [1, 1, 3 / 16, 1]
    assert (trace.values["loss"], trace.gradients["w1"]) == (1 / 2, 3 / 16)


@pytest.mark.parametrize("sizes", [(2, 3), (2, 1, 3), (3, 11, 11, 2), (1, 1, 2, 1, 2)])
def test_every_traced_gradient_is_the_sum_over_its_local_derivatives(sizes):
    start = Network.random(sizes, "sigmoid", True, np.random.default_rng(0))
    network = Network.from_weights(start.weights, start.biases)
    trace = network.trace(np.arange(sizes[0]), 1, loss="cross_entropy")
    n_parameters = sum(array.size for array in network.parameters.values())
    assert len(trace.gradients) == n_parameters + 2 * sum(sizes[1:-1]) + sizes[-1]
    upstream = {"loss": 1, **trace.gradients}
    for name, gradient in trace.gradients.items():
        paths = [upstream[out] * d for (out, source), d in trace.local.items() if source == name]
        assert gradient == pytest.approx(sum(paths))


def test_drawings_are_svg_with_a_line_for_each_weight_shown():
    def count(svg, tag):
        return len(ElementTree.fromstring(svg).findall(f".//{{*}}{tag}"))

    assert (count(DIAMOND.draw(), "circle"), count(DIAMOND.draw(), "line")) == (4, 4)
    assert "gradient +0.1892" in DIAMOND.trace(1, 0.5).draw()
    wide = Network.random((500, 100, 2), "relu", True, np.random.default_rng(0)).draw()
    assert count(wide, "circle") == 18
    assert "8 of 500 units" in wide


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network.from_weights([[[1, 1]], [[1]]]), "a row for each column"),
        (lambda: Network.from_weights([[1, 1]]), "a matrix"),
        (lambda: Network.from_weights([[[1]]], [[1, 2]]), "biases"),
        (lambda: Network.from_weights([[[np.nan]]]), "finite"),
        (lambda: Network.from_weights([[[1]]], activation="tanh"), "activation"),
        (lambda: DIAMOND.predict([[1, 2]]), "1 inputs"),
        (lambda: DIAMOND.trace([1, 2], 0), "x must be"),
        (lambda: DIAMOND.trace(1, 3, loss="cross_entropy"), "output's index"),
        (lambda: DIAMOND.trace(1, 0, assume={"h3": 1}), "no value named 'h3'"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()

import copy
import gc
import operator
import pickle
import weakref

import numpy as np
import pytest
import renshu as rs

ARRAY = np.arange(1, 61, dtype="float32").reshape(3, 4, 5)


@pytest.mark.parametrize("name", "add sub mul truediv floordiv mod pow lt le gt ge eq ne".split())
def test_operators_agree_with_numpy_on_either_side(name):
    apply = getattr(operator, name)
    a, b = ARRAY / 8, np.full(5, 1.5, "float32")
    for left, right, expected in [
        (rs.tensor(a), rs.tensor(b), apply(a, b)),
        (rs.tensor(a), b, apply(a, b)),
        (b, rs.tensor(a), apply(b, a)),
        (rs.tensor(a), 2, apply(a, 2)),
        (np.float32(2.5), rs.tensor(a), apply(2.5, a)),
    ]:
        result = apply(left, right)
        assert isinstance(result, rs.Tensor)
        np.testing.assert_allclose(result, expected, rtol=1e-5)


INDICES = [
    1,
    np.int64(-1),
    (1, 2, 3),
    slice(None, None, 2),
    (..., slice(None, None, -2)),
    (slice(2, 1),),
    (None, 0, ..., None),
    (slice(None), [3, -4, 1]),
    ([0, 2], [1, 3]),
    (np.array([[0], [2]]), np.array([1, 3]), slice(4, 0, -1)),
    (slice(None, None, -1), [1, 2]),
    ARRAY % 7 == 0,
    (slice(None), ARRAY[0] > 12),
    np.array([], "int64"),
]


@pytest.mark.parametrize("index", INDICES, ids=range(len(INDICES)))
def test_reading_and_writing_by_index_agree_with_numpy(index):
    x, expected = rs.tensor(ARRAY), ARRAY.copy()
    assert x[index].shape == expected[index].shape
    np.testing.assert_array_equal(x[index], expected[index])
    x[index] = -x[index]
    expected[index] *= -1
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize(
    "index", [3, -4, (0, 0, 0, 0), [3], ([0], [4]), ([0], [-5]), 1.5, (..., ...), [True], ([0], ..., [0])]
)
def test_a_bad_index_is_an_index_error(index):
    with pytest.raises(IndexError):
        rs.tensor(ARRAY)[index]


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1.5, rs.f32),
        ([[1, 2]], rs.i64),
        ([1, 2.5], rs.f32),
        ([True], rs.boolean),
        (np.ones(2), rs.f64),
        (np.ones(2, "float16"), rs.f16),
        (np.array([1, -2], "int8"), rs.i32),
        (np.array([1, 2], ">i4"), rs.i32),
        (np.int32(7), rs.i32),
        (ARRAY[::-1, :, ::2], rs.f32),
        (np.broadcast_to(np.float32(3), (2, 2)), rs.f32),
        (np.zeros((0, 3), "uint8"), rs.u8),
    ],
)
def test_tensor_copies_whatever_holds_numbers(data, dtype):
    x = rs.tensor(data)
    assert (x.dtype, x.shape, x.tolist()) == (dtype, np.shape(data), np.asarray(data).tolist())


def test_a_dtype_is_applied_before_anything_is_rounded():
    assert rs.tensor([0.1], rs.f64).tolist() == [0.1]
    assert rs.tensor(2**62 + 1).item() == 2**62 + 1


@pytest.mark.parametrize("data", ["text", None, [1j], object(), 2**63])
def test_tensor_refuses_what_is_no_number(data):
    with pytest.raises(TypeError):
        rs.tensor(data)


@pytest.mark.parametrize("share", [rs.from_numpy, rs.from_dlpack])
@pytest.mark.parametrize("view", [rs.Tensor.numpy, np.from_dlpack, np.asarray])
def test_exchange_shares_memory_both_ways(share, view):
    array = ARRAY.copy()[:, ::2].T
    x = share(array)
    x += 1
    assert array[0, 0, 0] == 2
    back = view(x)
    assert (back.ctypes.data, back.strides) == (array.ctypes.data, array.strides)


def test_shared_memory_lives_as_long_as_either_side():
    array = ARRAY.copy()
    alive = weakref.ref(array)
    view = rs.from_numpy(array)[1].numpy()
    del array
    gc.collect()
    assert alive() is not None
    assert view[0, 0] == 21
    del view
    assert alive() is None


def test_copies_do_not_share():
    array = ARRAY.copy()
    x = rs.tensor(array)
    for other in (np.array(x), rs.tensor(x).numpy(), copy.deepcopy(x).numpy(), array):
        assert not np.shares_memory(other, x.numpy())


def test_what_cannot_be_shared_is_refused():
    for array in (ARRAY[::-1], np.broadcast_to(ARRAY, ARRAY.shape), np.ones(2, "int16")):
        with pytest.raises(ValueError, match="makes a copy"):
            rs.from_numpy(array)
    with pytest.raises(TypeError, match="bf16"):
        rs.ones(1, rs.bf16).numpy()
    with pytest.raises(ValueError, match="meta"):
        rs.ones(1, device="meta").numpy()
    assert not rs.tensor([1.0], requires_grad=True).numpy().flags.writeable


def test_pickling_keeps_values_dtype_and_the_wish_for_a_gradient():
    x = pickle.loads(pickle.dumps(rs.tensor([1.5, -2], rs.bf16, requires_grad=True)))
    assert (x.tolist(), x.dtype, x.requires_grad) == ([1.5, -2], rs.bf16, True)


def test_a_tensor_behaves_as_numbers_and_sequences_do():
    x = rs.tensor([[1.5], [0.0]])
    assert [(float(row), bool(row), int(row)) for row in x] == [(1.5, True, 1), (0.0, False, 0)]
    assert f"{x.sum():.2f}" == "1.50"
    assert x.reshape(-1).shape == x.reshape((2,)).shape == (2,)
    assert (x == None) is False  # noqa: E711
    with pytest.raises(ValueError, match="2"):
        bool(x)
    with pytest.raises(TypeError):
        iter(x.sum())


def test_gradients_are_the_derivatives():
    x = rs.tensor([1.0, 2.0, 3.0], requires_grad=True)
    total = rs.zeros(())
    total += (x[[0, 0, 2]] ** 3).sum()
    total += rs.sin(x) @ np.ones(3, "float32")
    total.backward()
    np.testing.assert_allclose(x.grad, np.array([6, 0, 27]) + np.cos([1, 2, 3]), rtol=1e-6)


def test_a_parameter_is_written_in_place_under_no_grad():
    weight = alias = rs.tensor([1.0], requires_grad=True)
    with rs.NoGrad():
        weight -= 0.25
        assert not (weight * 2).requires_grad
    assert rs.is_grad_enabled()
    assert alias.tolist() == [0.75]


def test_a_custom_op_has_its_own_gradient():
    hypot = rs.Op(
        "hypot",
        lambda a, b: np.hypot(a.numpy(), b.numpy()),
        lambda grad, a, b: (grad * a / rs.sqrt(a * a + b * b), None),
    )
    a, b = (rs.tensor([side], requires_grad=True) for side in (3.0, 4.0))
    result = hypot(a, b)
    (result * 10).backward()
    assert (result.item(), a.grad.item(), b.grad.item()) == (5, pytest.approx(6), 0)
    with pytest.raises(rs.GradientError, match="each of the 2 inputs"):
        rs.Op("short", operator.add, lambda grad, a, b: grad)(a, b).backward()


def test_options_reach_the_ops():
    image = np.arange(25, dtype="float32").reshape(1, 1, 5, 5)
    padded = np.pad(image[0, 0], ((1, 0), (0, 2)))
    expected = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[::2, :, ::2, ::2].sum((2, 3))
    result = rs.conv2d(image, rs.ones((1, 1, 2, 2)), stride=(2, 1), padding=(1, 0, 0, 2), dilation=2)
    np.testing.assert_allclose(result[0, 0], expected)
    assert rs.max_pool2d(image, 2, padding="same").shape == (1, 1, 3, 3)
    np.testing.assert_array_equal(rs.resize(image, 10, method="nearest"), image.repeat(2, 2).repeat(2, 3))
    assert rs.mse_loss(image, image + 2, reduction="sum").item() == 100
    np.testing.assert_allclose(
        rs.variance(ARRAY, (0, 2), keep_axes=True), ARRAY.var((0, 2), ddof=1, keepdims=True), rtol=1e-5
    )
    with rs.PrecisionScope("bf16"):
        assert (rs.full((1, 1), 1 + 2**-12) @ rs.ones((1, 1))).item() == 1


def test_a_second_integer_is_a_size_and_never_a_dtype():
    assert [(x.shape, x.dtype) for x in (rs.zeros(2, 3), rs.randn(2, 7, 1, dtype=rs.f64))] == [
        ((2, 3), rs.f32),
        ((2, 7, 1), rs.f64),
    ]
    for slip in (
        lambda: rs.eye(2, 3),
        lambda: rs.tensor([1], 7),
        lambda: rs.Linear(1, 1).to(7),
        lambda: rs.ones(1).to(7),
    ):
        with pytest.raises(TypeError):
            slip()


def test_numpys_functions_take_tensors():
    x = rs.tensor(ARRAY)
    assert (np.sum(x), np.mean(x, axis=(0, 1))[0], np.concatenate([x, x]).shape) == (1830, 28.5, (6, 4, 5))


def test_an_update_by_hand_needs_no_grad():
    layer = rs.Linear(1, 1, weight_init=rs.init.constant(3))
    layer(rs.ones(1)).backward()
    with pytest.raises(rs.GradientError, match="NoGrad"):
        layer.weight -= layer.weight.grad
    with rs.NoGrad():
        layer.weight -= layer.weight.grad
    assert layer.weight.item() == 2
    with pytest.raises(ValueError, match="copy_from"):
        layer.weight = rs.ones(1, 1)

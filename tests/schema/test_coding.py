import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasttree._core.data.coding import code_objects
from fasttree.schema.arrow import of_arrow
from fasttree.schema.coding import factorize, recode

# Few letters and many lengths, so that texts share words, prefixes and endings.
texts = st.text("ab\0é", max_size=20)
columns = st.lists(texts, min_size=1, max_size=8).flatmap(
    lambda pool: st.lists(st.sampled_from([*pool, None]), max_size=40)
)


def factorize_texts(column):
    vector = of_arrow(pa.chunked_array(column))
    return vector.levels, vector.cells


def assert_coded(distinct, codes, values):
    assert list(distinct) == [value for value in dict.fromkeys(values) if value is not None]
    assert [None if code < 0 else distinct[code] for code in codes] == values


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQfd", "U1", "U2", "U3", "S3", "S9", ">U4", "O"])
@pytest.mark.parametrize("step", [1, -2])
def test_arrays_of_any_type_and_stride(dtype, step):
    values = np.random.default_rng(0).integers(0, 5000, 9000).astype(dtype)[::step]
    values.setflags(write=False)
    distinct, codes = factorize(values)
    assert distinct.dtype == values.dtype
    assert_coded(distinct.tolist(), codes, values.tolist())


def test_empty_and_broadcast_arrays():
    assert [len(part) for part in factorize(np.zeros(0))] == [0, 0]
    distinct, codes = factorize(np.broadcast_to(7, 3))
    assert (distinct.tolist(), codes.tolist()) == ([7], [0, 0, 0])


@given(
    columns, st.integers(0, 9), st.sampled_from([pa.string(), pa.large_string(), pa.string_view()])
)
def test_arrow_texts_in_sliced_chunks(values, start, kind):
    whole = pa.array(values, kind)
    chunks = pa.chunked_array([whole[start:], whole[:0], whole[:start]])
    assert_coded(*factorize_texts(chunks), values[start:] + values[:start])


@given(columns)
def test_polars_texts(values):
    assert_coded(*factorize_texts(pl.Series(values, dtype=pl.String)[1:]), values[1:])


def test_many_texts():
    values = [f"level {n % 70_000}" for n in range(100_000)]
    assert_coded(*factorize_texts(pa.chunked_array([values])), values)


@pytest.mark.parametrize(
    ("top", "dtype"), [(127, "i1"), (128, "i2"), (32_767, "i2"), (32_768, "i4")]
)
def test_new_codes_get_the_smallest_type_and_missing_values_stay(top, dtype):
    recoded = recode(np.array([1, -1, 0, 2]), [top, 0, -1])
    assert (recoded.tolist(), recoded.dtype) == ([0, -1, top, -1], dtype)


@pytest.mark.parametrize(
    ("kernel", "values"),
    [
        (factorize, np.zeros((2, 2))),
        (code_objects, np.zeros(2)),
    ],
)
def test_the_kernels_refuse_what_they_cannot_read(kernel, values):
    with pytest.raises(TypeError, match="expected"):
        kernel(values)

"""The library's arrays, which share their memory with NumPy's in both directions."""

import ctypes
import itertools
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._library import STATUS, Functions, Handle, decode, encode

_c = Functions(
    array_wrap=(STATUS, c_void_p, c_int, c_size_t, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    array_set_affine=(STATUS, c_void_p, c_size_t, c_void_p),
    array_affine=(c_size_t, c_void_p, c_void_p),
    array_set_space=(STATUS, c_void_p, c_char_p),
    array_space=(c_char_p, c_void_p),
    array_like=(STATUS, c_void_p, c_void_p, c_void_p),
    array_data=(c_void_p, c_void_p),
    array_sample_type=(c_int, c_void_p),
    array_rank=(c_size_t, c_void_p),
    array_shape=(POINTER(c_int64), c_void_p),
    array_strides=(POINTER(c_int64), c_void_p),
    array_offsets=(POINTER(c_int64), c_void_p, c_void_p, c_void_p),
    array_changed=(None, c_void_p),
    array_retain=(c_void_p, c_void_p),
    array_free=(None, c_void_p),
)

# In the order of diderot_sample_type.
DTYPES = [np.dtype(code) for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")]
_SAMPLE_TYPES = {dtype: number for number, dtype in enumerate(DTYPES)} | {np.dtype(bool): 1}

_REMEDIES = {
    "Field": "; diderot.resample makes an image of a field",
    "FileDataset": "; diderot.load reads DICOM from the name of its folder or file",
}

# The arrays whose memory the library holds. It may let go of one while the interpreter shuts down, so the callback is
# never freed, and runs no Python code.
_lent: dict[int, NDArray[Any]] = {}
_loan_numbers = itertools.count(1)
_end_loan = ctypes.CFUNCTYPE(None, c_void_p)(_lent.pop)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_end_loan))


def as_numpy(value: Any) -> NDArray[Any]:
    """Views anything that offers an array. Only nested lists, and samples that the engine cannot read, are copied."""
    samples: NDArray[Any] = value if type(value) is np.ndarray else _view(value)
    if samples.dtype in _SAMPLE_TYPES:
        return samples
    if samples.dtype.kind in "iu":
        return samples.astype(samples.dtype.newbyteorder("="))
    if samples.dtype.kind == "f":
        return samples.astype(np.float32 if samples.itemsize <= 4 else np.float64)
    found = f"{samples.dtype.name} values"
    if samples.dtype == object and not isinstance(value, (np.ndarray, list, tuple)):
        found = "None" if value is None else type(value).__name__
    remedy = _REMEDIES.get(found, "")
    raise ArgumentError(f"expected bools, integers or reals, found {found}{remedy}")


def _view(value: Any) -> NDArray[Any]:
    try:
        if isinstance(value, np.ndarray):
            if np.any(getattr(value, "mask", False)):
                raise ValueError("some of its values are masked; choose what they are with .filled()")
        elif hasattr(value, "__dlpack__"):
            return np.from_dlpack(value)
        return np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        raise ArgumentError(f"cannot use this {type(value).__name__} as an array: {error}") from None


class _Memory:
    """Shows memory to NumPy, and keeps its owner alive."""

    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def keeping(owner: object, samples: NDArray[Any]) -> NDArray[Any]:
    """A view of `samples` that also keeps `owner` alive."""
    return np.asarray(_Memory((owner, samples), samples.__array_interface__))


def view_memory(owner: object, address: int | None, dtype: Any, shape: tuple[int, ...], strides: Any = None) -> Any:
    """A NumPy array over C memory, which keeps `owner` alive."""
    if not address:
        return np.empty(shape, dtype)
    interface = {"version": 3, "data": (address, False), "typestr": np.dtype(dtype).str}
    return np.asarray(_Memory(owner, {**interface, "shape": shape, "strides": strides}))


class Array(Handle):
    """A diderot_array. `Array()` is empty until a C function stores into its `out`."""

    __slots__ = ()

    def __init__(self, address: int | None = None) -> None:
        super().__init__(_c.array_free, address)

    @classmethod
    def retain(cls, address: int) -> "Array":
        """Shares an array that belongs to something else."""
        return cls(_c.array_retain(address))

    @classmethod
    def wrap(cls, value: Any) -> "Array":
        """Shares the memory of `as_numpy(value)`, which then lives for as long as the library needs it."""
        samples = as_numpy(value)
        sizes = c_int64 * samples.ndim
        layout = (_SAMPLE_TYPES[samples.dtype], samples.ndim, sizes(*samples.shape), sizes(*samples.strides))
        array, loan = cls(), next(_loan_numbers)
        _lent[loan] = samples
        try:
            _c.array_wrap(samples.ctypes.data, *layout, _end_loan, loan, array.out)
        finally:
            if not array._as_parameter_:
                del _lent[loan]
        return array

    def numpy(self) -> NDArray[Any]:
        """A view of the samples, which keeps them alive."""
        rank = _c.array_rank(self)
        shape, strides = tuple(_c.array_shape(self)[:rank]), tuple(_c.array_strides(self)[:rank])
        samples: NDArray[Any] = view_memory(
            self, _c.array_data(self), DTYPES[_c.array_sample_type(self)], shape, strides
        )
        return samples

    def affine(self) -> NDArray[np.float64] | None:
        dim = _c.array_affine(self, None)
        if not dim:
            return None
        matrix = np.empty((dim + 1, dim + 1))
        _c.array_affine(self, matrix.ctypes.data)
        return matrix

    def set_affine(self, affine: Any) -> None:
        matrix = np.ascontiguousarray(as_numpy(affine), np.float64)
        if matrix.ndim != 2 or not matrix.shape[0] == matrix.shape[1] > 1:
            raise ArgumentError(f"an affine is a square matrix, 4 by 4 for a volume; found shape {matrix.shape}")
        _c.array_set_affine(self, len(matrix) - 1, matrix.ctypes.data)

    def space(self) -> str | None:
        space = _c.array_space(self)
        return decode(space) if space else None

    def set_space(self, space: str) -> None:
        _c.array_set_space(self, encode(space))

    def like(self, image: "Array") -> "Array":
        """A grid's output as an image that overlays `image`."""
        placed = Array()
        _c.array_like(self, image, placed.out)
        return placed

    def offsets(self) -> tuple[NDArray[np.int64], tuple[int, ...]] | None:
        """Where each strand's sequence begins, and the shape of the strands; None unless it holds sequences."""
        rank, sizes = c_size_t(), POINTER(c_int64)()
        offsets = _c.array_offsets(self, byref(rank), byref(sizes))
        if not offsets:
            return None
        shape = tuple(sizes[: rank.value])
        return np.ctypeslib.as_array(offsets, (int(np.prod(shape)) + 1,)).copy(), shape

    def changed(self) -> None:
        _c.array_changed(self)

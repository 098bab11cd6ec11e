"""What a run gives back."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._errors import ArgumentError


class Output(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array whose first axes are a grid's iterators in source order, or the strands of a collection.

    It remembers that, also through arithmetic and cropping, so that it is shown and saved with its first axis downward.
    """

    _handle: Array | None = None
    _strand_rank = 0

    @classmethod
    def _from_handle(cls, handle: Array, strand_rank: int, is_bool: bool) -> "Output":
        samples = handle.numpy()
        output = (samples.view(bool) if is_bool else samples).view(cls)
        output._handle, output._strand_rank = handle, strand_rank
        return output

    def __array_finalize__(self, parent: Any) -> None:
        rank = getattr(parent, "_strand_rank", 0)
        if rank and (self.ndim == parent.ndim or self.shape[:rank] == parent.shape[:rank]):
            self._strand_rank = rank

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return super().__array_wrap__(array, context) if array.ndim else array[()]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _restore_output, (np.asarray(self), self._strand_rank)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def _repr_png_(self) -> bytes | None:
        from ._pictures import output_png

        return output_png(self)

    def _for_saving(self) -> Array:
        if self._handle is not None and self._handle.numpy().shape == self.shape:
            return self._handle
        # A file has the last iterator fastest, and an image's axis 0.
        rank = min(self._strand_rank, self.ndim)
        handle = Array.wrap(self.transpose(*reversed(range(rank)), *range(rank, self.ndim)))
        if 1 <= rank <= 3:
            handle.set_affine(np.eye(rank + 1))
        return handle


def _restore_output(samples: NDArray[Any], strand_rank: int) -> Output:
    output = samples.view(Output)
    output._strand_rank = strand_rank
    return output


class Sequences:
    """An output that is a dynamic sequence: `lines[n]` is the array of strand n, or `lines[y, x]` in a grid.

    `values` has all the elements, joined. Those of strand n, in C order, are `values[offsets[n]:offsets[n + 1]]`.
    `shape` is that of the strands.
    """

    def __init__(self, values: NDArray[Any], offsets: NDArray[np.int64], shape: tuple[int, ...]) -> None:
        self.values, self.offsets, self.shape = values, offsets, shape
        self._handle: Array | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int | tuple[int, ...]) -> NDArray[Any]:
        indices, sizes = (index, self.shape) if isinstance(index, tuple) else ((index,), (len(self),))
        if len(indices) != len(sizes):
            raise IndexError(f"the strands have shape {self.shape}, found index {index}")
        strand = 0
        for position, size in zip(map(operator.index, indices), sizes, strict=True):
            if not -size <= position < size:
                raise IndexError(f"the strands have shape {self.shape}, found index {index}")
            strand = strand * size + position % size
        return self.values[self.offsets[strand] : self.offsets[strand + 1]]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[strand] for strand in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Sequences, (self.values, self.offsets, self.shape)

    def __repr__(self) -> str:
        return f"<diderot.Sequences of {len(self)}, values {self.values.shape} {self.values.dtype}>"

    def _for_saving(self) -> Array:
        if self._handle is None:
            raise ArgumentError("only sequences that come straight from a run can be saved; save .values and .offsets")
        return self._handle


def output_value(handle: Array, strand_rank: int, is_bool: bool, is_dynamic: bool) -> Output | Sequences:
    ragged = handle.offsets() if is_dynamic else None
    if ragged is None:
        return Output._from_handle(handle, strand_rank, is_bool)
    sequences = Sequences(handle.numpy().view(bool) if is_bool else handle.numpy(), *ragged)
    sequences._handle = handle
    return sequences


class Outputs(dict[str, Any]):
    """A program's outputs by name. A notebook shows them as pictures."""

    def _repr_html_(self) -> str:
        from ._pictures import outputs_html

        return outputs_html(self)

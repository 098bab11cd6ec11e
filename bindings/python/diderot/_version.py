"""The package has the version of its library."""

from ctypes import c_char_p

from ._library import Functions

__version__: str = Functions(version=(c_char_p,)).version().decode()

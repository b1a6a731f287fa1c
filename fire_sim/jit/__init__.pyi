from .decorators import inline as inline
from .decorators import jitable as jitable
from .decorators import kernel as kernel
from .intrinsics import unsigned as unsigned
from .records import Array as Array
from .records import Record as Record
from .records import RecordArray as RecordArray

"""The kernels' machine code, kept between runs."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config, event
from numba.core.runtime import rtsys

from itemgaps.models.kernels.cache_folder import cache_folder

_MODELS = Path(__file__).parents[1]


@cache
def _folder() -> Path:
    """A folder for this version of the sources, and another with bounds checks.

    numba notices neither those nor an edit to a kernel that a cached kernel in another file calls.
    """
    sources = sorted(_MODELS.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    return cache_folder(f"{digest}-checked" if config.BOUNDSCHECK else digest)


class _Locator(caching.InTreeCacheLocator):
    @classmethod
    def from_function(cls, function: Any, file: str) -> Any:
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(_folder() / self.get_suitable_cache_subpath(self._py_file))


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class Cache(caching.FunctionCache):
    """One kernel's machine code. Whatever is wrong with its files costs only a compilation."""

    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        """After a miss, a listener may wait for another process that is compiling this kernel.

        Unlike numba's own loader, this does not import the rest of the compiler.
        """
        rtsys.initialize(context)
        if (found := self._load(signature, context)) is not None:
            return found
        with event.trigger_event("itemgaps:cache_miss"):
            return self._load(signature, context)

    def _load(self, signature: Any, context: Any) -> Any:
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            self._discard()
            return None

    def save_overload(self, *compiled: Any) -> None:
        try:
            super().save_overload(*compiled)
        except Exception:  # as on a full disk
            self._discard()

    def _discard(self) -> None:
        for file in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
            with suppress(OSError):
                file.unlink()

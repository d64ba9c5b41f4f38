"""Evidence about a run: verification, the leakage audit, the lock, and later assessments.

`nestreport.verify(source, data)` reruns a run folder or a report's PDF, and compares the results.
"""

import sys
from types import ModuleType

from nestreport.verify.rerun import verify


class _Callable(ModuleType):
    """Importing a subpackage binds its name in `nestreport`, so it must stand for the function."""

    __call__ = __wrapped__ = staticmethod(verify)


sys.modules[__name__].__class__ = _Callable
__doc__ = verify.__doc__ or ""

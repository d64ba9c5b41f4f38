"""No split at all, for a model that was made elsewhere."""

from nestreport.spec.schemes import AllRowsSpec
from nestreport.splits.rows import Split
from nestreport.splits.scheme import Request, Scheme


class AllRows(AllRowsSpec, Scheme):
    """Every row is scored once. The same rows give the no-predictor benchmark its one value."""

    def make(self, request: Request) -> list[Split]:
        return [Split(request.rows, request.rows)]

"""A formula that may not mean what its author takes it to."""

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, passed, warning
from nestreport.errors import counted


@check("A formula that may not mean what it seems to", "Rewrite the term as suggested.")
def formula(found: Evidence) -> Finding:
    models = [*found.fitting.models, *found.fitting.benchmarks]
    every = [terms for model in models for terms in model.terms]
    left = found.data.response.warnings(found.data.sample.table, found.study.functions)
    right = [doubt for terms in every for doubt in terms.warnings]
    if doubts := list(dict.fromkeys(left + right)):
        return warning(" ".join(doubts[:4]))
    return passed(f"Of {counted(len(every), 'formula')}, none has a term such as a bare `x^2`.")

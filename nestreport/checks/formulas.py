"""A formula that may not mean what its author takes it to."""

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, warn_if


@check
def formula(found: Evidence) -> Finding:
    models = [*found.fitting.models, *found.fitting.benchmarks]
    every = [terms for model in models for terms in model.terms]
    left = found.data.response.warnings(found.data.sample.table, found.study.functions)
    right = [doubt for terms in every for doubt in terms.warnings]
    doubts = list(dict.fromkeys(left + right))[:4]
    return warn_if(doubts, doubts=doubts, formulas=len(every))

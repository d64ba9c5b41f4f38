"""Effects, terms and a scorecard, as the rows of a table."""

from typing import Any

from nestreport.record.drivers import (
    Attribute,
    CoefficientRange,
    Effect,
    ScorecardFacts,
    TermStability,
)

Row = dict[str, Any]


def effect_points(effects: list[Effect]) -> list[Row]:
    return [
        {
            "predictor": one.predictor,
            "value": one.values[k] if one.values else None,
            "level": one.levels[k] if one.levels else None,
            "output": output,
            "predicted": predicted,
        }
        for one in effects
        for output, curve in one.predicted.items()
        for k, predicted in enumerate(curve)
    ]


def term_ranges(terms: list[TermStability]) -> list[Row]:
    """One for each coefficient, or for a term that has none to compare."""
    return [
        vars(term) | row | {"shown": row["name"] or term.term}
        for term in terms
        for row in [vars(one) for one in term.coefficients]
        or [dict.fromkeys(CoefficientRange.model_fields) | {"folds": term.kept}]
    ]


def scorecard_lines(card: ScorecardFacts) -> list[Row]:
    """The base points, if there are points, and then each term's attributes."""
    base = vars(Attribute(label="(Base points)", points=card.base_points))
    return [base | {"of": None, "term": "(Intercept)"}] * (card.base_points is not None) + [
        vars(one) | {"of": term, "term": term.term, "first": not k}
        for term in card.terms
        if term.coefficient != 0
        for k, one in enumerate(term.attributes)
    ]

"""The sections, the same in every report, and where each of the author's statements goes."""

BODY = {
    "purpose": "Purpose",
    "data": "Data",
    "candidates": "Candidates",
    "design": "Design",
    "performance": "Performance",
    "heterogeneity": "Heterogeneity",
    "selection": "Selection",
    "final": "Final model",
    "checks": "Checks and limits",
    "reproducibility": "Reproducibility",
    "assessments": "Assessment on other data",
}
APPENDICES = {
    "methods": "Text for a manuscript",
    "grid": "The full grid",
    "crosswalks": "Crosswalks",
    "declarations": "Declarations and sign-off",
}
TITLES = {"summary": "Summary", **BODY, **APPENDICES}

# `[document]` key → its section and label.
STATEMENTS = {
    "purpose": ("purpose", "Purpose"),
    "intended_use": ("purpose", "Intended use"),
    "population": ("purpose", "Target population"),
    "data_source": ("data", "Data source"),
    "eligibility": ("data", "Eligibility"),
    "outcome_definition": ("data", "Outcome definition"),
    "predictor_definitions": ("data", "Predictor definitions"),
    "sample_size_rationale": ("data", "Reasons for the sample size"),
    "prior_processing": ("data", "Steps taken on the data before this run"),
    "model_rationale": ("candidates", "Reasons for the models"),
    "metric_rationale": ("design", "Reasons for the measures"),
    "interpretation": ("performance", "Interpretation"),
    "fairness": ("heterogeneity", "Fairness"),
    "adjustments": ("final", "Adjustments and expert judgement"),
    "earlier_runs": ("checks", "Earlier runs on these data"),
    "limitations": ("checks", "Limitations"),
    "monitoring": ("checks", "Monitoring"),
    "data_availability": ("reproducibility", "Data availability"),
    "code_availability": ("reproducibility", "Code availability"),
    "protocol": ("declarations", "Protocol"),
    "registration": ("declarations", "Registration"),
    "ethics": ("declarations", "Ethics approval"),
    "funding": ("declarations", "Funding"),
    "conflicts": ("declarations", "Conflicts of interest"),
    "public_involvement": ("declarations", "Patient and public involvement"),
}

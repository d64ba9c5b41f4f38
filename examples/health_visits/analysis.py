"""The study of study.toml, which credits the data, as a script."""

from pathlib import Path

import nestreport as nr

study = nr.Study(
    "visits ~ age + sex + health + diseases + limitation + mental_health + coinsurance",
    title="Predicting yearly visits to a doctor",
    family="poisson",
    group="person",
    exposure="years_eligible",
    models={
        "linear": nr.GLM(),
        "splines": nr.GLM(
            "~ ns(age, {df}) * sex + health + diseases + limitation + mental_health"
            " + factor(coinsurance)",
            grid={"df": [2, 3, 4, 5, 6]},
        ),
        "lasso": nr.Lasso(
            "~ (ns(age, 4) + health + diseases + limitation) * sex + mental_health"
            " + factor(coinsurance)"
        ),
    },
    outer=nr.GroupKFold(folds=5),
    subgroups=["sex", "site"],
    seed=1,
)
result = study.run(Path(__file__).with_name("data.csv"))
print(result)
print(result.compare("splines", "linear"))
result.report("health_visits.pdf")

"""The study of study.toml, whose data are simulated, as a script."""

from pathlib import Path

import nestreport as nr

study = nr.Study(
    "Surv(months, relapsed) ~ age + stage + treatment",
    title="Predicting relapse within three years, on simulated data",
    risk_time=36,
    models={
        "clinical": nr.GLM(),
        "marker": nr.GLM(
            "~ ns(age, {df}) + stage + treatment + log(marker)", grid={"df": [1, 2, 3]}
        ),
        "lasso": nr.Lasso("~ . - marker + log(marker)", unpenalized=["treatment"]),
    },
    subgroups=["stage"],
    seed=1,
)
result = study.run(Path(__file__).with_name("data.csv"))
print(result)
print(result.compare("marker", "clinical"))
result.report("survival.pdf")

"""The study of study.toml, which credits the data, as a script."""

from pathlib import Path

import pandas as pd

import nestreport as nr

data = pd.read_csv(Path(__file__).with_name("data.csv"))
study = nr.Study(
    "log(invest) ~ lag(log(invest), 1)",
    title="Forecasting firms' investment a year ahead",
    group="firm",
    time="year",
    models={
        "autoregression": nr.GLM(),
        "ridge": nr.Ridge(
            "~ lag(log(invest), 1) + lag(log(value), 1) + lag(log(capital), 1) + firm",
            unpenalized=["invest"],
            grid={"penalty": [100, 10, 1, 0.1, 0.01, 0.001]},
        ),
    },
    outer=nr.RollingOrigin(origins=10),
    inner=nr.RollingOrigin(origins=4),
)
result = study.run(data)
print(result)
print(result.compare("procedure", "last_value"))

next_year = pd.DataFrame({"firm": data["firm"].unique(), "year": 1955})
print(next_year.assign(log_invest=result.predict(next_year, history=data)))
result.report("investment.pdf")

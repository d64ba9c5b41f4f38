"""Run study.toml, which credits the data; compare in a second measure; then assess later years."""

from pathlib import Path

import nestreport as nr

here = Path(__file__).parent
result = nr.Study.from_toml(here / "study.toml").run()
print(result.models[["model", "log_loss", "brier", "auc"]])
print(result.compare("challenger", "points", measure="auc"))
print(result.tables()["meta_analysis"])
print(result.assess(here / "later.csv", by="year"))
result.report("validation.pdf")

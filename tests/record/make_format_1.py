"""Write tests/record/format_1/, a run that every later release must open and render.

Once format 1 is released, never run this again: the point is that the folder stays as it was.
"""

import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from verify.kinds import STUDY_FILE, command, panel  # noqa: E402

saved = HERE / "format_1"
shutil.rmtree(saved, ignore_errors=True)
saved.mkdir()
columns = ["site", "x", "z", "arm", "y"]
panel(sites=6, periods=10)[columns].round(2).to_csv(saved / "data.csv", index=False)
with tempfile.TemporaryDirectory() as name:
    study, test, run = Path(name, "study.toml"), Path(name, "test.csv"), saved / "run"
    study.write_text(STUDY_FILE)
    shutil.copy(saved / "data.csv", name)
    panel(seed=1, sites=4, first_site=6).to_csv(test, index=False)
    assert command("lock", study) == 0
    assert command("run", study, "--out", run, "--audit", "--no-report") == 0
    assert command("assess", run, test) == 0
    assert command("predict", run, saved / "data.csv", "--to", saved / "predicted.csv") == 0
(run / ".nestreport.lock").unlink(missing_ok=True)

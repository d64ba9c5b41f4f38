"""Run the code of the tutorials and recipes, and put what it prints and draws into their pages.

    python docs/refresh.py [paper recipes ...]

A page's `sh` and `python` blocks run in order, in an empty folder. A `text` or `toml` block
straight after one gets its output. The picture `PAGE/NAME.png` is the file of that name that the
code saved, and `PAGE/STEM-page-3.png` is page 3 of `STEM.pdf`, drawn by Poppler.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

from PIL import Image

DOCS = Path(__file__).resolve().parent
PAGES = [*sorted(DOCS.glob("tutorials/*.md")), DOCS / "recipes.md"]
BLOCK = re.compile(
    r"^(?P<source>```(?P<language>sh|python)\n(?P<code>(?:(?!```).*\n)*)```\n)"
    r"(?:(?P<opening>\n```(?:text|toml)\n)(?:(?!```).*\n)*```\n)?",
    re.MULTILINE,
)
BETWEEN_BLOCKS = "\f"
WIDTH = 100
PREAMBLE = """import subprocess, warnings
warnings.formatwarning = lambda text, kind, *where: f"{kind.__name__}: {text}\\n"
"""
PROGRESS = re.compile(r"Fitted [\d,]+ of .*\n")  # printed only when a run is slow


def run(page: Path, folder: Path) -> str:
    """The page's text with fresh output. The files that its code writes are left in `folder`."""
    text, script = page.read_text(encoding="utf-8"), [PREAMBLE]
    for block in BLOCK.finditer(text):
        shell = f"subprocess.run(['sh', '-ec', {block['code']!r}], check=True)"
        script += [shell if block["language"] == "sh" else block["code"]]
        script += [f"print(end={BETWEEN_BLOCKS!r})"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        [sys.executable, "-"],
        input="\n".join(script),
        cwd=folder,
        env=os.environ | {"PATH": path, "COLUMNS": str(WIDTH), "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    if ran.returncode:
        raise RuntimeError(f"The code of {page.name} failed:\n{ran.stdout}")
    outputs = iter(PROGRESS.sub("", ran.stdout).split(BETWEEN_BLOCKS))

    def filled(block: re.Match[str]) -> str:
        lines = next(outputs).rstrip().splitlines()
        printed = "".join(f"{fill(line, WIDTH, break_on_hyphens=False)}\n" for line in lines)
        return block["source"] + (f"{block['opening']}{printed}```\n" if block["opening"] else "")

    return BLOCK.sub(filled, text)


def pictures(page: Path, folder: Path) -> dict[Path, Image.Image]:
    """Each picture that the page shows, from the files that `run` left in `folder`."""
    found = {}
    for name in re.findall(rf"\]\({page.stem}/([\w-]+)\.png\)", page.read_text(encoding="utf-8")):
        stem, _, number = name.partition("-page-")
        if number:
            command = ["pdftoppm", "-png", "-singlefile", "-r", "100", "-f", number]
            subprocess.run([*command, f"{stem}.pdf", name], cwd=folder, check=True)
        with Image.open(folder / f"{name}.png") as picture:
            found[page.with_suffix("") / f"{name}.png"] = picture.convert("RGB")
    return found


if __name__ == "__main__":
    by_name = {page.stem: page for page in PAGES}
    for page in [by_name[name] for name in sys.argv[1:]] or PAGES:
        with TemporaryDirectory() as scratch:
            page.write_text(run(page, Path(scratch)), encoding="utf-8")
            for path, picture in pictures(page, Path(scratch)).items():
                path.parent.mkdir(exist_ok=True)
                picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)

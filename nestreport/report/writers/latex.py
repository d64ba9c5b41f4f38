"""A LaTeX source for pdfLaTeX, XeLaTeX or LuaLaTeX, with its figures in a folder beside it."""

import re
from pathlib import Path

from nestreport.report.blocks import Report
from nestreport.report.charts import draw, saved
from nestreport.report.source import Source
from nestreport.report.text import Text, spans
from nestreport.report.writers.origin import seal
from nestreport.report.writers.rendering import render

REPLACEMENTS = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # or a line's first would join the \\ before
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"},
    **{
        "`": r"\textasciigrave{}",
        "\xa0": "~",
        "…": r"\dots{}",
        "–": r"\textendash{}",
        "—": r"\textemdash{}",
    },
    **{"‘": "`", "’": "'", "“": "``", "”": "''", "·": r"\textperiodcentered{}"},
}
MATHS = {
    **{
        "−": "-",
        "≥": r"\geq",
        "≤": r"\leq",
        "×": r"\times",
        "÷": r"\div",
        "±": r"\pm",
        "√": r"\surd",
    },
    **{"α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "θ": r"\theta", "λ": r"\lambda", "μ": r"\mu"},
    **{"ν": r"\nu", "ρ": r"\rho", "σ": r"\sigma", "Σ": r"\Sigma", "‖": r"\|", "⁻": "^-", "₁": "_1"},
    **{"⌊": r"\lfloor", "⌋": r"\rfloor", "₂": "_2"},
    **{letter: f"^{digit}" for digit, letter in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}
LATIN = re.compile("[ -~À-ÖØ-öø-ÿĀ-ĥŁ-ňŌ-ťŨ-ž£°§]")  # what every engine's text font has
# A record may come from a stranger, so its equations may use these commands only.
MATH_COMMAND = re.compile(
    r"\\(Pr|bar|cdots?|cos|cup|delta|exp|frac|gamma|[gln]eq|hat|in|left|log|max|mathbf"
    r"|mathrm|mid|min|nu|pi|pm|quad|right|sqrt|sum|tau|times)(?![A-Za-z])|\\[,; ]"
)
COMMANDS = {
    "plain": "{}",
    "code": r"\texttt{{{}}}",
    "strong": r"\textbf{{{}}}",
    "break": r"\newline{}",
}
LONGEST_UNBROKEN = 12


def _letter(letter: str, in_greek_word: bool) -> str:
    if letter in MATHS and not in_greek_word:
        return f"\\ensuremath{{{MATHS[letter]}}}"
    if letter in REPLACEMENTS or LATIN.match(letter):
        return REPLACEMENTS.get(letter, letter)
    return f"\\glyph{{{letter}}}{{{ord(letter):04X}}}"


def escape(text: str) -> str:
    def word(match: re.Match[str]) -> str:
        letters = match[0]
        greek = bool(re.search("[Ά-ώ]{2}", letters))
        breakable = len(letters) > LONGEST_UNBROKEN and not re.fullmatch(
            r"\W*[A-Za-z]{,20}\W*", letters
        )
        return (r"\wrap " if breakable else "").join(_letter(letter, greek) for letter in letters)

    # Braces stop TeX from joining the user's hyphens or commas into dashes and quotation marks.
    return re.sub(r"([-,])(?=\1)", r"\1{}", re.sub("[^ ]+", word, text))


def is_safe(tex: str) -> bool:
    rest = MATH_COMMAND.sub(" ", tex)
    return "^^" not in tex and bool(re.fullmatch(r"[-+*/=<>|()\[\]{}\w ,.;!^']*", rest, re.ASCII))


def latex(report: Report, source: Source, path: Path) -> dict[str, bytes]:
    """File name, relative to the source's folder → content. The source comes last."""

    def inline(text: Text) -> str:
        return "".join(
            f"\\hyperref[{span.text}]{{{escape(report.words(span))}}}"
            if span.kind == "ref"
            else COMMANDS[span.kind].format(escape(span.text))
            for span in spans(text)
        )

    folder = re.sub(r"[^A-Za-z0-9_-]", "_", path.stem) + "-figures"
    files = {f"{folder}/{one.name}.pdf": saved(draw(source, one), "pdf") for one in report.figures}
    if logo := source.template.logo:
        files[f"{folder}/logo.png"] = logo
    text = render(
        "report.tex.j2",
        report,
        source,
        {"inline": inline, "is_safe": is_safe},
        {"folder": folder, "logo": bool(logo)},
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        keep_trailing_newline=True,
    )
    return files | {path.name: f"{text}% {seal(text.encode())}\n".encode()}

"""Checks a plain install: its size, that it has no torch, and that its commands work."""

import json
import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

MOST_BYTES = 400e6
SENTENCE = "The harbour bridge will reopen in May after a year of repairs."
PDF = f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <<>> stream
BT /F 12 Tf 72 720 Td ({SENTENCE}) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
"""


def prosefold(command: str, code: int = 0) -> str:
    done = subprocess.run([sys.argv[1], *command.split()], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stderr if code else done.stdout


brought = [package for package in distributions() if package.name not in ("pip", "setuptools")]
size = sum(file.locate().stat().st_size for package in brought for file in package.files)
print(f"the plain install has {len(brought)} packages and {size / 1e6:.0f} MB")
assert size < MOST_BYTES and not find_spec("torch")

Path("report.pdf").write_text(PDF)
assert prosefold("summarize report.pdf").strip() == SENTENCE

essay = prosefold("write river winter --words 40").lower()
assert "river" in essay and "winter" in essay and 20 <= len(essay.split()) <= 40, essay

Path("pairs.csv").write_text(f"article,summary\n{SENTENCE},{SENTENCE}\n")
assert json.loads(prosefold("evaluate --data pairs.csv --model summarizer --json"))["rouge1"] == 100

for command in (
    "train summarizer --data pairs.csv --out run",
    "compare pgc --data pairs.csv --out table",
    "write dog --model writer",
    "summarize report.pdf --model hf:some/model",
):
    assert prosefold(command, 1).endswith('pip install ".[train]"\n'), command

"""Records each case in a process of its own, since TensorFlow's devices and name counters are global."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .anonymize import ROOT, anonymize


def main(description: str, recipes: Mapping[str, str], default_out: Path) -> None:
    """`recipes` maps a case to the "module.function" in this package that records it into a folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(recipes)}")
    parser.add_argument("--out", type=Path, default=default_out)
    parser.add_argument("--python", type=Path, default=sys.executable, help="the path of the Python that runs recipes")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(recipes):
        parser.error(f"unknown case: {', '.join(sorted(unknown))}")
    for case in args.cases or recipes:
        with tempfile.TemporaryDirectory() as scratch:
            command = [args.python.absolute(), "-m", __package__, recipes[case], scratch]
            subprocess.run(command, check=True, cwd=ROOT / "scripts", env={"TF_CPP_MIN_LOG_LEVEL": "2", **os.environ})
            anonymize(Path(scratch))
            shutil.rmtree(args.out / case, ignore_errors=True)
            shutil.copytree(scratch, args.out / case)
            (args.out / case).chmod(0o755)
        size = sum(file.stat().st_size for file in (args.out / case).rglob("*"))
        print(f"{case}: {size // 1000} kB", flush=True)

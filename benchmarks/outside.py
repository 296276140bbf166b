"""Running the referee, which measures facesieve from outside, beside its peers."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

FACESIEVE = str(Path(sys.executable).with_name("facesieve"))


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--yunet", default="", help="the peers' ONNX model")
    made.add_argument("--data", type=Path, required=True, help="holds train, test and video")
    return made


def referee(args: argparse.Namespace, measure: str, *options: str | Path) -> list[dict]:
    command = [sys.executable, "-m", "benchmarks.referee", measure, "--yunet", args.yunet]
    command += ["--json", "--data", args.data, *options]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def labelled_clips(data: Path) -> Iterator[tuple[Path, Path]]:
    """Each label file, and the clip beside it."""
    for labels in sorted((data / "video" / "faces").glob("*.csv")):
        [clip] = set(labels.parent.glob(f"{labels.stem}.*")) - {labels}
        yield labels, clip


def clip_folders(root: Path) -> tuple[Path, Path]:
    """Makes the folders in which the referee looks for clips with faces, and without."""
    folders = root / "video" / "faces", root / "video" / "empty"
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    return folders


def print_table(rows: list[dict]) -> None:
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join("" if cell is None else str(cell) for cell in cells), "|")
    print(flush=True)

"""Made this folder's data, runs and lists with release 0.1. It is kept as a record, and is not to be run again."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import renshu as rs
from PIL import Image

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[2]
SHADES = ("dark", "明るい")
COMMANDS = ("train", "check", "eval", "predict", "inspect", "export", "run", "devices")
RUNS = {
    "mlp": "image-classification --data data/shades --model data/mlp.safetensors --lr 0.02",
    "resnet": "image-classification --data data/shades --model resnet18 --width 0.0625 --random-crop padded --lr 0.02",
    "deeplab": "segmentation --data data/scenes --model deeplab-resnet18 --width 0.0625 --atrous-rates none "
    "--no-decoder --optimizer sgd --lr 0.02",
    "bert": "text-classification --data data/texts --model data/bert --best-metric last --warmup 1 --lr 0.01",
}


def save(path: Path, pixels: "np.typing.NDArray[np.int64]") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype("uint8")).save(path)


def make_data(data: Path) -> None:
    random = np.random.default_rng(0)
    for split, count in {"train": 4, "val": 2}.items():
        for index in range(count):
            for label, shade in enumerate(SHADES):
                save(data / f"shades/{split}/{shade}/{index}.png", random.integers(0, 160, (8, 8, 3)) + 90 * label)
            mask = (np.add.outer(np.arange(33), np.arange(33)) > random.integers(20, 44)).astype("int64")
            save(data / f"scenes/{split}/masks/{index}.png", mask)
            save(
                data / f"scenes/{split}/images/{index}.png",
                random.integers(0, 100, (33, 33, 3)) + 150 * mask[..., None],
            )
    (data / "scenes/labels.txt").write_text("dark 0 0 0\n明るい 250 170 30\n")
    (data / "texts").mkdir()
    for split, count, end in (("train", 16, ""), ("dev", 6, " !")):
        rows = [f"{('none', 'line')[row % 2]} {row % 5} {row // 5}{end}\t{SHADES[row % 2]}\n" for row in range(count)]
        (data / f"texts/{split}.tsv").write_text("text\tlabel\n" + "".join(rows))
    np.save(data / "pixels.npy", np.zeros((2, 3, 8, 8), "float32"))

    shutil.copytree(REPOSITORY / "tests/fixtures/text_models/bert", data / "bert")
    tokens = "[PAD] [UNK] [CLS] [SEP] [MASK] ! 0 1 2 3 4 ##e ##i ##l ##n ##o l n"
    (data / "bert/vocab.txt").write_text(tokens.replace(" ", "\n") + "\n")
    rs.save_weights(rs.MultilayerPerceptron([64, 8, 2]), data / "mlp.safetensors")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def keep_only(folder: Path, *names: str) -> None:
    for path in folder.iterdir():
        if path.name not in names:
            path.unlink()


def make_runs(program: Path, trainer: Path) -> None:
    for name, flags in RUNS.items():
        run = Path("runs", name)
        length = "--steps 6 --batch-size 4 --save-every 3 --keep-snapshots 9 -q"
        output_of(program, "train", *flags.split(), *length.split(), "--out", run)
        evaluation = json.loads(output_of(program, "eval", run, "--data", flags.split()[2], "--json", "-q"))
        (run / "loss.txt").write_text(f"{evaluation['loss']}\n")
        settings = run / "settings.toml"
        settings.write_text(settings.read_text().replace(str(HERE), "../.."))
        keep_only(run, "model", "snapshot_iter_3", "settings.toml", "loss.txt")
    output_of(trainer)
    keep_only(Path("result").rename("runs/trainer"), "snapshot_iter_5", "weights.safetensors", "loss.txt")


def list_names(program: Path) -> None:
    Path("names").mkdir()
    Path("names/cpp.txt").write_text(output_of(sys.executable, REPOSITORY / "scripts/released_names.py", "--list"))
    helps = {command: output_of(program, command, "--help") for command in COMMANDS}
    flag = re.compile(r"^ +(?:-\w, ?)?(--[-a-z0-9]+)", re.M)
    flags = {command: sorted(set(flag.findall(text))) for command, text in helps.items()}
    Path("names/flags.txt").write_text("".join(f"{command} {' '.join(flags[command])}\n" for command in COMMANDS))
    Path("names/python.txt").write_text(output_of(sys.executable, "-B", "tasks.py", "--list"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="renshu, by its whole path")
    parser.add_argument("trainer", type=Path, help="trainer.cpp, compiled")
    arguments = parser.parse_args()
    os.chdir(HERE)
    make_data(Path("data"))
    make_runs(arguments.program, arguments.trainer)
    list_names(arguments.program)
    files = sorted(path for path in Path().rglob("*") if path.is_file() and path.name != "SHA256SUMS")
    Path("SHA256SUMS").write_text(
        "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file}\n" for file in files)
    )


if __name__ == "__main__":
    main()

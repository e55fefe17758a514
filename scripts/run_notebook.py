"""Executes a notebook with this Python, in the current folder, and fails at the first cell that does."""

import argparse
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("output", type=Path, help="where to write it with its outputs")
    arguments = parser.parse_args()
    notebook = nbformat.read(arguments.notebook, as_version=4)
    try:
        NotebookClient(notebook, kernel_name="python3").execute()
    finally:
        nbformat.write(notebook, arguments.output)


if __name__ == "__main__":
    main()

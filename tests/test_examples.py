from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_example_runs_and_leaves_snapshots_of_its_panels():
    notebook = nbformat.read(EXAMPLES / "run_on_disk.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES}}).execute()
    shown = {cell.id: str(cell.get("outputs")) for cell in notebook.cells}
    assert "tw-snapshot" in shown["kits"]
    assert "failed, 2 of 4 rounds done" in shown["failed"]
    assert "KeyError" in shown["errors"]

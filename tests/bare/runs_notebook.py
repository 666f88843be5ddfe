"""Jupyter finds the kernel unaided, and it runs a notebook."""

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

cells = [
    "big = open sales.csv | where qty > 10",
    "big | count",
    "big | freq city | plot bar city,count",
]
notebook = new_notebook(cells=[new_code_cell(cell) for cell in cells])
NotebookClient(notebook, kernel_name="weir").execute()
assert "317" in notebook.cells[1].outputs[-1].data["text/plain"]
assert "<svg" in notebook.cells[2].outputs[-1].data["image/svg+xml"]

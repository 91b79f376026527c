"""One module for each table. It has a one-line docstring and `run(workspace) -> None`."""

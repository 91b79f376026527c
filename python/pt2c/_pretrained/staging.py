"""Files that appear in their folder together, or not at all."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pt2c.errors import Error

_MODEL_FOLDER = {"main.mlirb", "main.hash", "metadata.json", ".DS_Store"}


def _move_all(new: Path, old: Path, folder: Path) -> None:
    names = [each.name for each in new.iterdir()]
    for target in (folder / name for name in names):
        if target.is_dir() and {each.name for each in target.iterdir()} - _MODEL_FOLDER:
            raise Error(f"cannot replace the folder {target}, which is no model")
    moved: list[tuple[Path, Path]] = []
    try:
        for name in names:
            for source, target in (folder / name, old / name), (new / name, folder / name):
                if source.exists() or source.is_symlink():
                    moved.append((source, source.rename(target)))
    except BaseException:
        for source, target in reversed(moved):
            target.rename(source)
        raise


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Gives an empty folder. If the block ends well, its files move into `folder`."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".pt2c-", dir=nearest))
    except OSError as error:
        raise Error(f"cannot write to {folder}: {error.strerror}") from error
    try:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        old.mkdir()
        yield new
        if folder.exists():
            _move_all(new, old, folder)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
    except OSError as error:
        raise Error(f"cannot write to {folder}: {error.strerror}") from error
    finally:
        shutil.rmtree(scratch)

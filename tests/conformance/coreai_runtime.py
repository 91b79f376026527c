"""Apple's Core AI runtime for Linux, and its converter."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from recording import Array, as_pairs
from releases import Release

# They pin an older ml-dtypes than the other packages take, so they stay outside the environment.
PACKAGES = [
    Release("coreai-core", "1.0.0b3"),
    Release("coreai-torch", "0.4.3"),
    Release("strenum", "0.5.0"),
    Release("yuvio", "1.6"),
]


def apple_paths() -> list[str]:
    return [str(each.site()) for each in PACKAGES]


def use_apple_packages() -> None:
    sys.path += [each for each in apple_paths() if each not in sys.path]


def convert_with_apple(program: Any, out: Path) -> None:
    use_apple_packages()
    from coreai_torch import TorchConverter, get_decomp_table

    decomposed = program.run_decompositions(get_decomp_table())
    TorchConverter().add_exported_program(decomposed).to_coreai().save_asset(out)


class Function:
    """One function of a loaded model. It keeps its state, which starts as zeros."""

    def __init__(self, path: Path, name: str = "main", state: dict[str, Any] | None = None) -> None:
        import asyncio

        use_apple_packages()
        from coreai.authoring import AIModelAsset
        from coreai.runtime import NDArray

        self._wrap, self._wait = NDArray, asyncio.new_event_loop().run_until_complete
        self._loaded = AIModelAsset.load(path).executable()
        self._function = self._wait(self._loaded.__aenter__()).load_function(name)
        self.desc = self._function.desc
        self.state = {} if state is None else state
        for each in self.desc.state_names:
            slot = self.desc.state_descriptor(each)
            self.state.setdefault(each, NDArray(np.zeros(slot.shape, str(slot.dtype))))

    def __call__(self, inputs: list[Array]) -> list[Array]:
        feed = {}
        for name, array in zip(self.desc.input_names, map(as_pairs, inputs), strict=False):
            dtype = str(self.desc.input_descriptor(name).dtype)
            taken = np.array(array, dtype, order="C")
            if array.dtype == np.int64 and (taken != array).any():
                raise OverflowError(f"{name} does not fit {dtype}")
            feed[name] = self._wrap(taken)
        state = {name: self.state[name] for name in self.desc.state_names}
        results = self._wait(self._function(feed, state))
        return [results[name].numpy().copy() for name in self.desc.output_names]

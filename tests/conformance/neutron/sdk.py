"""A test double for NXP's SDK, which is not public. Partitioning asks it only about the chip."""

import sys
from types import ModuleType, SimpleNamespace

CHIP = "imxrt700"


def install() -> None:
    """Call this before anything imports `executorch.backends.nxp`."""
    sdk = ModuleType("eiq_neutron_sdk")
    sdk.__dict__.update(
        neutron_library_utils=SimpleNamespace(isNeutronTarget=lambda name: name == CHIP),
        neutron_compiler=SimpleNamespace(
            getNeutronTarget=lambda name: SimpleNamespace(
                name=name, subsystem=False, hwVersion=2, numMacs=8
            )
        ),
    )
    sys.modules.setdefault(sdk.__name__, sdk)

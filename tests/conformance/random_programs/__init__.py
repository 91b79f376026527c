"""Seeded random programs, which find the faults that no single operator shows."""

SUITE = "random_programs"
# The percentage that must be ok.
GOALS = {"onnx": 95, "pte": 85, "tflite": 70, "aimodel": 90, "run": 95}


def subject(name: str):
    # Imported here, so that judging from the cache does not start PyTorch.
    from random_programs.generator import generate

    return generate(int(name)).subject()

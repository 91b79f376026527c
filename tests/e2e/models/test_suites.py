"""The conformance suites that are small enough for every run, and a sample of the others."""

import random

import catalog
import pytest
from converters import TARGETS
from expectations import Expectations
from verdicts import judge

SMALL_MODELS = {"mobilenet_v3_small", "qwen3_dynamic", "bilstm", "nn_transformer", "wav2vec2"}
# How many OpInfo subjects of each dtype and variant are tried.
OPINFO_SAMPLE = {
    ("float32", "plain"): 500,
    ("float32", "dynamic"): 150,
    ("float32", "edge"): 150,
    ("int64", "plain"): 200,
    ("float16", "plain"): 100,
    ("float64", "plain"): 100,
    ("bool", "plain"): 100,
}

SUBJECTS = [
    *catalog.entries("cases"),
    *catalog.entries("quantized"),
    *(entry for entry in catalog.entries("models") if entry.name in SMALL_MODELS),
]


def problem(entry, verdict, expectations):
    what = verdict.kind if verdict.kind in ("WRONG", "broken") else None
    what = what or expectations.surprise(entry, verdict)
    return what and f"{what}: {entry.name} ({entry.archive})\n{verdict.detail}"


@pytest.mark.parametrize("to", TARGETS)
@pytest.mark.parametrize("entry", SUBJECTS, ids=lambda entry: f"{entry.suite}/{entry.name}")
def test_subject(entry, to):
    verdict = judge(entry, to)
    assert verdict.kind != "skipped", verdict.detail
    if found := problem(entry, verdict, Expectations(to)):
        pytest.fail(found, pytrace=False)


@pytest.mark.parametrize("to", TARGETS)
@pytest.mark.parametrize(("dtype", "variant"), OPINFO_SAMPLE)
def test_opinfo_sample(dtype, variant, to):
    entries = catalog.opinfo_entries(dtype, picks=2, seed=0, variant=variant)
    sample = random.Random(0).sample(entries, OPINFO_SAMPLE[dtype, variant])
    verdicts = {entry: judge(entry, to) for entry in sample}
    expectations = Expectations(to)
    if found := [p for e, v in verdicts.items() if (p := problem(e, v, expectations))]:
        pytest.fail("\n".join(found), pytrace=False)
    # A suite that no longer exports must not pass for lack of subjects.
    assert sum(verdict.passed for verdict in verdicts.values()) > len(sample) / 4

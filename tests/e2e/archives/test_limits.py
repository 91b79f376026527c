"""Hostile archives are refused quickly, in little memory, and with the limit's name."""

import resource
import struct
import zipfile
from pathlib import Path

import pytest
from chains import try_chain
from damage import try_damage
from editing import (
    GRAPH,
    PICKLE,
    WEIGHTS_CONFIG,
    Archive,
    graph,
    node,
    tensor,
    tensor_type,
    with_graph,
)
from support import SAMPLE, run_pt2c

SYMBOL = "Symbol('s77', positive=True, integer=True)"


def run_capped(*argv):
    """The cap is on processor time, which a busy machine does not stretch."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

    return run_pt2c(*argv, preexec_fn=cap)


def convert_capped(contents, out="out.onnx"):
    Path("hostile.pt2").write_bytes(contents)
    done = run_capped("convert", "hostile.pt2", "-o", out)
    Path("hostile.pt2").unlink()
    return done


def claiming(ending, size):
    return Archive.sample().zipped(zipfile.ZIP_DEFLATED, file_size=(ending, size))


def with_json(text):
    archive = Archive.sample()
    archive[GRAPH] = text
    return archive.zipped()


def with_size(expression):
    typed = tensor_type(2) | {"sizes": [{"as_expr": {"expr_str": expression}}]}
    return with_graph(graph([], {"x": typed}, "x")).zipped()


def with_pickle(body):
    archive = Archive.sample("2.8.0")
    with archive.state_dict() as nested:
        nested[PICKLE] = b"\x80\x02" + body + b"."
    return archive.zipped()


def with_bias(**fields):
    archive = Archive.sample()
    with archive.json(WEIGHTS_CONFIG) as config:
        config["config"]["conv.bias"]["tensor_meta"] |= fields
    return archive.zipped()


def integers(*values):
    return [{"as_int": value} for value in values]


def higher_order(name, arguments):
    inputs = [{"name": "", "arg": arg} for arg in arguments]
    return node(f"higher_order.{name}", "y", {}) | {"inputs": inputs}


def nested_subgraphs(levels):
    types = dict.fromkeys("xy", tensor_type(2))
    inner = graph([node("aten.sin.default", "y", {"self": tensor("x")})], types, "y")
    for _ in range(levels):
        arguments = [{"as_bool": False}, {"as_graph": {"name": "g", "graph": inner}}, tensor("x")]
        inner = graph([higher_order("wrap_with_set_grad_enabled", arguments)], types, "y")
    return with_graph(inner).zipped()


def many_nodes(count):
    empty = b'{"target":"","inputs":[],"outputs":[],"metadata":{}},'
    return with_json(Archive.sample()[GRAPH].replace(b'"nodes": [', b'"nodes": [' + empty * count))


def many_entries(count):
    """PyTorch writes a ZIP64 directory, whose count is forged here."""
    contents = bytearray(SAMPLE.read_bytes())
    struct.pack_into("<Q", contents, contents.rindex(b"PK\x06\x06") + 32, count)
    return contents


def symbols(prefix, count):
    return ", ".join(f"Symbol('{prefix}{i}', integer=True)" for i in range(count))


PAST_A_LIMIT = {
    "entries": (lambda: many_entries(1_000_001), "1000000 files"),
    "inflated": (lambda: claiming("weight_0", 64 << 30), f"{64 << 30} bytes inflated"),
    "json_size": (lambda: claiming(GRAPH, (2 << 30) + 1), f"{2 << 30} bytes of JSON"),
    "config_size": (lambda: claiming(WEIGHTS_CONFIG, (2 << 30) + 1), f"{2 << 30} bytes of JSON"),
    "json_depth": (lambda: with_json(b"[" * 100_000 + b"]" * 100_000), "1024 levels of JSON"),
    "nodes": (lambda: many_nodes(4_000_001), "4000000 nodes"),
    "rank": (
        lambda: with_graph(graph([], {"x": tensor_type(*[1] * 65)}, "x")).zipped(),
        "64 dimensions",
    ),
    "weight_rank": (lambda: with_bias(**tensor_type(*[1] * 65)), "64 dimensions"),
    "subgraphs": (lambda: nested_subgraphs(33), "32 levels of nested subgraphs"),
    "long_sum": (lambda: with_size(f"Add({symbols('a', 100_000)})"), "4096 parts"),
    "product_of_sums": (
        lambda: with_size(f"Mul(Add({symbols('a', 2000)}), Add({symbols('b', 2000)}))"),
        "4096 parts",
    ),
    "powers": (lambda: with_size("Pow(" * 20 + SYMBOL + ", 16)" * 20), "4096 parts"),
    "deep_size": (lambda: with_size("(" * 100_000 + "1" + ")" * 100_000), "128 levels in a size"),
    "symbol_name": (lambda: with_size(symbols("a" * 256, 1)), "256 bytes in a symbol"),
    "pickle_size": (lambda: with_pickle(b"N" * (64 << 20)), f"{64 << 20} bytes of a pickle"),
    "pickle_objects": (lambda: with_pickle(b"N" * 2_500_001), "2500000 objects"),
    "pickle_marks": (lambda: with_pickle(b"(" * 100_000), "256 levels of nesting"),
    "pickle_tuples": (lambda: with_pickle(b"N" + b"\x85" * 100_000), "256 levels of nesting"),
    "expanded_weight": (
        lambda: with_bias(sizes=integers(1 << 40), strides=integers(0)),
        f"{4 << 30} bytes of an expanded weight",
    ),
}


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_past_a_limit(kind):
    make, limit = PAST_A_LIMIT[kind]
    done = convert_capped(make())
    assert done.returncode == 2, done.stderr
    assert f"the limit of {limit}" in done.stderr
    assert not list(Path().iterdir())


def test_at_the_limits():
    highest_rank = with_graph(graph([], {"x": tensor_type(*[1] * 64)}, "x")).zipped()
    for contents in (nested_subgraphs(32), highest_rank, with_size(f"Add({symbols('a', 4095)})")):
        Path("large.pt2").write_bytes(contents)
        done = run_capped("inspect", "large.pt2")
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("length", "is_folded"), [(4096, True), (4097, False), (1 << 40, False)])
def test_only_small_constants_are_folded(length, is_folded):
    arange = node("aten.arange.default", "y", {"end": {"as_int": length}})
    types = {"x": tensor_type(2), "y": tensor_type(length, dtype=5)}
    done = convert_capped(with_graph(graph([arange], types, "y")).zipped())
    assert done.returncode == 0, done.stderr
    assert (b"Range" not in Path("out.onnx").read_bytes()) == is_folded


def test_loops_within_conditions_are_lowered_once():
    types = dict.fromkeys("xy", tensor_type()) | {"more": tensor_type(dtype=12)}
    body = graph([node("aten.sin.default", "y", {"self": tensor("x")})], types, "y")
    test = node("aten.gt.Scalar", "more", {"self": tensor("y"), "other": {"as_int": 0}})
    nodes = body["nodes"]
    for _ in range(30):
        blocks = [{"as_graph": {"graph": g}} for g in (graph([*nodes, test], types, "more"), body)]
        arguments = [*blocks, {"as_tensors": [{"name": "x"}]}, {"as_tensors": []}]
        nodes = [higher_order("while_loop", arguments)]
    done = convert_capped(with_graph(graph(nodes, types, "y")).zipped())
    assert done.returncode == 0, done.stderr


def overlapping_entries():
    archive = Archive.sample()
    return archive.zipped(compress_size=("weight_0", len(archive.zipped()) - 100))


def with_path(path):
    archive = Archive.sample()
    with archive.json(WEIGHTS_CONFIG) as config:
        config["config"]["conv.bias"]["path_name"] = path
    return archive.zipped()


MALFORMED = {
    "offset": (lambda: with_bias(storage_offset={"as_int": 1}), "conv.bias needs 20 bytes"),
    "negative_offset": (lambda: with_bias(storage_offset={"as_int": -1}), "impossible"),
    "stride": (lambda: with_bias(strides=integers(2)), "conv.bias needs 28 bytes"),
    "negative_stride": (lambda: with_bias(strides=integers(-1)), "impossible"),
    "size": (lambda: with_bias(sizes=integers(5)), "conv.bias needs 20 bytes"),
    "overflow": (lambda: with_bias(strides=integers(1 << 62)), "overflows"),
    "path": (lambda: with_path("../../archive_format"), "lacks the entry"),
    "overlap": (overlapping_entries, "entries overlap"),
    "inflated_size": (lambda: claiming("weight_0", 32 << 30), "a size that it cannot have"),
    "graph_checksum": (lambda: Archive.sample().zipped(CRC=(GRAPH, 1)), "CRC-32"),
    "config_checksum": (lambda: Archive.sample().zipped(CRC=(WEIGHTS_CONFIG, 1)), "CRC-32"),
    "weight_checksum": (lambda: Archive.sample().zipped(CRC=("weight_0", 1)), "CRC-32"),
    "pickle_memo": (lambda: with_pickle(b"N" + b"\x94" * 20_000_000), "more objects than it has"),
}


@pytest.mark.parametrize("out", ["out.onnx", "out.pte"])
@pytest.mark.parametrize("kind", MALFORMED)
def test_malformed(kind, out):
    make, cause = MALFORMED[kind]
    done = convert_capped(make(), out)
    assert done.returncode == 2, done.stderr
    assert cause in done.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("command", "words"), [("check", "damage to the others"), ("convert", "checksums unchecked")]
)
def test_help_says_what_is_left_unread(command, words):
    assert words in " ".join(run_pt2c(command, "--help").stdout.split())


def test_a_pickle_is_never_run():
    """If it were, it would make a folder."""
    done = convert_capped(with_pickle(b"}U\x01wcos\nmkdir\nU\x04made\x85Rs"))
    assert done.returncode == 2, done.stderr
    assert "another Python object" in done.stderr
    assert not list(Path().iterdir())


def test_bit_flips_and_truncations():
    verdicts, faults = try_damage(600)
    assert not faults
    assert verdicts["refused"] > verdicts["same"] > 0


def test_a_long_chain_needs_no_deep_stack():
    assert not try_chain(60_000)

"""`pt2c report`, in a real browser."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from browser import Browser
from editing import Archive, graph, node, tensor, tensor_type, with_graph
from quantized import Layer, qdq
from selenium.webdriver import Keys
from support import SAMPLE, run_pt2c, save
from torch import nn


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium):
    yield chromium
    assert chromium.complaints() == []


@torch.library.custom_op("report_test::opaque", mutates_args=())
def opaque(x: torch.Tensor) -> torch.Tensor:
    return x + 1


opaque.register_fake(torch.empty_like)


class Block(nn.Module):
    def __init__(self, last=torch.tanh):
        super().__init__()
        self.up, self.down, self.last = nn.Linear(4, 8), nn.Linear(8, 4), last
        self.act = nn.ReLU()

    def forward(self, x):
        y = self.act(self.down(self.act(self.up(x))))
        return x + self.last(y)


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    """Three blocks, of which the second cannot be converted."""
    path = tmp_path_factory.mktemp("report") / "blocks.pt2"
    model = nn.Sequential(Block(), Block(opaque), Block())
    torch.export.save(torch.export.export(model, (torch.ones(2, 4),)), path)
    return path


def test_verdicts_and_diagnostics_are_those_of_check(page, blocks):
    page.open(blocks)
    for target in "onnx", "executorch", "aten", "core", "edge":
        answer = json.loads(run_pt2c("check", blocks, "--target", target, "--format=json").stdout)
        page.click(f"#targets button:nth-of-type({page.each('#targets b').index(target) + 1})")
        assert page.text("#targets [aria-checked=true] .sign") == "✕"
        page.click("[aria-controls=diagnostics]")
        cards = page.each("#diagnostics article")
        for card, expected in zip(cards, answer["diagnostics"], strict=True):
            assert f"[{expected['code']}] {expected['message']}" in card
            assert all(location["source"] in card for location in expected["locations"][:3])
    page.open(SAMPLE, "--target", "onnx", "--target", "core")
    assert page.each("#targets b") == ["onnx", "core"]
    assert page.each("#targets .sign") == ["✓", "✕"]


def test_a_click_on_a_node_tells_its_types_its_source_and_why_it_was_refused(page, blocks):
    page.open(blocks)
    assert page.labels(".item.error") == ["opaque, float32[2, 4], Refused"]
    page.click(".item.error")
    details = page.text("#details")
    assert "E0301 report_test::opaque has no ONNX lowering" in details
    assert "return x + self.last(y)" in details
    assert "relu_3: float32[2, 4]" in details
    page.click("#details .link", "add_1")
    assert "Supported" in page.text("#details")


def test_modules_fold_and_search_unfolds_them(page, blocks):
    page.open(blocks)
    page.click("#close-all")
    assert page.labels(".item.closed") == [
        "0, Block, 6 nodes, Supported",
        "1, Block, 6 nodes, Refused",
        "2, Block, 6 nodes, Supported",
    ]
    page.click(".item.closed")
    assert len(page.labels(".item.call")) == 6
    page.find("#search").send_keys("2.DOWN linear")
    assert page.text("#matches") == "1 found"
    page.press(Keys.ENTER)
    assert page.text("#details h2") == "linear_5"
    assert len(page.labels(".item.closed")) == 1


def test_the_keyboard_reaches_everything(page, blocks):
    page.open(blocks)
    page.press(Keys.TAB, Keys.TAB)
    page.press(Keys.RIGHT)
    assert page.text("#targets [aria-checked=true] b") == "executorch"
    page.press("/")
    page.press(Keys.ESCAPE)
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN)
    assert page.text("#details h2") == "linear"
    page.press(Keys.LEFT, Keys.LEFT)
    assert page.find("#selected").get_attribute("aria-expanded") == "false"
    page.press("n")
    assert page.text("#details h2") == "opaque"
    page.press(Keys.ENTER)
    page.press(Keys.TAB)
    page.press(Keys.ENTER)
    assert page.text("#details h2") == "relu_3"


# Follows the drawn lines from box to box, by their coordinates alone.
DRAWN_EDGES = """
const boxes = camera.scene.items.filter((item) => item.node);
const key = (x, y) => `${x.toFixed(2)} ${y.toFixed(2)}`;
const starting = Map.groupBy(camera.scene.lines, (line) => key(line.x1, line.top));
const spans = (box, x) => box.x < x && x < box.x + box.width;
const touches = (box, x, y, edge) => spans(box, x) && Math.abs(y - edge) < 0.01;
const follow = (line) => {
  const crosses = (b) => spans(b, line.x1) && b.y < line.bend && b.y + b.height > line.top + 1;
  if (boxes.some(crosses)) return ["a line through a box"];
  const end = boxes.find((box) => touches(box, line.x2, line.bottom, box.y));
  return end ? [end.node.name] : starting.get(key(line.x2, line.bottom)).flatMap(follow);
};
const reaches = (a, b) => a.x + a.width > b.x && a.y + a.height > b.y;
const overlap = (a, b) => a !== b && reaches(a, b) && reaches(b, a);
if (boxes.some((a) => boxes.some((b) => overlap(a, b)))) return [["boxes", "overlap"]];
return boxes.flatMap((box) => camera.scene.lines
  .filter((line) => touches(box, line.x1, line.top, box.y + box.height))
  .flatMap(follow).map((end) => [box.node.name, end]));
"""


def test_the_drawn_lines_are_the_graphs_edges(page):
    layer = nn.TransformerDecoderLayer(8, 2, 16)
    model, args = nn.TransformerDecoder(layer, 2).eval(), (torch.ones(3, 1, 8), torch.ones(5, 1, 8))
    program = torch.export.export(model, args)
    torch.export.save(program, "model.pt2")
    page.open(Path("model.pt2"))
    page.click("#open-all")

    def drawn_as(node):
        return node.args[0].name if node.name.startswith("getitem") else node.name

    edges = {
        (drawn_as(source), user.name)
        for user in program.graph.nodes
        for source in user.all_input_nodes
        if not source.name.startswith("p_") and not user.name.startswith(("getitem", "output"))
    }
    last = program.graph_signature.user_outputs[0]
    drawn = page.driver.execute_script(DRAWN_EDGES)
    assert sorted(map(tuple, drawn)) == sorted([*edges, (last, last)])


def test_a_refusal_in_a_branch_marks_no_namesake_outside_it(page):
    def model(x):
        x = x.sin()
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,))

    archive = Archive(save(model, (torch.ones(3),)).read_bytes())
    with archive.json() as program:
        true_branch = program["graph_module"]["graph"]["nodes"][-1]["inputs"][1]["arg"]
        true_branch["as_graph"]["graph"]["nodes"][0]["target"] = "torch.ops.mylib.sin.default"
    page.open(archive.save())
    sines = [label for label in page.labels(".item.call") if label.startswith("sin")]
    assert [label.split(", ")[-1] for label in sines] == ["Supported", "Refused"]


def test_no_node_of_a_malformed_graph_is_called_supported(page):
    nodes = [
        node("aten.sin.default", "a", {"self": tensor("b")}),
        node("aten.cos.default", "b", {"self": tensor("x")}),
    ]
    flags = "--ignore", "W0108"
    page.open(with_graph(graph(nodes, dict.fromkeys("xab", tensor_type(2)), "a")).save(), *flags)
    assert [label.split(", ")[-1] for label in page.labels(".call")] == ["Refused", "Not checked"]


MARKUP = "</script><img src=x onerror=alert(1)><!--<script>&amp'\"\u202e"


def test_markup_in_a_name_stays_text(page):
    model = nn.Sequential()
    model.add_module("placeholder", Block(lambda x: opaque(x)))
    archive = Archive(save(model, (torch.ones(2, 4),)).read_bytes())
    for name, entry in archive.entries.items():
        if name.endswith(".json"):
            markup = json.dumps(MARKUP)[1:-1].encode()
            renamed = re.sub(rb"(?<!_)placeholder|self\.last", lambda _, new=markup: new, entry)
            archive.entries[name] = renamed
    page.open(archive.save(Path("<u>model.pt2")))
    shown = MARKUP.replace("\u202e", r"\xe2\x80\xae")
    assert page.text("h1") == "<u>model.pt2"
    assert page.labels(".item.open")[0].startswith(shown)
    page.click(".item.error")
    assert page.text("#details").count(shown) == 2
    for panel in "weights", "diagnostics":
        page.click(f"[aria-controls={panel}]")
        assert shown in page.text(f"#{panel}")
    assert page.each("img, u") == []


def test_weights_by_module_count_a_tied_one_once(page):
    page.open(SAMPLE)
    page.click("[aria-controls=weights]")
    summary = json.loads(run_pt2c("inspect", SAMPLE, "--format", "json").stdout)
    size, count = (summary["parameters"][k] + summary["buffers"][k] for k in ("bytes", "tensors"))
    assert page.text("#weights h2") == f"{size} B in {count} tensors"
    assert page.text("#weights summary").split() == ["conv", "2", "tensors", "448", "B"]
    page.click("#weights summary", "second")
    page.driver.execute_async_script("setTimeout(arguments[0], 50)")
    assert "tied to first.weight" in page.text("#weights")


def test_the_memory_plan_is_that_of_convert(page, blocks):
    archive = save(lambda x: x.sin().repeat(4).cos().amax(), (torch.ones(8).double(),))
    page.open(archive)
    page.click("[aria-controls=memory]")
    assert re.search(r"arena of 512 ", run_pt2c("convert", archive, "-o", "out.pte").stdout)
    heading, moment = page.each("#memory h2")
    assert heading.startswith("An arena of 512 B")
    assert moment.endswith("512 B in 2 tensors")
    assert page.each("#memory td .link") == ["repeat", "cos"]
    page.find("#memory input").send_keys(Keys.HOME)
    assert page.each("#memory h2")[1] == "At the start: 64 B in 1 tensor"
    page.open(blocks)
    assert page.each("#memory h2") == ["There is no memory plan"]


class TwoConvolutions(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = Layer(torch.conv2d, 8, 3, 3, 3), Layer(torch.conv2d, 8, 8, 3, 3)

    def forward(self, x):
        x = qdq(self.first(qdq(x)))
        return qdq(self.second(qdq(torch.max_pool2d(x, 2))))


def test_nodes_are_coloured_by_partition(page):
    archive = save(TwoConvolutions(), (torch.randn(1, 3, 8, 8),))
    flags = "--target", "neutron", "--exclude", "max_pool2d"
    answer = json.loads(run_pt2c("partition", archive, *flags, "--format", "json").stdout)
    assert len(answer["partitions"]) > 1
    page.open(archive, *flags)
    page.click("#open-all")
    page.click("#zoom-fit")
    drawn = page.each(".call", "[e.item.node.name, e.getAttribute('aria-label').split(', ').pop()]")
    assert dict(drawn) == {
        each["name"]: "CPU" if each["partition"] is None else f"Partition {each['partition']}"
        for each in answer["nodes"]
    }
    page.find("#search").send_keys("aten::max_pool2d", Keys.ENTER)
    (pool,) = (each for each in answer["nodes"] if each["name"] == "max_pool2d")
    assert pool["reason"] in page.text("#details")


def test_light_and_dark(page):
    def brightness():
        (colour,) = page.each("body", "getComputedStyle(e).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    page.open(SAMPLE)
    page.set_scheme("dark")
    assert brightness() < 40
    page.set_scheme("light")
    assert brightness() > 215
    page.click("#theme")
    assert brightness() < 40


def test_ten_thousand_nodes_without_modules(page):
    names = ["x", "x", "x", *(f"v{i}" for i in range(10_000))]
    nodes = [
        node("aten.add.Tensor", name, {"self": tensor(names[i + 2]), "other": tensor(names[i])})
        for i, name in enumerate(names[3:])
    ]
    nodes[7_777]["target"] = "torch.ops.mylib.add.default"
    page.open(with_graph(graph(nodes, dict.fromkeys(names, tensor_type(2)), names[-1])).save())
    assert Path("report.html").stat().st_size < 5e6
    page.click("#open-all")
    page.click("#next-problem")
    assert page.text("#details h2") == "v7777"
    assert page.find("#selected").is_displayed()
    page.click("#zoom-fit")
    # Only what is near the view is drawn.
    assert 50 < len(page.labels()) < 500


def test_a_report_is_the_same_each_time_and_overwrites_no_model():
    for name in "first.html", "second.html":
        assert run_pt2c("report", SAMPLE, "-o", name).returncode == 0
    assert Path("first.html").read_bytes() == Path("second.html").read_bytes()
    assert not re.search(r"(src|href)=|url\(|https?:", Path("first.html").read_text())
    shutil.copy(SAMPLE, "model.html")
    assert run_pt2c("report", "model.html", "-o", "./model.html").returncode == 2
    assert Path("model.html").read_bytes() == SAMPLE.read_bytes()

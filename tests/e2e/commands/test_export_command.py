"""`pt2c export`, on small models in folders. With the mark `pretrained`, on real ones by name."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from coreai_runtime import use_apple_packages
from generation import small_config, small_decoder
from runtimes import onnx_session
from safetensors.torch import load_file, save_file
from support import assert_computes, op_types, run_pt2c
from torch import nn

import pt2c

FORMATS = ["onnx", "pte", "tflite", "aimodel"]
WORDS = "[UNK] the train to coast leaves at nine and we should not miss it rains , ."


@pytest.fixture(autouse=True)
def _with_apple_packages():
    use_apple_packages()


def saved(model, with_tokenizer=False, **options):
    model.save_pretrained("source", **options)
    if with_tokenizer:
        vocabulary = {word: i for i, word in enumerate([*WORDS.split(), "[PAD]", "[CLS]", "[SEP]"])}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained("source")
    return Path("source")


def exported(source, to="onnx", **options):
    result = pt2c.export_pretrained(source, f"out/model.{to}", verify=True, **options)
    assert result.verified, result.verified
    return result


def greedy_tokens(path, prompt, count):
    from pt2c._pretrained.running import Generator

    generator, tokens = Generator(Path(path)), []
    for _ in range(count):
        tokens.append(int(generator.feed(tokens[-1:] or prompt).argmax()))
    return tokens


@torch.no_grad()
def eager_tokens(model, prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(model(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax()))
    return tokens[len(prompt) :]


@pytest.mark.parametrize("to", FORMATS)
def test_a_decoder_fills_its_context(to):
    model, prompt = small_decoder("llama", tie_word_embeddings=True), list(range(3, 73))
    assert not exported(saved(model), to, context=80).notes
    assert greedy_tokens(f"out/model.{to}", prompt, 11) == eager_tokens(model, prompt, 11)


def test_genai_generates_from_one_token_in_a_shared_cache():
    import onnxruntime_genai as og

    model = small_decoder("qwen3", head_dim=16, eos_token_id=127)
    exported(saved(model), context=32)
    assert "GroupQueryAttention" in op_types(Path("out/model.onnx"))
    assert json.loads(Path("out/genai_config.json").read_text())["search"][
        "past_present_share_buffer"
    ]
    loaded = og.Model("out")
    generator = og.Generator(loaded, og.GeneratorParams(loaded))
    generator.append_tokens([5])
    for _ in range(8):
        generator.generate_next_token()
    assert list(generator.get_sequence(0))[1:9] == eager_tokens(model, [5], 8)


def test_sharded_bfloat16_weights_that_are_fused_on_loading_are_not_read(monkeypatch):
    from pt2c._pretrained.checkpoint import Part

    model = small_decoder("mixtral", num_local_experts=4).bfloat16()
    source = saved(model, max_shard_size="60KB")
    assert "experts.3.w1" in (source / "model.safetensors.index.json").read_text()
    monkeypatch.setattr(Part, "load", lambda part: pytest.fail(f"{part.name} was read"))
    exported(source, context=16)


def test_a_decoder_for_a_gpu_is_float16():
    model = small_decoder("llama")
    exported(saved(model), context=16, device="gpu")
    assert onnx_session(Path("out/model.onnx")).get_inputs()[-1].type == "tensor(float16)"
    assert json.loads(Path("out/genai_config.json").read_text())["search"][
        "past_present_share_buffer"
    ]


@pytest.mark.parametrize("to", ["onnx", "pte"])
def test_a_recurrent_model_works_without_a_cache(to):
    (note,) = exported(saved(small_decoder("mamba", state_size=4)), to, context=16).notes
    assert "it has no cache" in note


def test_positions_that_start_after_the_padding_token():
    exported(saved(small_decoder("roberta", is_decoder=True)), context=16)


def test_a_model_that_attends_to_later_tokens_is_refused():
    with pytest.raises(pt2c.Error, match="attends to later tokens"):
        exported(saved(small_decoder("roberta", is_decoder=False)), context=16)


@pytest.mark.parametrize("to", FORMATS)
def test_an_encoder_decoder_stores_its_decoder_once(to):
    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 2048, "num_layers": 1, "vocab_size": 32}
    config = transformers.T5Config(**sizes, num_heads=4, decoder_start_token_id=0)
    model = transformers.T5ForConditionalGeneration(config)
    exported(saved(model), to, context=32)
    written = sum(each.stat().st_size for each in Path("out").rglob("*") if each.is_file())
    assert written < 1.15 * 4 * model.num_parameters()


def sentence_model():
    source = saved(transformers.AutoModel.from_config(small_config("bert")), with_tokenizer=True)
    steps = [
        {"path": path, "type": f"sentence_transformers.models.{kind}"}
        for path, kind in [("", "Transformer"), ("1", "Pooling"), ("2", "Normalize")]
    ]
    (source / "modules.json").write_text(json.dumps(steps))
    (source / "1").mkdir()
    (source / "1/config.json").write_text('{"pooling_mode_mean_tokens": true}')
    return source


def test_a_sentence_embedding_is_the_normalised_mean_of_its_own_tokens():
    source = sentence_model()
    exported(source)
    batch = transformers.AutoTokenizer.from_pretrained("out")(["it rains .", "the"], padding=True)
    (got,) = onnx_session(Path("out/model.onnx")).run(["sentence_embedding"], dict(batch))
    alone = torch.tensor([batch["input_ids"][1][:3]])
    mean = transformers.AutoModel.from_pretrained(source)(alone).last_hidden_state.mean(1)
    np.testing.assert_allclose(got[1], nn.functional.normalize(mean).detach()[0], atol=1e-5)


def test_the_command_calibrates_on_text():
    text = "\r\n\r\n".join(" ".join(np.roll(WORDS.split(), i)[:9]) for i in range(12))
    Path("notes.TXT").write_text(text, encoding="utf-16")
    flags = "--calibrate", "notes.TXT", "--quantize", "int8", "--verify"
    done = run_pt2c("export", sentence_model(), "-o", "out/model.onnx", *flags)
    assert done.returncode == 0, done.stderr
    assert "of 12 samples" in done.stdout
    assert "wrote out/model.onnx" in done.stdout


@pytest.mark.parametrize("to", ["onnx", "pte"])
def test_an_encoder_decoder_is_calibrated_on_its_own_answers(to):
    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 64, "num_layers": 1, "vocab_size": 32}
    config = transformers.T5Config(**sizes, num_heads=4, decoder_start_token_id=0)
    source = sentence_model()
    transformers.T5ForConditionalGeneration(config).save_pretrained("t5")
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained("t5")
    Path("notes.txt").write_text("\n\n".join(" ".join(np.roll(WORDS.split(), i)) for i in range(6)))
    exported("t5", to, context=16, calibrate="notes.txt", quantize="int8")


def drop_a_weight(source):
    tensors = load_file(source / "model.safetensors")
    del tensors["model.layers.1.mlp.up_proj.weight"]
    save_file(tensors, source / "model.safetensors")


def ask_for_code(source):
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    (source / "config.json").write_text(json.dumps(config))
    (source / "mine.py").write_text("open('ran', 'w')")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (drop_a_weight, "no tensor that fits the weight model.layers.1.mlp.up_proj.weight"),
        (
            lambda source: (source / "model.safetensors").unlink(),
            "lacks its file model.safetensors",
        ),
        (lambda source: os.truncate(source / "model.safetensors", 999), "cannot read"),
        (lambda source: (source / "config.json").unlink(), "has no config.json"),
        (ask_for_code, "pass --trust-remote-code"),
    ],
)
def test_a_bad_folder_gets_one_message_and_nothing_is_written(spoil, message):
    spoil(saved(small_decoder("llama")))
    with pytest.raises(pt2c.Error, match=message):
        pt2c.export_pretrained("source", "out/model.onnx", context=16)
    assert [each.name for each in Path().iterdir()] == ["source"]


def test_a_failed_conversion_leaves_the_earlier_files():
    Path("out").mkdir()
    Path("out/model.onnx").write_text("earlier")
    with pytest.raises(pt2c.Error, match="opset"):
        pt2c.export_pretrained(sentence_model(), "out/model.onnx", opset=5)
    assert [each.read_text() for each in Path("out").iterdir()] == ["earlier"]


def test_a_name_that_cannot_be_downloaded():
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = run_pt2c("export", "nobody/nothing", "-o", "model.onnx", env=environment)
    assert (done.returncode, done.stderr.count("error")) == (2, 1)
    assert "cannot download nobody/nothing" in done.stderr


def test_convert_takes_the_weights_of_a_meta_model_from_a_checkpoint():
    model, x = nn.Linear(8, 6), torch.randn(2, 8)
    with torch.device("meta"):
        program = torch.export.export(nn.Sequential(nn.Linear(8, 6)), (torch.empty(2, 8),))
    torch.export.save(program, "model.pt2")
    assert "--checkpoint" in run_pt2c("convert", "model.pt2", "-o", "model.onnx").stderr
    top, bottom = (each.clone() for each in model.weight.data.chunk(2))
    save_file({"top": top, "bottom": bottom, "bias": model.bias.data}, "a.safetensors")
    with pytest.raises(pt2c.Error, match=r"no tensor for the weight 0\.weight"):
        pt2c.convert("model.pt2", "model.onnx", checkpoint="a.safetensors")
    index = {"weight_map": {"top": "a.safetensors"}, "parts": {"0.weight": ["top", "bottom"]}}
    Path("index.json").write_text(json.dumps(index))
    pt2c.convert("model.pt2", "model.onnx", checkpoint="index.json")
    assert_computes(Path("model.onnx"), model, (x,))


@pytest.mark.pretrained
@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize(
    "name",
    [
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "distilbert/distilgpt2",
        "openai/whisper-tiny",
        "google/flan-t5-small",
        "sentence-transformers/all-MiniLM-L6-v2",
        "timm/resnet18.a1_in1k",
        "facebook/detr-resnet-50",
    ],
)
def test_a_real_model_by_its_name(name, to):
    exported(name, to, context=128)

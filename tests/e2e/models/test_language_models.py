"""Language models write the tokens that PyTorch does, and their attention is one kernel."""

import functools
from collections import Counter
from pathlib import Path

import onnxruntime_genai as og
import pytest
import torch
import transformers
from executorch.exir._serialize._program import deserialize_pte_binary
from generation import (
    LAYERS,
    PHASES,
    converted_decoder,
    eager_decoder,
    export_phases,
    greedy_tokens,
    load_program,
    onnx_methods,
    pte_methods,
    small_decoder,
)
from support import convert, op_types, run
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoModelForSpeechSeq2Seq
from transformers.integrations.executorch import TorchExportableModuleForDecoderOnlyLM

STEPS, WINDOW = 64, 8


def tokens(rows):
    """Of two rows, the first is padded on the left."""
    mask = torch.ones(rows, 5, dtype=torch.int64)
    mask[: rows - 1, :2] = 0
    return {"input_ids": torch.randint(3, 128, (rows, 5)) * mask, "attention_mask": mask}


def small_t5():
    sizes = {"vocab_size": 128, "d_model": 32, "d_kv": 8, "d_ff": 48, "num_heads": 4}
    config = transformers.T5Config(
        **sizes, num_layers=LAYERS, decoder_start_token_id=0, initializer_factor=2.0
    )
    return AutoModelForSeq2SeqLM.from_config(config).eval()


def pretrained(kind, name):
    return kind.from_pretrained(name, dtype=torch.float32).eval()


def english_whisper():
    """Left to detect the language, the exporter takes that call for the prefill."""
    model = pretrained(AutoModelForSpeechSeq2Seq, "openai/whisper-tiny")
    model.generation_config.language = "en"
    return model


def case(name, model, prompt, **marks):
    return pytest.param(model, prompt, id=name, **marks)


def small(kind, rows=2, **settings):
    return case(kind, lambda: small_decoder(kind, **settings), lambda: tokens(rows))


def real(kind, name, prompt):
    return case(name, lambda: pretrained(kind, name), prompt, marks=pytest.mark.pretrained)


def calls_by_method(path, kernel):
    plans = deserialize_pte_binary(Path(path).read_bytes()).program.execution_plan
    return {
        plan.name: sum(
            plan.operators[each.instr_args.op_index].name == kernel
            for each in plan.chains[0].instructions
            if hasattr(each.instr_args, "op_index")
        )
        for plan in plans
    }


@pytest.mark.parametrize(
    ("build", "make_prompt"),
    [
        small("qwen3", rows=1, head_dim=16),
        small("phi3", partial_rotary_factor=0.5),
        small("mistral", sliding_window=WINDOW),
        small(
            "gemma3_text",
            head_dim=16,
            sliding_window=WINDOW,
            layer_types=["sliding_attention", "full_attention"],
        ),
        case("t5", small_t5, lambda: tokens(2)),
        real(AutoModelForCausalLM, "HuggingFaceTB/SmolLM2-135M-Instruct", lambda: tokens(1)),
        real(AutoModelForCausalLM, "distilbert/distilgpt2", lambda: tokens(2)),
        real(AutoModelForSeq2SeqLM, "google/flan-t5-small", lambda: tokens(2)),
        case(
            "openai/whisper-tiny",
            english_whisper,
            lambda: {"input_features": torch.randn(1, 80, 3000)},
            marks=pytest.mark.pretrained,
        ),
    ],
)
def test_greedy_tokens_are_those_of_pytorch(build, make_prompt):
    model, prompt = build(), make_prompt()
    expected = greedy_tokens(model, prompt, STEPS, eager_decoder(model))
    archives = export_phases(model, prompt)
    longest = getattr(model.config, "max_source_positions", max(96, model.config.hidden_size))
    layers = model.config.num_hidden_layers * (2 if model.config.is_encoder_decoder else 1)

    def assert_generates(methods):
        decoder = converted_decoder(archives, methods, WINDOW)
        assert greedy_tokens(model, prompt, STEPS, decoder) == expected

    assert_generates(onnx_methods(archives))
    for options in ({"opset": 23}, {"runtime": "onnxruntime"}):
        assert_generates(onnx_methods(archives, **options))
        for phase in archives:
            nodes = Counter(op_types(Path(f"{phase}.onnx")))
            assert nodes["Attention"] + nodes["GroupQueryAttention"] == layers
            if model.config.model_type in ("llama", "qwen3"):  # One row: no mask is left.
                assert nodes["ReduceMax"] == 0
                assert nodes["Transpose"] == model.config.tie_word_embeddings or phase == "prefill"
    assert_generates(pte_methods(archives, longest))
    assert_generates(pte_methods(archives, longest, runtime="executorch-llm"))
    # That kernel takes one mask for all rows and heads, which rules out padding and T5's bias.
    # Attention to an encoder has no mask, and runs on XNNPACK.
    if len(expected) == 1:
        fused = calls_by_method("model.pte", "llama::custom_sdpa")
        assert [fused[phase] for phase in PHASES] == [model.config.num_hidden_layers] * 2


@functools.cache
def _static_program():
    torch.manual_seed(0)
    model = small_decoder("llama")
    model.generation_config.update(
        cache_implementation="static", cache_config={"batch_size": 1, "max_cache_len": 80}
    )
    length = torch.export.Dim("length", max=79)
    return model, TorchExportableModuleForDecoderOnlyLM(model, 1, 80).export(
        input_ids=torch.tensor([[1, 2, 3]]),
        cache_position=torch.arange(3),
        dynamic_shapes={"input_ids": {1: length}, "cache_position": {0: length}},
        strict=False,
    )


def static_decoder():
    """A model, and an archive of it whose cache is state."""
    model, program = _static_program()
    torch.export.save(program, "decoder.pt2")
    torch.manual_seed(1)  # Whether or not the program was cached.
    return model, Path("decoder.pt2")


def by_position(prefill, decode):
    def next_logits(inputs):
        ids, positions = inputs["input_ids"], inputs["position_ids"][0]
        return (prefill if ids.numel() > 1 else decode)([ids.contiguous(), positions.clone()])[-1]

    return next_logits


@pytest.mark.parametrize("flags", ["", "--delegate none", "--runtime executorch-llm"])
def test_a_cache_is_updated_in_place(flags):
    (model, archive), prompt = static_decoder(), tokens(1)
    out = convert(archive, Path("model.pte"), *flags.split())
    step = load_program(out).load_method("forward").execute
    got = greedy_tokens(model, prompt, STEPS, by_position(step, step))
    assert got == greedy_tokens(model, prompt, STEPS, eager_decoder(model))
    assert calls_by_method(out, "aten::index_put_")["forward"] == 2 * LAYERS
    assert calls_by_method(out, "aten::index_put")["forward"] == 0
    assert calls_by_method(out, "llama::custom_sdpa")["forward"] == LAYERS * ("llm" in flags)


@pytest.mark.parametrize("flags", ["", "--runtime executorch-llm"])
@pytest.mark.parametrize("start", [78, 80])
def test_a_position_beyond_the_cache_fails(flags, start):
    out = convert(static_decoder()[1], Path("model.pte"), *flags.split())
    with pytest.raises(Exception, match="execute"):
        run(out, tokens(1)["input_ids"].numpy(), torch.arange(start, start + 5).numpy())


def test_methods_share_their_weights_and_their_state():
    (model, archive), prompt = static_decoder(), tokens(1)
    alone = convert(archive, Path("alone.pte"))
    Path("decode.pt2").write_bytes(archive.read_bytes())
    constants = ["--constant", "get_eos_ids=2,7", "--constant", "name=small"]
    out = convert(
        f"prefill={archive}", Path("model.pte"), "decode.pt2", "--share-state", *constants
    )
    weights = 4 * sum(each.numel() for each in model.parameters())
    assert out.stat().st_size < alone.stat().st_size + weights / 3
    method = load_program(out).load_method
    assert (method("get_eos_ids").execute([]), method("name").execute([])) == ([2, 7], ["small"])
    phases = [method(phase).execute for phase in PHASES]
    got = greedy_tokens(model, prompt, STEPS, by_position(*phases))
    assert got == greedy_tokens(model, prompt, STEPS, eager_decoder(model))


@pytest.mark.parametrize("flags", ["", "--runtime onnxruntime"])
def test_genai_generates(flags):
    model, prompt = small_decoder("llama"), tokens(1)
    padded = tokens(2) if flags else prompt
    archive = export_phases(model, padded)["decode"]
    expected = greedy_tokens(model, prompt, STEPS, eager_decoder(model))
    unwritten = f"eos_token_id={min(set(range(3, 128)) - set(expected[0]))}"
    convert(archive, Path("model.onnx"), "--genai", "--constant", unwritten, *flags.split())
    loaded = og.Model(".")
    options = og.GeneratorParams(loaded)
    options.set_search_options(max_length=5 + STEPS)
    generator = og.Generator(loaded, options)
    generator.append_tokens(prompt["input_ids"][0].tolist())
    while not generator.is_done():
        generator.generate_next_token()
    assert [generator.get_sequence(0)[5:].tolist()] == expected
    assert op_types(Path("model.onnx")).count("GroupQueryAttention") == LAYERS * bool(flags)

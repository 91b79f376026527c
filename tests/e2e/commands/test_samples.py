"""The files that `--calibrate` takes, and `--image`."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from calibration_cases import Mobile, Named, decibels, each_format, images, outputs, samples
from flat_models import builtins_in
from PIL import Image
from safetensors.torch import save_file
from support import convert, output_of, run, run_pt2c, save
from tflite_micro.python.tflite_micro import runtime as micro
from torch import nn

import pt2c

MEAN, STD = torch.tensor([0.48, 0.3, 0.6]), torch.tensor([0.2, 0.25, 0.3])
NORMALIZATION = "--mean", "0.48, 0.3,0.6", "--std", "0.2,0.25,0.3"


@pytest.fixture
def archive():
    return save(Mobile().eval(), (images(1),))


def attempt(archive, *paths, flags=()):
    given = [word for each in paths for word in ("--calibrate", each)]
    return run_pt2c("convert", archive, "-o", "out.tflite", "--activations", "int8", *given, *flags)


def bytes_from(archive, *paths, flags=()):
    done = attempt(archive, *paths, flags=flags)
    assert done.returncode == 0, done.stderr
    return Path("out.tflite").read_bytes()


def test_every_way_to_save_the_samples_gives_one_file(archive):
    x = images(12)
    Path("folder/.hidden").mkdir(parents=True)
    for i, each in enumerate(x):
        np.save(f"folder/{i:02}.npy", each if i % 2 else each[None])
    for other in ("notes.txt", "._00.npy", ".hidden/a.npy"):
        Path("folder", other).write_text("no samples")
    np.save("one.npy", np.asfortranarray(x))
    np.savez_compressed("labelled.npz", x=x.double(), labels=np.arange(12))
    np.savez("batches.npz", x[:, None])
    save_file({"x": x}, "UPPER.SAFETENSORS", {"note": "a"})
    halves = samples(x[:5], "a.npz"), samples(x[5:], "b.npz")
    expected = bytes_from(archive, samples(x))
    for paths in (
        ["folder"],
        ["one.npy"],
        ["labelled.npz"],
        ["batches.npz"],
        ["UPPER.SAFETENSORS"],
        halves,
    ):
        assert bytes_from(archive, *paths) == expected, paths


def test_a_static_batch_is_filled_from_the_samples():
    result = pt2c.convert(
        save(Mobile().eval(), (images(4),)),
        "a.onnx",
        calibrate=samples(images(6)),
        activations="int8",
    )
    counts = result.quantized.calibration
    assert (counts.samples, counts.used, counts.held_out) == (6, 6, 0)


class Exploit:
    def __reduce__(self):
        return Path("executed").touch, ()


def with_nan():
    x = images(9)
    x[5, 1, 2, 3] = torch.nan
    return x


BAD_FILES = {
    "name.npz": (lambda f: np.savez(f, y=images(2)), "lacks the input x: it has y"),
    "shape.npz": (lambda f: np.savez(f, x=images(2, 8)), "has float32[2, 3, 8, 8] for the input x"),
    "dtype.npz": (
        lambda f: np.savez(f, x=images(2).byte()),
        "has uint8[1, 3, 16, 16] for the input",
    ),
    "none.npz": (lambda f: np.savez(f, x=images(2)[:0]), "has no samples"),
    "nan.npz": (
        lambda f: np.savez(f, x=with_nan()),
        "sample 5 of nan.npz has a NaN in the input x",
    ),
    "object.npy": (lambda f: np.save(f, np.array([Exploit()])), "pickled Python objects"),
    "text.npy": (lambda f: np.save(f, np.array(["a"])), "which is no number"),
    "swapped.npy": (lambda f: np.save(f, images(2).numpy().astype(">f4")), "big-endian"),
    "short.npy": (lambda f: (np.save(f, images(2)), os.truncate(f, 999)), "truncated"),
    "other.safetensors": (
        lambda f: Path(f).write_text("not a header"),
        "not what safetensors writes",
    ),
    "tensors.pt": (lambda f: torch.save(images(2), f), "is no .npz, .npy or .safetensors file"),
    "missing.npz": (lambda f: None, "No such file"),
    "empty": (lambda f: Path(f).mkdir(), "has no samples"),
    "broken.png": (lambda f: Path(f).write_bytes(b"\x89PNG"), "as a JPEG or a PNG image"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named(archive, name):
    make, message = BAD_FILES[name]
    make(name)
    done = attempt(archive, name, flags=NORMALIZATION)
    assert done.returncode == 2
    assert name in done.stderr
    assert message in done.stderr
    assert not {"out.tflite", "executed"} & {each.name for each in Path().iterdir()}


def pixels(count, size=16):
    return (images(count, size) * 60 + 128).clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous()


def normalized(values):
    return ((values / 255 - MEAN) / STD).permute(0, 3, 1, 2)


def test_images_give_what_their_pixels_would(archive):
    values = pixels(6)
    values[1] = values[1, ..., :1]
    Path("photos/below").mkdir(parents=True)
    for i, each in enumerate(values.numpy()):
        framed = np.pad(each, ((0, 0), (i, i), (0, 0)))
        Image.fromarray(framed).convert(["RGB", "L", "RGBA"][i % 3 if i < 3 else 0]).save(
            f"photos/below/{i}.{'PNG' if i % 2 else 'png'}"
        )
    Path("photos/README").write_text("no image")
    flags = "--image", "x", *NORMALIZATION
    assert bytes_from(archive, "photos", flags=flags) == bytes_from(
        archive, samples(values), flags=flags
    )
    assert "give --mean and --std" in attempt(archive, "photos").stderr


@each_format
def test_a_folder_of_photographs_calibrates_a_model_of_pixels(to):
    model = Mobile().eval()
    Path("photos").mkdir()
    for i, each in enumerate(pixels(24, 50).numpy()):
        Image.fromarray(each).save(f"photos/{i}.{'JPG' if i % 2 else 'jpeg'}", quality=95)
    archive, others = save(model, (images(1),)), pixels(8)
    flags = "--calibrate", "photos", "--activations", "int8", *NORMALIZATION
    floats = convert(archive, archive.with_name(f"floats.{to}"), *flags)
    out = convert(archive, archive.with_suffix(f".{to}"), "--image", "x", *flags)
    with torch.no_grad():
        assert decibels(outputs(out, others), model(normalized(others))) > 26
        assert (
            decibels(outputs(floats, normalized(others).contiguous()), model(normalized(others)))
            > 26
        )
    assert pt2c.verify(archive, out, inputs=[(normalized(others[:1]),)])


def test_a_model_of_pixels_has_no_float_on_a_microcontroller(archive):
    flags = "--image", "x", *NORMALIZATION, "--integer-io", "--device", "micro"
    bytes_from(archive, samples(pixels(8)), flags=flags)
    builtins = builtins_in(Path("out.tflite"))
    assert builtins["QUANTIZE"] == 1
    assert not {"DEQUANTIZE", "CAST"} & set(builtins)
    assert "CPU operators = 0 " in output_of(Path(sys.executable).with_name("vela"), "out.tflite")
    model = micro.Interpreter.from_file("out.tflite", arena_size=1 << 16)
    model.set_input(x := pixels(1).numpy(), 0)
    model.invoke()
    assert np.abs(model.get_output(0) - run(Path("out.tflite"), x)[0].astype(int)).max() <= 3


@each_format
@pytest.mark.parametrize("dynamic", [None, [(0, 2, 3)]], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    "first",
    [nn.Conv2d(3, 4, (5, 3), 2, (2, 1)), nn.Conv2d(3, 3, 3, 1, 1, groups=3), nn.ReLU()],
    ids=str,
)
def test_image_is_exact_up_to_the_edges(to, dynamic, first):
    model, values = Named(first), pixels(2)
    archive = save(model, (images(2),), dynamic)
    out = convert(archive, archive.with_suffix(f".{to}"), "--image", "x", *NORMALIZATION)
    want = model(normalized(values)).detach().numpy()
    np.testing.assert_allclose(run(out, values.numpy())[0], want, atol=2e-5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--image y", "--image y names no input"),
        ("--image x --mean 0.5,0.5", "--mean has 2 numbers, and the image has 3 channels"),
        ("--image x --mean 123,116,103", "--mean is for pixels from 0 to 1"),
        ("--image x --std 0", "--std above 0"),
        ("--image x --mean red", "--mean takes R,G,B in numbers, not `red`"),
    ],
)
def test_a_wrong_image_option(archive, flags, message):
    done = run_pt2c("convert", archive, "-o", "out.onnx", *flags.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_calibration_reports_progress_and_can_be_cancelled(archive):
    def cancel(progress):
        if progress.stage == "running":
            raise KeyboardInterrupt

    path = samples(images(8))
    with pytest.raises(KeyboardInterrupt):
        pt2c.convert(archive, "a.onnx", calibrate=path, activations="int8", progress=cancel)
    assert not Path("a.onnx").exists()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.safetensors", "a.png", "a.jpg"])
def test_a_damaged_file_is_an_error_or_is_read(archive, name):
    if name.endswith("g"):
        Image.fromarray(pixels(1)[0].numpy()).save(name)
    else:
        savers = {
            "npy": np.save,
            "npz": np.savez,
            "safetensors": lambda f, x: save_file({"x": x}, f),
        }
        savers[name[2:]](name, images(2))
    sound, random = Path(name).read_bytes(), np.random.default_rng(0)
    for _ in range(25):
        damaged = bytearray(sound[: random.choice([len(sound), random.integers(1, 200)])])
        damaged[random.integers(min(len(damaged), 200))] = random.integers(256)
        Path(name).write_bytes(damaged)
        done = attempt(archive, name, flags=NORMALIZATION)
        assert done.returncode in (0, 2), done.stderr

"""Complex tensors as pairs, and the Fourier transforms."""

import pytest
import torch
from support import UNCHECKED, assert_converts, op_types
from torch import fft, randn


def crandn(*sizes, dtype=torch.complex64):
    return randn(*sizes, dtype=dtype)


def test_arithmetic():
    def model(z, w, x):
        unary = "abs angle sgn exp log sqrt sin cos tan sinh cosh tanh sigmoid reciprocal neg conj"
        mixed = z + w, z - 2j, z * w, z * x, z / w, x / z, z**2, z**w, z @ w.mH, z == w
        return *(getattr(z, name)() for name in unary.split()), *mixed, z.imag, z.isnan(), z.bool()

    assert_converts(model, crandn(3, 4), crandn(3, 4), randn(4))


def test_extreme_magnitudes_and_the_branch_cut():
    z = torch.tensor([3e30 + 4e30j, 3e-30 - 4e-30j, complex(-4, 0.0), complex(-4, -0.0)])
    assert_converts(lambda z: (z / z.conj(), z.abs().log(), z.sqrt().angle(), (z * 0) ** 2), z)


def test_moving_elements():
    def model(z, index):
        written = z.clone()
        written[:, 1] = 2j
        return (
            *(z.T.flatten(), z[1:, ::2], z[index[0]], z.flip(0), z.roll(1, 1), written),
            *(z.gather(1, index), z.scatter_add(1, index, z), torch.cat([z, z.real])),
            *(z.sum(0), z.mean(), z.cumsum(1), torch.where(z.real > 0, z, 1), z.cdouble()),
            *(torch.nn.functional.pad(z, (1, 2), value=3), torch.ones_like(z)),
        )

    index = torch.tensor([[0, 1, 1], [2, 0, 1]])
    other = crandn(5, 6), index
    assert_converts(
        model, crandn(3, 4), index, dynamic=[(0, 1), ()], other_args=other, flags=UNCHECKED
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("opset", [17, 20])
def test_long_transforms_are_accurate(dtype, opset):
    def model(x):
        spectrum = fft.rfft(x, dim=0)
        return spectrum, fft.irfft(spectrum, dim=0), fft.ifft(x, 2048, 0), fft.ihfft(x, 400, 0)

    assert "DFT" in op_types(assert_converts(model, randn(10000, 2, dtype=dtype), opset=opset))


@pytest.mark.parametrize("opset", [13, 17, 20])
def test_dynamic_lengths(opset):
    def model(x):
        half = fft.rfft2(x, norm="ortho")
        return half, fft.irfft2(half, x.shape), fft.fftshift(fft.ifft(x, 9, 0)), fft.hfft(half)

    others = [(randn(7, 16),), (randn(9, 5),)]
    assert_converts(
        model, randn(6, 10), dynamic=True, other_args=others, opset=opset, flags=UNCHECKED
    )


def test_real_bins_keep_their_phase():
    assert_converts(lambda x: fft.rfft(x).angle(), randn(16, 10))


def test_frequencies():
    assert_converts(lambda x: (x + fft.fftfreq(5, 0.1), x + fft.rfftfreq(8)), randn(5))


def test_stft_and_back():
    def model(x, window):
        spectra = torch.stft(x, 16, 5, 12, window, normalized=True, return_complex=True)
        back = torch.istft(spectra, 16, 5, 12, window, normalized=True)
        both = torch.stft(x, 8, center=False, onesided=False, return_complex=True)
        aligned = torch.stft(x, 16, 5, 12, center=False, return_complex=True, align_to_window=True)
        whole = torch.istft(both, 8, center=False, return_complex=True)
        return spectra, back, aligned, whole, torch.istft(spectra, 16, 5, 12, window, length=30)

    assert_converts(model, randn(2, 43), torch.rand(12) + 0.5)


def test_spectrogram_of_dynamic_length():
    def model(x):
        return torch.stft(x, 8, 2, window=torch.hann_window(8), return_complex=True).abs()

    assert_converts(model, randn(2, 40), dynamic=True, other_args=(randn(3, 57),))


def test_a_descending_range_as_an_index():
    def model(z):
        return z.index_select(0, torch.arange(z.shape[0] - 1, -1, -1))

    assert_converts(model, crandn(3), dynamic=True, other_args=(crandn(5),))

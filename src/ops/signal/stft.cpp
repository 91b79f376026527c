// The short-time Fourier transform and its inverse.

#include "ops/complex/pairs.h"
#include "ops/ops.h"
#include "ops/signal/dft.h"

namespace pt2c {
namespace {

using MaybeDim = std::optional<Dim>;
using MaybeBool = std::optional<bool>;

/// The window in the middle of a frame. It is a rectangle unless one is given.
Tensor centred_window(MaybeTensor window, Dim length, Dim frame, DType dtype) {
  const Dim before = (frame - length) / 2;
  return zero_extended(window ? *window : full({length}, 1, real_dtype(dtype)), 0, before,
                       frame - length - before);
}

Tensor pad_both_ends(Tensor signal, Dim count, std::string_view mode) {
  if (mode == "constant") return zero_extended(signal, -1, count, count);
  // The other modes want an axis of channels.
  return squeeze(call("aten::pad", {unsqueeze(signal, 0), Shape{count, count}, mode}), 0);
}

Tensor stft(Tensor signal, Dim frame, MaybeDim hop_length, MaybeDim win_length, MaybeTensor window,
            bool center, std::string_view pad_mode, bool normalized, MaybeBool onesided,
            MaybeBool return_complex, MaybeBool align_to_window) {
  const Dim hop = hop_length.value_or(frame / 4);
  const Dim width = win_length.value_or(frame);
  require(possibly(hop > 0), "the hop must be positive");
  if (center) {
    signal = pad_both_ends(signal, frame / 2, pad_mode);
  } else if (align_to_window.value_or(false)) {
    require(surely((frame - width) % 2 == 0), "the window cannot lie in the middle of its frame");
    signal = pad_both_ends(signal, (frame - width) / 2, pad_mode);
  }
  const Dim count = (signal.size(-1) - frame) / hop + 1;
  Tensor frames = index_select(signal, -1, unsqueeze(iota(count, 0, hop), 1) + iota(frame));
  if (window || !width.is(frame))
    frames = frames * centred_window(window, width, frame, signal.dtype());

  const bool is_real = !is_complex(frames.dtype());
  const auto spectrum_of = onesided.value_or(is_real) ? half_spectrum : full_spectrum;
  const Scaling scaling = normalized ? Scaling::ByRootOfLength : Scaling::None;
  const Tensor spectra = transpose(spectrum_of(frames, -1, frame, {false, scaling}), -1, -2);
  return return_complex.value_or(!is_real) ? spectra : to_pairs(spectra);
}

Tensor uncentred_stft(Tensor signal, Dim frame, MaybeDim hop, MaybeDim width, MaybeTensor window,
                      bool normalized, MaybeBool onesided, MaybeBool return_complex,
                      MaybeBool align_to_window) {
  return stft(signal, frame, hop, width, window, false, "constant", normalized, onesided,
              return_complex, align_to_window);
}

/// Adds up `frames`, [batch, count, frame], each starting `hop` after the one before.
Tensor overlap_add(Tensor frames, Dim hop) {
  const Dim batch = frames.size(0);
  const Dim count = frames.size(1);
  const Dim frame = frames.size(2);
  const Dim pieces = ceil_div(frame, hop);
  const Dim hops = count + pieces - 1;
  Tensor x = zero_extended(frames, 2, 0, pieces * hop - frame);
  x = transpose(reshape(x, {batch, count, pieces, hop}), 1, 2);
  // Rows that are read back one hop shorter than they were written each start one hop later.
  x = flatten(zero_extended(x, 2, 0, pieces), 1, 2);
  x = reshape(narrow(x, 1, 0, pieces * hops), {batch, pieces, hops * hop});
  return narrow(sum(x, {1}), 1, 0, frame + (count - 1) * hop);
}

Tensor istft(Tensor spectra, Dim frame, MaybeDim hop_length, MaybeDim win_length,
             MaybeTensor window, bool center, bool normalized, MaybeBool /*onesided*/,
             MaybeDim length, bool return_complex) {
  const Dim hop = hop_length.value_or(frame / 4);
  require(possibly(hop > 0), "the hop must be positive");
  const bool is_batched = spectra.rank() == 3;
  const Tensor rows = transpose(is_batched ? spectra : unsqueeze(spectra, 0), 1, 2);
  const Transform inverse{true, normalized ? Scaling::ByRootOfLength : Scaling::ByLength};
  const Tensor frames = (return_complex ? full_spectrum : real_signal)(rows, 2, frame, inverse);
  const Tensor taper = centred_window(window, win_length.value_or(frame), frame, spectra.dtype());
  const Tensor total = overlap_add(frames * taper, hop);
  const Tensor envelope = overlap_add(expand(taper * taper, {1, rows.size(1), frame}), hop);

  const Dim start = center ? frame / 2 : 0;
  const Dim wanted = length.value_or(total.size(1) - start * 2);
  const Dim kept = min(wanted, total.size(1) - start);
  const Tensor signal = zero_extended(
      narrow(total, 1, start, kept) / narrow(envelope, 1, start, kept), 1, 0, wanted - kept);
  return is_batched ? signal : squeeze(signal, 0);
}

}  // namespace

void add_stft_rules(RuleSet& rules) {
  rules.add("aten::stft", uncentred_stft).also_complex();
  rules.add("aten::stft.center", stft).also_complex();
  rules.add("aten::istft", istft).only_complex();
}

}  // namespace pt2c

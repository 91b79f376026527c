#include "calibration/sample_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/platform/platform.h"
#include "base/text.h"
#include "calibration/decoder_inputs.h"
#include "calibration/images.h"
#include "run/inputs.h"

namespace pt2c {
namespace {

using Pending = std::vector<PendingCall>;

/// In it and below it, sorted. Hidden ones are left out, such as the `._` twins that macOS makes.
std::vector<std::string> sample_files_in(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code failure;
  const std::filesystem::path root = platform::path_of(folder);
  for (std::filesystem::recursive_directory_iterator each(root, failure), end;
       !failure && each != end; each.increment(failure)) {
    const std::string name = platform::text_of(each->path().filename());
    std::error_code broken_link;
    if (name.starts_with('.')) {
      each.disable_recursion_pending();
    } else if ((is_tensor_file(name) || is_image_file(name)) &&
               each->is_regular_file(broken_link)) {
      files.push_back(folder + (folder.ends_with('/') ? "" : "/") +
                      platform::text_of(each->path().lexically_relative(root)));
      kEntryLimit.enforce(files.size());
    }
  }
  if (failure) throw Error(fmt::format("cannot read {}: {}", folder, failure.message()));
  if (files.empty()) {
    throw Error(fmt::format("the folder {} has no samples", folder),
                "it may hold .npz, .npy and .safetensors files, or JPEG and PNG images");
  }
  std::ranges::sort(files);
  return files;
}

/// The samples that a tensor of a file has for one input.
struct Column {
  Constant values;
  /// How many slices of its first axis make a call. 0 if it is all one.
  int64_t batch;
  /// Of that call.
  Ints sizes;

  int64_t slices() const { return batch > 0 ? values.sizes[0] : 1; }
  int64_t calls() const { return batch > 0 ? (slices() + batch - 1) / batch : 1; }

  /// The first samples fill up the last batch.
  Array read(int64_t call) const {
    if (batch == 0) return Array(values).reshaped(sizes);
    const Array x(values.dtype, sizes);
    std::byte* to = x.data();
    for (int64_t i = 0; i < batch; ++i) {
      values.sliced(0, (call * batch + i) % slices(), 1, 1).value().stream([&](Bytes chunk) {
        to = std::copy(chunk.begin(), chunk.end(), to);
      });
    }
    return x;
  }
};

Column column_for(const Constant& values, const Input& input, const Graph& graph,
                  const std::string& path) {
  const Type& type = graph.type_of(input.value.value());
  const Ints& sizes = values.sizes;
  std::vector<Column> readings;
  // A signal of any length is one sample, not a batch of numbers.
  if (type.shape.size() == 1 && !type.shape[0].is_static()) readings.push_back({values, 0, sizes});
  if (!sizes.empty()) readings.push_back({values, 1, {sizes.begin() + 1, sizes.end()}});
  if (!sizes.empty() && !type.shape.empty()) {
    const int64_t batch = std::clamp<int64_t>(type.shape[0].range().min, 1, 1 << 20);
    readings.push_back({values, batch, sizes});
    readings.back().sizes[0] = batch;
  }
  readings.push_back({values, 0, sizes});
  readings.push_back({values, 0, sizes});
  readings.back().sizes.insert(readings.back().sizes.begin(), 1);
  for (const Column& column : readings) {
    if (!has_shape(column.sizes, type.shape)) continue;
    if (column.slices() > 0) return column;
    throw Error(fmt::format("{} has no samples of the input {}", path, input.name));
  }
  throw Error(
      fmt::format("{} has {} for the input {}, which is {}", path,
                  to_string(Type{values.dtype, to_shape(sizes)}), input.name, to_string(type)),
      "the first axis runs over the samples, and the others are the input's");
}

void require_no_nan(const Array& x, const Input& input, const std::string& sample) {
  if (!is_floating(x.dtype())) return;
  const Array floats = x.cast_to(DType::Float32);
  if (std::ranges::any_of(floats.floats(), [](float each) { return std::isnan(each); }))
    throw Error(fmt::format("{} has a NaN in the input {}", sample, input.name));
}

void add_tensor_calls(const std::string& path, const Program& program, Pending& calls) {
  const std::vector<StoredTensor> tensors = open_tensor_file(path);
  std::vector<std::string> names;
  for (const StoredTensor& each : tensors) names.push_back(each.name);
  const std::vector<const Input*> inputs = given_inputs(program);
  const std::vector<std::optional<size_t>> places = match_names(program, names);
  // A name that is left over may be a misspelled one.
  const bool may_add =
      std::ssize(names) == std::ssize(places) - std::ranges::count(places, std::optional<size_t>());
  const auto columns = std::make_shared<std::vector<std::optional<Column>>>();
  const Column* first = nullptr;
  columns->reserve(inputs.size());
  for (const Input* input : inputs) {
    const std::optional<size_t> place = places[columns->size()];
    if (!place && !(may_add && follows_from_tokens(program, *input, places[0].has_value())))
      throw missing_input(program, *input, path, names);
    std::optional<Column>& column = columns->emplace_back();
    if (!place) continue;
    column = column_for(tensors[*place].values, *input, program.graph, path);
    if (first == nullptr) first = &*column;
    if (column->calls() == first->calls()) continue;
    throw Error(fmt::format("{} has {} of the input {}, and {} of another", path,
                            counted(column->slices(), "sample"), input->name, first->slices()));
  }
  if (first == nullptr)
    throw Error("the model takes no input, so there is nothing to calibrate on");
  const int64_t batch = std::max<int64_t>(first->batch, 1);
  for (int64_t index = 0; index < first->calls(); ++index) {
    const auto read = [=, &program] {
      Execution::Call call{fmt::format("sample {} of {}", index * batch, path), {}};
      for (const Input* input : given_inputs(program)) {
        const std::optional<Column>& column = (*columns)[call.inputs.size()];
        call.inputs.push_back(column ? fitted(column->read(index), *input, program.graph, path)
                                     : Array());
        if (column) require_no_nan(call.inputs.back(), *input, call.name);
      }
      add_decoder_inputs(program, call.inputs);
      return call;
    };
    calls.push_back({std::min(batch, first->slices() - index * batch), read});
  }
}

Array normalized(const Array& pixels, const Normalization& normalization) {
  const Array x = pixels.permuted({0, 3, 1, 2}).cast_to(DType::Float32);
  const int64_t plane = x.size(2) * x.size(3);
  for (int64_t i = 0; i < x.numel(); ++i) {
    const int64_t channel = i / plane % x.size(1);
    x.floats()[i] = static_cast<float>((x.floats()[i] - normalization.offset(channel)) *
                                       normalization.factor(channel));
  }
  return x;
}

void add_image_calls(const std::vector<std::string>& files, const Program& program,
                     const std::optional<Normalization>& normalization, Pending& calls) {
  const std::vector<const Input*> inputs = given_inputs(program);
  const Type type = inputs.size() == 1 ? program.graph.type_of(inputs[0]->value.value()) : Type();
  const bool takes_pixels = type.dtype == DType::UInt8;
  const Dim channels = type.shape.size() == 4 ? type.shape[takes_pixels ? 3 : 1] : 0;
  if (!surely(channels >= 1 && channels <= 4) || !channels.is_static() ||
      !(takes_pixels || is_floating(type.dtype))) {
    throw Error(fmt::format("{} is an image, and the model does not take just an image", files[0]),
                "save all of its inputs by their names, as with numpy.savez(path, x=...)");
  }
  if (!takes_pixels && !normalization) {
    throw Error(fmt::format("{} is an image, and nothing says how the model wants it", files[0]),
                "give --mean and --std; for values from 0 to 1 they are 0 and 1");
  }
  if (!takes_pixels) normalization->require_channels(channels.constant_term());
  // Where a size is dynamic, a photograph would be far larger than models are used with.
  const auto size_at = [&](size_t axis) {
    const Interval range = type.shape[axis + (takes_pixels ? 0 : 1)].range();
    return std::clamp<int64_t>(256, range.min, range.max);
  };
  const int64_t batch = std::max<int64_t>(type.shape[0].range().min, 1);
  const Ints sizes{batch, size_at(1), size_at(2), channels.constant_term()};
  for (int64_t first = 0; first < std::ssize(files); first += batch) {
    std::vector<std::string> paths;
    for (int64_t i = first; i < first + batch; ++i) paths.push_back(files[i % files.size()]);
    const auto read = [=] {
      const Array pixels(DType::UInt8, sizes);
      std::byte* to = pixels.data();
      for (const std::string& path : paths)
        to = std::ranges::copy(read_image(path, sizes[1], sizes[2], sizes[3]).bytes(), to).out;
      return Execution::Call{
          paths[0],
          {takes_pixels ? pixels : normalized(pixels, *normalization).cast_to(type.dtype)}};
    };
    calls.push_back({std::min(batch, std::ssize(files) - first), read, false});
  }
}

}  // namespace

Pending list_calls(const std::vector<std::string>& paths, const Program& program,
                   const std::optional<Normalization>& normalization) {
  Pending calls;
  std::vector<std::string> images;
  for (const std::string& path : paths) {
    std::error_code missing;
    const bool is_folder = std::filesystem::is_directory(platform::path_of(path), missing);
    for (const std::string& file : is_folder ? sample_files_in(path) : std::vector{path})
      is_image_file(file) ? images.push_back(file) : add_tensor_calls(file, program, calls);
  }
  if (!images.empty()) add_image_calls(images, program, normalization, calls);
  return calls;
}

}  // namespace pt2c

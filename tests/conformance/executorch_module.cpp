// ExecuTorch's C++ Module, for ctypes. Unlike the Python bindings, it is what apps call: it has a
// choice of loaders, loads each method on first use, and can have XNNPACK's weight cache on.

#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/platform/runtime.h>

#ifdef EXECUTORCH_1_0
#include "executorch_1_0.h"
#else
#include <executorch/extension/data_loader/buffer_data_loader.h>
#include <executorch/extension/module/module.h>
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/backend/options.h>
#endif

namespace {

namespace extension = executorch::extension;
namespace runtime = executorch::runtime;
using executorch::aten::ScalarType;
using extension::Module;

struct Array {
  int32_t dtype;
  int32_t rank;
  int32_t sizes[16];
  void* data;
};

struct Loaded {
  std::unique_ptr<Module> module;
  /// What the last call took and gave.
  std::vector<extension::TensorPtr> tensors;
};

extension::TensorPtr tensor_of(const runtime::EValue& value) {
  if (value.isInt()) return extension::make_tensor_ptr<int64_t>(value.toInt());
  if (value.isBool())
    return extension::make_tensor_ptr({}, std::vector<uint8_t>{value.toBool()}, ScalarType::Bool);
  if (value.isDouble()) return extension::make_tensor_ptr<float>(value.toDouble());
  return extension::make_tensor_ptr(value.toTensor());
}

}  // namespace

/// Loads from `buffer` if that is given, and else from `path`.
extern "C" Loaded* open_module(const char* path, const void* buffer, size_t size, bool maps,
                               bool has_weight_cache, bool shares_arenas) {
  runtime::runtime_init();
  const auto mode = maps ? Module::LoadMode::Mmap : Module::LoadMode::File;
#ifdef EXECUTORCH_1_0
  return new Loaded{std::make_unique<Module>(path, mode)};
#else
  runtime::BackendOptions<1> options;
  options.set_option("weight_cache_enabled", has_weight_cache);
  if (runtime::set_option("XnnpackBackend", options.view()) != runtime::Error::Ok) return nullptr;
  return new Loaded{
      buffer != nullptr
          ? std::make_unique<Module>(std::make_unique<extension::BufferDataLoader>(buffer, size),
                                     nullptr, nullptr, nullptr, nullptr, shares_arenas)
          : std::make_unique<Module>(path, mode, nullptr, nullptr, nullptr, shares_arenas)};
#endif
}

extern "C" void close_module(Loaded* loaded) { delete loaded; }

/// Gives the number of outputs, which last until the next call, or minus the error's code.
extern "C" int call_method(Loaded* loaded, const char* method, int count, const Array* inputs,
                           Array* outputs) {
  auto& tensors = loaded->tensors;
  tensors.clear();
  for (const Array* each = inputs; each != inputs + count; ++each) {
    tensors.push_back(extension::from_blob(each->data, {each->sizes, each->sizes + each->rank},
                                           static_cast<ScalarType>(each->dtype)));
  }
  const auto results =
      loaded->module->execute(method, std::vector<runtime::EValue>(tensors.begin(), tensors.end()));
  if (!results.ok()) return -static_cast<int>(results.error());
  int made = 0;
  for (const runtime::EValue& result : *results) {
    if (result.isNone()) continue;
    const auto& tensor = *tensors.emplace_back(tensor_of(result));
    Array& out = outputs[made++];
    out = {static_cast<int32_t>(tensor.scalar_type()),
           static_cast<int32_t>(tensor.dim()),
           {},
           tensor.mutable_data_ptr()};
    std::copy(tensor.sizes().begin(), tensor.sizes().end(), out.sizes);
  }
  return made;
}

#include "formats/backend.h"

namespace pt2c {

// clang-format off
namespace executorch { Backend backend(); }
namespace litert { Backend backend(); }
namespace onnx { Backend backend(); }
namespace npu { Npu neutron(); }
// clang-format on

std::span<const Backend> all_backends() {
  static const Backend kBackends[] = {onnx::backend(), executorch::backend(), litert::backend()};
  return kBackends;
}

std::span<const npu::Npu> all_npus() {
  static const npu::Npu kNpus[] = {npu::neutron()};
  return kNpus;
}

}  // namespace pt2c

#pragma once

// The wheel of ExecuTorch 1.0 has Module's code, inside its Python bindings, but not its header.

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/event_tracer.h>
#include <executorch/runtime/core/result.h>

#include <memory>
#include <string>
#include <vector>

namespace executorch::extension {
inline namespace module {

class Module {
 public:
  enum class LoadMode { File, Mmap };

  Module(const std::string& path, LoadMode mode,
         std::unique_ptr<runtime::EventTracer> tracer = nullptr);
  virtual ~Module();
  runtime::Result<std::vector<runtime::EValue>> execute(const std::string& method,
                                                        const std::vector<runtime::EValue>& inputs);

 private:
  std::byte members_[4096];
};

}  // namespace module
}  // namespace executorch::extension

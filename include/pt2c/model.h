#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pt2c/error.h"

namespace pt2c {

/// pt2c's IR, which is no part of the interface.
struct Program;

/// What `pt2c inspect` shows.
struct Summary {
  struct Port {
    std::string name;
    /// Such as `float32[s0, 3]`, `int` or `None`.
    std::string type;
    /// For an output that is the new value of a mutated input or buffer: that one's name.
    std::string updates;
  };
  struct Dimension {
    std::string symbol;
    /// Such as `image:0`. Empty if no axis has this size on its own.
    std::string place;
    int64_t min = 0;
    std::optional<int64_t> max;
  };
  /// Tied weights count once.
  struct Weights {
    uint64_t tensors = 0;
    uint64_t elements = 0;
    uint64_t bytes = 0;
  };
  struct OperatorCount {
    std::string op;
    uint64_t count = 0;
  };

  std::string torch_version;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Dimension> dimensions;
  Weights parameters;
  /// Buffers and tensor constants.
  Weights buffers;
  /// The most frequent first.
  std::vector<OperatorCount> operators;
};

/// An exported program. Opening one reads its graph and none of its weights, and runs nothing in
/// it. Once the archive is written to, whatever needs its bytes throws an Error. Use a Model, and
/// its copies, from one thread at a time.
class Model {
 public:
  /// `program` picks among several in one archive. Both throw an Error if it cannot be read.
  /// `checkpoint` has the weights that were on the meta device at export: a .safetensors file, the
  /// index of several, or their folder.
  static Model open(const std::string& path, const std::string& program = {},
                    const std::string& checkpoint = {});
  static Model from_bytes(std::string archive, const std::string& program = {},
                          const std::string& checkpoint = {});

  Summary summary() const;
  /// The graph as it was saved, for people to read. This text may change between releases.
  std::string graph_text() const;

  /// For pt2c's own use.
  explicit Model(std::shared_ptr<const Program> program) : program_(std::move(program)) {}
  const Program& program() const { return *program_; }

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace pt2c

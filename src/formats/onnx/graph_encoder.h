#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/program.h"

namespace pt2c::onnx {

struct Initializer {
  std::string name;
  Constant constant;
  /// If its bytes hold two int4 each: the sizes of those.
  Ints nibble_sizes = {};
};

/// A GraphProto without its initializers, which are streamed after it.
struct EncodedGraph {
  std::string bytes;
  std::vector<Initializer> initializers;
  /// Those of custom operators.
  std::set<std::string> domains;
};

EncodedGraph encode_graph(const Program& program);

/// The fields of a TensorProto that come before its data.
std::string encode_tensor_header(const Initializer& tensor);

}  // namespace pt2c::onnx

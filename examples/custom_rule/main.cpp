// Converts a model to ONNX, with a rule of its own for the operator that export.py defines.

#include <pt2c/convert.h>

#include <iostream>

namespace {

using Value = pt2c::OnnxBuilder::Value;

/// limit * tanh(x / limit)
std::vector<Value> soft_cap(pt2c::OnnxBuilder& onnx) {
  const Value x = onnx.input("x");
  const double given = std::get<double>(onnx.attribute("limit").value());
  const Value limit = onnx.constant(given, onnx.type_of(x).dtype);
  const Value squashed = onnx.emit("Tanh", onnx.emit("Div", {x, limit}))[0];
  return onnx.emit("Mul", {squashed, limit});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: custom_rule MODEL.pt2 OUT.onnx\n";
    return 2;
  }
  pt2c::ConvertOptions options;
  options.overloads.push_back({.op = "example::soft_cap",
                               .signature = "($T x, float limit) $T=float16|float32",
                               .lower = soft_cap});
  const pt2c::ConvertResult result = pt2c::convert(pt2c::Model::open(argv[1]), argv[2], options);
  std::cerr << pt2c::to_text(result.diagnostics);
  return result.ok() ? 0 : 1;
} catch (const pt2c::Error& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 2;
}

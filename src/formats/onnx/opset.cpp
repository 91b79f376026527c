#include "formats/onnx/opset.h"

#include <array>
#include <map>
#include <string>

#include "base/text.h"

namespace pt2c::onnx {

int element_type(DType dtype) {
  // In the order of DType.
  constexpr std::array<int, kDTypeCount> kNumbers{9,  2,  3, 4,  5,  12, 6,  13, 7, 17, 18,
                                                  19, 20, 0, 10, 16, 1,  11, 0,  0, 0};
  return kNumbers.at(static_cast<size_t>(dtype));
}

const OperatorTable& operator_table() {
  static const OperatorTable kTable("onnx_operators.txt");
  return kTable;
}

const Operator* find_operator(std::string_view type, int opset) {
  thread_local std::map<std::string, std::vector<const Operator*>, std::less<>> versions;
  auto known = versions.find(type);
  if (known == versions.end()) {
    known =
        versions.emplace(type, operator_table().overloads_of("onnx::" + std::string(type))).first;
  }
  const Operator* newest = nullptr;
  for (const Operator* version : known->second) {
    if (parse_integer(version->overload()).value_or(0) <= opset) newest = version;
  }
  return newest != nullptr && newest->signature.results.empty() ? nullptr : newest;
}

}  // namespace pt2c::onnx

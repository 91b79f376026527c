#include "formats/coreai/dialect.h"

#include <bit>

#include "formats/coreai/regions.h"
#include "formats/coreai/table.h"

namespace pt2c::coreai {
namespace {

using mlir::Encoding;

constexpr uint64_t kDialectVersion = 2;
/// The date of the operators of iOS 27 and macOS 27.
constexpr int64_t kOperatorVersion = 20260317;
constexpr uint64_t kMostInlineBytes = 64;

enum TypeKind : uint8_t { kTensor = 2, kFunction = 30, kHandle, kToken, kSymbol };

enum AttributeKind : uint8_t {
  kString = 1,
  kInteger,
  kFloat,
  kType,
  kArray,
  kDenseElements,
  kDenseResource,
  kNamed = 9,
  kSymbolReference = 14,
  kParameter = 16,
  kSourceFile = 30,
  kSourceRange,
  kLocation = 40,
  kDictionary = 45,
  kUnit,
};

}  // namespace

Dialect::Dialect() : module("aicode", kDialectVersion) {}

Index Dialect::tensor(const TensorType& type) {
  const Index element = module.type({type_code(type.is_nibbles ? "uint4" : info(type.dtype).name)});
  Encoding encoding{kTensor, type.sizes.size()};
  for (const int64_t size : type.sizes) encoding.signed_number(size);
  return module.type(encoding.number(element));
}

Index Dialect::handle(const TensorType& type) { return module.type({kHandle, tensor(type)}); }

Index Dialect::token() { return module.type({kToken}); }

Index Dialect::string(std::string_view text) {
  return module.attribute({kString, module.text(text)});
}

Index Dialect::array(const Indices& items) {
  return module.attribute(Encoding{kArray}.list(items));
}

Index Dialect::named(std::string_view name, const Indices& items) {
  return module.attribute(Encoding{kNamed, module.text(name)}.list(items));
}

Index Dialect::dictionary(const Indices& named_items) {
  return module.attribute(Encoding{kDictionary}.list(named_items));
}

Index Dialect::boolean(bool value, bool is_signed) {
  return module.attribute(Encoding{kInteger, 1}.byte(is_signed ? 0 : 1).byte(value ? 1 : 0));
}

Index Dialect::integer(int64_t value) {
  return module.attribute(Encoding{kInteger, 64}.byte(0).signed_number(value));
}

Index Dialect::real(float value) {
  return module.attribute(Encoding{kFloat, 32}.signed_number(std::bit_cast<uint32_t>(value)));
}

Index Dialect::signature(const Indices& operands, const Indices& results) {
  return module.attribute({kType, module.type(Encoding{kFunction}.list(results).list(operands))});
}

Index Dialect::callee(std::string_view name) {
  const Index symbol = module.attribute({kSymbolReference, 1, module.text(name)});
  return module.attribute({kParameter, symbol, module.type({kSymbol})});
}

Index Dialect::dense(std::string_view bytes, bool is_splat) {
  return module.attribute(
      Encoding{kDenseElements}.byte(is_splat ? 1 : 0).number(bytes.size()).raw(bytes));
}

Index Dialect::splat(std::string_view element) { return dense(element, true); }

Index Dialect::elements(const Constant& constant, bool is_nibbles) {
  // Only a resource packs its nibbles.
  if (constant.byte_size() > kMostInlineBytes || is_nibbles)
    return module.attribute({kDenseResource, weights_.add(constant, "")});
  return dense(constant.bytes(), constant.numel() == 1);
}

FilePlan Dialect::plan(std::vector<mlir::Operation> graphs) {
  const Index version =
      module.attribute(Encoding{kInteger, 32}.byte(1).signed_number(kOperatorVersion));
  mlir::Operation asset{.name = module.operator_name("serialization.asset"),
                        .properties = module.properties({0, version * 2 + 1}),
                        .is_isolated = true};
  asset.regions.push_back({{}, std::move(graphs)});
  std::vector<Constant> resources;
  for (const NamedConstant& each : weights_.constants()) resources.push_back(each.constant);
  // Every operation needs a location. All get this one, so that no path of the user's is shipped.
  const Index file =
      module.attribute({kSourceFile, module.text("-"), module.text(""), module.text("")});
  const Index range = module.attribute({kSourceRange, file, 1, 1, 1, 1});
  return module.plan(asset, module.attribute({kLocation, range, module.attribute({kUnit}), 0, 0}),
                     resources);
}

Operand Writer::argument(const TensorType& type) {
  return {region_.arguments.emplace_back(dialect_.module.value(dialect_.tensor(type))), type};
}

Operand Writer::constant(const TensorType& type, Index value) {
  mlir::Operation& op = append("primitive.constant_v1", {}, {dialect_.tensor(type)});
  op.properties = dialect_.module.properties({value});
  return {op.results[0], type};
}

Operand Writer::filled(const TensorType& type, Element value) {
  return constant(type, dialect_.splat(Constant::from_elements(type.dtype, {}, {value}).bytes()));
}

Operand Writer::vector(const Ints& values, DType dtype) {
  std::vector<Element> elements;
  for (const int64_t value : values) elements.push_back(Element::of_integer(value));
  const Ints sizes{std::ssize(values)};
  return constant({dtype, sizes},
                  dialect_.elements(Constant::from_elements(dtype, sizes, elements), false));
}

Operand Writer::add(std::string_view name, const Operands& operands, const TensorType& result,
                    std::string_view attribute) {
  // With a number, the runtime would make 1 of a dynamic shape's size of 0.
  if (name.starts_with(kBroadcasting) && !result.is_static() && operands.size() == 2 &&
      operands[0].type.rank() == result.rank() &&
      (operands[1].type.sizes.empty() || operands[1].type.sizes == Ints{1})) {
    const Operand shape = add("get_shape", {operands[0]}, {DType::UInt32, {result.rank()}});
    const Operand whole = add("broadcast_to", {operands[1], shape}, operands[0].type);
    return add(name.substr(kBroadcasting.size()), {operands[0], whole}, result);
  }
  mlir::Operation& op = append(operator_row(name)->spelling, operands, {dialect_.tensor(result)});
  if (!attribute.empty()) {
    const auto [kind, code] = attribute_code(name, attribute);
    op.properties = dialect_.module.properties({dialect_.module.attribute({kind, code})});
  }
  add_region(dialect_, op, name, operands, result);
  return {op.results[0], result};
}

mlir::Operation& Writer::append(std::string_view spelling, const Operands& operands,
                                const Indices& result_types) {
  mlir::Operation op{dialect_.module.operator_name(spelling)};
  for (const Operand& operand : operands) op.operands.push_back(operand.value);
  for (const Index type : result_types) op.results.push_back(dialect_.module.value(type));
  return region_.operations.emplace_back(std::move(op));
}

}  // namespace pt2c::coreai

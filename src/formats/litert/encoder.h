#pragma once

#include <map>

#include "formats/constant_pool.h"
#include "formats/flat_tables.h"
#include "formats/litert/nodes.h"
#include "formats/litert/schema.h"
#include "ir/program.h"

namespace pt2c::litert {

/// The tables of one model, which all of its subgraphs add to.
class ModelTables : public Tables {
 public:
  /// The index of its buffer.
  uint32_t buffer_for(const Constant& constant) {
    return static_cast<uint32_t>(pool.add(constant, {}) + 1);
  }
  uint32_t code_for(std::string_view builtin, int version);
  /// The index of a subgraph that is still to be filled in.
  uint32_t add_subgraph();

  ConstantPool pool;
  std::vector<Ref> codes;
  std::vector<Ref> subgraphs;
  /// The saved values of the variables, by name.
  std::map<std::string_view, Constant> variables;
  /// The subgraph that gives them those values.
  std::optional<uint32_t> initializer;

 private:
  std::map<std::pair<std::string_view, int>, uint32_t> code_indices_;
};

/// Fills in the subgraph at `index`, and returns its signature.
Ref encode_method(ModelTables& model, const Program& program, std::string_view name,
                  uint32_t index);
/// Fills in the initializer, if any method has called for one.
void encode_initializer(ModelTables& model);

}  // namespace pt2c::litert

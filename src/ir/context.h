#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "diag/origin.h"
#include "ir/type.h"
#include "schema/operator.h"
#include "sym/dim_pool.h"

namespace pt2c {

/// How a tensor of the archive lay in memory at export. Aliasing depends on it.
struct Layout {
  Shape strides;
  Dim offset;
};

/// What the graphs of one model share. All that it hands out lives as long as it does.
class Context {
 public:
  DimPool dims;

  /// A copy that lasts.
  std::string_view keep(std::string_view text);
  const Layout* keep(Layout layout) { return &layouts_.emplace_back(std::move(layout)); }
  const Origin* keep(Origin origin) { return &origins_.emplace_back(origin); }
  /// As `keep`, for text that repeats.
  std::string_view intern(std::string_view text);
  const Type* intern(const Type& type);
  /// The operator of this name, with no schema if PyTorch's table lacks it.
  const Operator& operator_named(std::string_view name);

 private:
  struct TypeHash {
    size_t operator()(const Type& type) const;
  };

  std::deque<std::string> text_chunks_;
  std::unordered_set<std::string_view> texts_;
  std::unordered_set<Type, TypeHash> types_;
  std::deque<Layout> layouts_;
  std::deque<Origin> origins_;
  std::deque<Operator> schemaless_;
  std::unordered_map<std::string_view, const Operator*> operators_;
};

}  // namespace pt2c

#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "archive/entries.h"
#include "ir/constant.h"

namespace pt2c {

/// By their names in the model, such as `conv.weight`. None of their bytes has been read.
using Weights = std::map<std::string, Constant, std::less<>>;

/// Gives a weight that was on the meta device at export, or throws an Error. May be empty.
using AbsentWeights = std::function<Constant(std::string_view name, DType, const Ints& sizes)>;

/// Adds the tensors of a dict that `torch.save` wrote into `entry`.
void read_pickled_weights(const Storage& entry, Weights& weights);
/// Likewise, from the files inside such an entry.
void read_pickled_weights(Entries& saved, Weights& weights);

/// The leaves of nested tuples, lists and dicts that `torch.save` wrote: tensors, and ints with no
/// axes. Those of other types are empty.
std::vector<std::optional<Constant>> read_pickled_leaves(const Storage& entry);

/// Each class and function, such as `torch.Size`, that the pickle among `saved` names.
std::set<std::string> pickled_names(Entries& saved);

/// Adds the raw storages in `folder` that its entry `config` describes.
void read_raw_weights(Entries& entries, const std::string& folder, const std::string& config,
                      const AbsentWeights& absent, Weights& weights);

[[noreturn]] void reject_subclass(std::string_view name);

/// Throws an Error if the folder `root` records another byte order for its weights.
void require_little_endian(Entries& entries, const std::string& root);

/// From the export schema's numbering. Throws an Error for a dtype that pt2c does not know.
DType exported_dtype(int64_t number);

}  // namespace pt2c

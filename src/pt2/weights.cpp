#include "pt2/weights.h"

#include <fmt/core.h>

#include "archive/pickle.h"
#include "archive/zip.h"
#include "base/text.h"
#include "pt2/json.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

using Kind = Pickle::Kind;
using Object = Pickle::Object;

[[noreturn]] void has_no_data(std::string_view name) {
  throw Error(
      fmt::format("the weight {} has no data: it was a meta or fake tensor at export", name),
      "give `convert` its safetensors files with --checkpoint, or export with real weights");
}

Constant weight_in(StoragePtr storage, DType dtype, Ints sizes, Ints strides, int64_t offset,
                   std::string_view name) {
  Constant weight = Constant::view_of(std::move(storage), dtype, std::move(sizes),
                                      std::move(strides), offset, name);
  // With a stride of 0, a few stored bytes could fill any disk.
  if (weight.byte_size() > weight.storage->size()) kRepeatedBytesLimit.enforce(weight.byte_size());
  return weight;
}

/// The folder that `torch.save` put everything in, with its closing slash.
std::string root_of(const Entries& saved) {
  for (const std::string_view name : saved.names()) {
    if (after(name, "/") == "data.pkl") return std::string(before(name, "/")) + "/";
  }
  return "";
}

std::string pickle_in(Entries& saved) {
  return saved.read(root_of(saved) + "data.pkl", kPickleBytesLimit)->contents();
}

class PickledWeights {
 public:
  explicit PickledWeights(Entries& saved)
      : saved_(saved), root_(root_of(saved)), bytes_(pickle_in(saved)), pickle_(as_bytes(bytes_)) {}

  Weights read() {
    require_little_endian(saved_, root_);
    const Object& dict = pickle_.root();
    Weights weights;
    // An OrderedDict is a call, with its items set afterwards.
    for (size_t i = dict.kind == Kind::Call ? 2 : 0; i < dict.items.size(); i += 2) {
      const std::string_view name = pickle_.item(dict, i, Kind::Text).text;
      add(pickle_.item(dict, i + 1), std::string(name), weights);
    }
    return weights;
  }

  /// For a pickle of one tensor.
  Weights read_as(std::string_view name) {
    require_little_endian(saved_, root_);
    Weights weights;
    add(pickle_.root(), std::string(name), weights);
    return weights;
  }

  void add_leaves(const Object& object, std::vector<std::optional<Constant>>& leaves,
                  uint64_t depth = 0) {
    kEntryLimit.enforce(++visited_);
    kPickleDepthLimit.enforce(depth);
    const bool is_dict = object.kind == Kind::Dict;
    if (is_dict || object.kind == Kind::Sequence) {
      for (size_t i = is_dict ? 1 : 0; i < object.items.size(); i += is_dict ? 2 : 1)
        add_leaves(pickle_.item(object, i), leaves, depth + 1);
    } else if (object.kind == Kind::Integer) {
      leaves.emplace_back(
          Constant::from_elements(DType::Int64, {}, {Element::of_integer(object.integer)}));
    } else if (callee(object).starts_with("_rebuild")) {
      leaves.emplace_back(tensor(object, "in the example"));
    } else if (object.state != 0) {
      // Such as a cache of transformers, whose leaves are its tensors.
      std::vector<std::optional<Constant>> inner;
      add_leaves(pickle_.objects()[object.state], inner, depth + 1);
      std::ranges::copy_if(inner, std::back_inserter(leaves), [](const auto& each) {
        return each && each->storage->is_from_archive();
      });
    } else {
      leaves.emplace_back();
    }
  }

  const Object& root() const { return pickle_.root(); }

 private:
  /// The attributes of a subclass that only wraps other tensors; else null.
  const Object* wrapped_by(const Object& call) const {
    if (callee(call) != "_rebuild_from_type_v2") return nullptr;
    const Object& args = pickle_.item(call, 1);
    const bool wraps = name_of(pickle_.item(args, 0)) == "_rebuild_wrapper_subclass";
    return wraps && pickle_.item(args, 3).kind == Kind::Dict ? &pickle_.item(args, 3) : nullptr;
  }

  /// A subclass adds its inner tensors, under names such as `conv.weight.scale`.
  void add(const Object& object, const std::string& name, Weights& weights, int levels_left = 4) {
    const Object* attributes = wrapped_by(object);
    if (attributes == nullptr) {
      if (!weights.emplace(name, tensor(object, name)).second)
        throw_damaged(fmt::format("it holds the weight {} twice", name));
      return kEntryLimit.enforce(weights.size());
    }
    const size_t earlier = weights.size();
    for (size_t i = 0; i + 1 < attributes->items.size() && levels_left > 0; i += 2) {
      const Object& inner = pickle_.item(*attributes, i + 1);
      if (callee(inner).starts_with("_rebuild"))
        add(inner, fmt::format("{}.{:.256}", name, pickle_.item(*attributes, i, Kind::Text).text),
            weights, levels_left - 1);
    }
    if (weights.size() == earlier) reject_subclass(name);
  }

  /// The name of a function of PyTorch's, or nothing for any other.
  static std::string_view name_of(const Object& function) {
    return is_one_of(function.module, "torch._utils torch._tensor torch._export.serde.serialize")
               ? function.text
               : "";
  }

  std::string_view callee(const Object& call) const {
    return call.kind == Kind::Call ? name_of(pickle_.item(call, 0)) : "";
  }

  Ints integers(const Object& tuple) const {
    kRankLimit.enforce(tuple.items.size());
    Ints values;
    for (size_t i = 0; i < tuple.items.size(); ++i)
      values.push_back(pickle_.item(tuple, i, Kind::Integer).integer);
    return values;
  }

  Constant tensor(const Object& object, std::string_view name) {
    const bool is_parameter = callee(object).starts_with("_rebuild_parameter");
    const Object& call = is_parameter ? pickle_.item(pickle_.item(object, 1), 0) : object;
    if (call.kind != Kind::Call) reject_subclass(name);
    const Object& args = pickle_.item(call, 1);
    if (callee(call) != "_rebuild_from_type_v2") return rebuilt(callee(call), args, name);

    // This wraps subclasses, but also plain tensors with Python attributes, as `nn.Buffer` makes.
    // The arguments are function, class, the function's arguments and the attributes.
    const Object& type = pickle_.item(args, 1);
    if (type.module != "torch" || type.text != "Tensor") reject_subclass(name);
    return rebuilt(name_of(pickle_.item(args, 0)), pickle_.item(args, 2), name);
  }

  /// What the function `rebuild` would make of `args`.
  Constant rebuilt(std::string_view rebuild, const Object& args, std::string_view name) {
    if (is_one_of(rebuild, "_rebuild_meta_tensor_no_storage _reconstruct_fake_tensor"))
      has_no_data(name);
    if (!is_one_of(rebuild, "_rebuild_tensor_v2 _rebuild_tensor_v3")) reject_subclass(name);

    // The arguments are storage, offset, sizes, strides, requires_grad, hooks, [dtype], [flags].
    const bool has_dtype = rebuild.ends_with('3');
    const size_t flags = has_dtype ? 7 : 6;
    if (args.items.size() > flags && !pickle_.item(args, flags).items.empty()) {
      throw Error(fmt::format("the weight {} is a lazily conjugated or negated view", name),
                  "call .resolve_conj().resolve_neg() on it before exporting");
    }
    // The storage's id is "storage", class, key, device and size. Its device changes no byte.
    const Object& storage = pickle_.item(pickle_.item(args, 0, Kind::Persistent), 0);
    const std::string_view dtype_name =
        has_dtype ? pickle_.item(args, 6).text : before(pickle_.item(storage, 1).text, "Storage");
    const std::optional<DType> dtype = dtype_named(dtype_name);
    if (!dtype)
      throw Error(fmt::format("the weight {} has the unknown dtype {}", name, dtype_name));
    const std::string_view key = pickle_.item(storage, 2, Kind::Text).text;
    Ints sizes = integers(pickle_.item(args, 2, Kind::Sequence));
    Ints strides = integers(pickle_.item(args, 3, Kind::Sequence));
    const int64_t offset = pickle_.item(args, 1, Kind::Integer).integer;
    return weight_in(saved_.read(fmt::format("{}data/{}", root_, key)), *dtype, std::move(sizes),
                     std::move(strides), offset, name);
  }

  Entries& saved_;
  std::string root_;
  std::string bytes_;
  Pickle pickle_;
  /// A pickle may refer to one object many times over, and to itself.
  uint64_t visited_ = 0;
};

Ints static_integers(const Json& list) {
  Ints values;
  list.for_each([&](const Json& item) {
    values.push_back(item["as_int"].integer());
    kRankLimit.enforce(values.size());
  });
  return values;
}

}  // namespace

void reject_subclass(std::string_view name) {
  throw Error(fmt::format("the weight {} is a tensor subclass or another Python object", name),
              "replace it with plain tensors before exporting; for torchao, call "
              "torchao.utils.unwrap_tensor_subclass(model)");
}

void require_little_endian(Entries& entries, const std::string& root) {
  constexpr Limit kWordLimit{"bytes in a record of the byte order", 64};
  const std::string entry = root + "byteorder";
  if (!entries.contains(entry)) return;
  const std::string order(trim(entries.read(entry, kWordLimit)->contents()));
  if (order == "big") throw Error("the archive was saved on a big-endian machine");
  if (order != "little") throw_damaged("its entry " + entry + " names no byte order");
}

DType exported_dtype(int64_t number) {
  if (const auto dtype = dtype_numbered(&DTypeInfo::export_number, number)) return *dtype;
  // ExecuTorch's fork of the schema numbers these itself, with numbers that PyTorch leaves free.
  if (number == 14) return DType::UInt16;
  if (number == 15) return DType::Float8E5M2;
  if (number == 16) return DType::Float8E4M3FN;
  throw Error(fmt::format("the archive uses dtype number {}, which pt2c does not know", number));
}

void read_pickled_weights(const Storage& entry, Weights& weights) {
  if (entry.size() == 0) return;
  Entries saved = zip_entries(entry);
  read_pickled_weights(saved, weights);
}

void read_pickled_weights(Entries& saved, Weights& weights) {
  weights.merge(PickledWeights(saved).read());
}

std::vector<std::optional<Constant>> read_pickled_leaves(const Storage& entry) {
  std::vector<std::optional<Constant>> leaves;
  if (entry.size() == 0) return leaves;
  Entries saved = zip_entries(entry);
  PickledWeights pickled(saved);
  pickled.add_leaves(pickled.root(), leaves);
  return leaves;
}

std::set<std::string> pickled_names(Entries& saved) {
  const std::string bytes = pickle_in(saved);
  const Pickle pickle(as_bytes(bytes));
  // A long name may be used many times, at a few bytes each.
  constexpr size_t kLongestPart = 256;
  std::set<std::string> names;
  for (const Object& each : pickle.objects()) {
    if (each.kind != Kind::Global) continue;
    names.insert(fmt::format("{:.{}}.{:.{}}", each.module, kLongestPart, each.text, kLongestPart));
  }
  return names;
}

void read_raw_weights(Entries& entries, const std::string& folder, const std::string& config,
                      const AbsentWeights& absent, Weights& weights) {
  const JsonDocument document(*entries.read(folder + config, kJsonBytesLimit));
  document.root()["config"].for_each_member([&](std::string_view name, const Json& payload) {
    const std::optional<Json> meta = payload.find("tensor_meta");
    if (!meta) return;  // A custom object, which the importer reports.
    const StoragePtr storage = entries.read(folder + std::string(payload["path_name"].string()));
    if (payload["use_pickle"].boolean()) {
      Entries saved = zip_entries(*storage);
      return weights.merge(PickledWeights(saved).read_as(name));
    }
    const Ints sizes = static_integers((*meta)["sizes"]);
    const DType dtype = exported_dtype((*meta)["dtype"].integer());
    if (storage->size() == 0 && !product(to_shape(sizes)).is(0)) {
      if (!absent) has_no_data(name);
      weights.emplace(name, absent(name, dtype, sizes));
      return;
    }
    weights.emplace(name, weight_in(storage, dtype, sizes, static_integers((*meta)["strides"]),
                                    (*meta)["storage_offset"]["as_int"].integer(), name));
  });
}

}  // namespace pt2c

#include "pt2/weights.h"

#include <fmt/core.h>

#include "archive/pickle.h"
#include "base/text.h"
#include "pt2/json.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

using Kind = Pickle::Kind;
using Object = Pickle::Object;

[[noreturn]] void not_plain(std::string_view name) {
  throw Error(fmt::format("the weight {} is a tensor subclass or another Python object", name),
              "replace it with plain tensors before exporting; for torchao, call "
              "torchao.utils.unwrap_tensor_subclass(model)");
}

[[noreturn]] void has_no_data(std::string_view name) {
  throw Error(
      fmt::format("the weight {} has no data: it was a meta or fake tensor at export", name),
      "load real weights into the model, then export it again");
}

class PickledWeights {
 public:
  explicit PickledWeights(const Storage& entry)
      : zip_(entry.shared_file(), entry.unchecked_bytes()) {
    for (const std::string_view name : zip_.names()) {
      if (after(name, "/") == "data.pkl") root_ = std::string(before(name, "/")) + "/";
    }
  }

  void read_into(Weights& weights) {
    require_little_endian(zip_, root_);
    const Pickle pickle(zip_.read(root_ + "data.pkl")->checked_bytes());
    const Object& dict = pickle.root();
    // An OrderedDict is a call, with its items set afterwards.
    for (size_t i = dict.kind == Kind::Call ? 2 : 0; i < dict.items.size(); i += 2) {
      const std::string_view name = pickle.item(dict, i).text;
      weights.emplace(name, tensor(pickle, pickle.item(dict, i + 1), name));
    }
  }

 private:
  static std::string_view callee(const Pickle& pickle, const Object& call) {
    if (call.kind != Kind::Call || pickle.item(call, 0).module != "torch._utils") return "";
    return pickle.item(call, 0).text;
  }

  Constant tensor(const Pickle& pickle, const Object& object, std::string_view name) {
    const bool is_parameter = callee(pickle, object).starts_with("_rebuild_parameter");
    const Object& call = is_parameter ? pickle.item(pickle.item(object, 1), 0) : object;
    const std::string_view rebuild = callee(pickle, call);
    if (rebuild == "_rebuild_meta_tensor_no_storage") has_no_data(name);
    if (!is_one_of(rebuild, "_rebuild_tensor_v2 _rebuild_tensor_v3")) not_plain(name);

    // The arguments are storage, offset, sizes, strides, requires_grad, hooks, [dtype], [flags].
    const Object& args = pickle.item(call, 1);
    const bool has_dtype = rebuild.ends_with('3');
    const size_t flags = has_dtype ? 7 : 6;
    if (args.items.size() > flags && !pickle.item(args, flags).items.empty()) {
      throw Error(fmt::format("the weight {} is a lazily conjugated or negated view", name),
                  "call .resolve_conj().resolve_neg() on it before exporting");
    }
    const Object& storage = pickle.item(pickle.item(args, 0), 0);
    const std::string_view dtype_name =
        has_dtype ? pickle.item(args, 6).text : before(pickle.item(storage, 1).text, "Storage");
    const std::optional<DType> dtype = dtype_named(dtype_name);
    if (!dtype)
      throw Error(fmt::format("the weight {} has the unknown dtype {}", name, dtype_name));
    const auto integers = [&](size_t index) {
      const Object& tuple = pickle.item(args, index);
      Ints values;
      for (size_t i = 0; i < tuple.items.size(); ++i)
        values.push_back(pickle.item(tuple, i).integer);
      return values;
    };
    const std::string entry = root_ + "data/" + std::string(pickle.item(storage, 2).text);
    return Constant::view_of(zip_.read(entry), *dtype, integers(2), integers(3),
                             pickle.item(args, 1).integer, name);
  }

  Zip zip_;
  std::string root_;
};

Ints static_integers(const Json& list) {
  Ints values;
  list.for_each([&](const Json& item) { values.push_back(item["as_int"].integer()); });
  return values;
}

}  // namespace

void require_little_endian(Zip& zip, const std::string& root) {
  const std::string entry = root + "byteorder";
  if (zip.contains(entry) && as_text(zip.read(entry)->checked_bytes()) != "little") {
    throw Error("the archive was saved on a big-endian machine");
  }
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
  if (entry.size() > 0) PickledWeights(entry).read_into(weights);
}

void read_raw_weights(Zip& zip, const std::string& folder, const std::string& config,
                      Weights& weights) {
  const JsonDocument document(*zip.read(folder + config));
  document.root()["config"].for_each_member([&](std::string_view name, const Json& payload) {
    const std::optional<Json> meta = payload.find("tensor_meta");
    if (!meta) return;  // A custom object, which the importer reports.
    if (payload["use_pickle"].boolean()) not_plain(name);
    const StoragePtr storage = zip.read(folder + std::string(payload["path_name"].string()));
    const Ints sizes = static_integers((*meta)["sizes"]);
    if (storage->size() == 0 && !product(to_shape(sizes)).is(0)) has_no_data(name);
    weights.emplace(name, Constant::view_of(storage, exported_dtype((*meta)["dtype"].integer()),
                                            sizes, static_integers((*meta)["strides"]),
                                            (*meta)["storage_offset"]["as_int"].integer(), name));
  });
}

}  // namespace pt2c

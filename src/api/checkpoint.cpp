#include "api/checkpoint.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/platform/platform.h"
#include "base/text.h"
#include "ir/joined.h"
#include "ir/type.h"
#include "pt2/json.h"
#include "pt2c/error.h"
#include "run/tensor_files.h"

namespace pt2c {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

class Checkpoint {
 public:
  explicit Checkpoint(std::string path) : path_(std::move(path)) {
    std::error_code missing;
    fs::path file = platform::path_of(path_);
    if (is_directory(file, missing)) {
      const fs::path index = file / "model.safetensors.index.json";
      file = exists(index, missing) ? index : file / "model.safetensors";
    }
    if (file.extension() == ".json") {
      read_index(file);
    } else {
      add_file(file);
    }
  }

  Constant weight(std::string_view name, DType dtype, const Ints& sizes) {
    const Names names = parts_of(name);
    std::vector<Constant> parts;
    int64_t count = 0;
    for (const std::string& each : names) {
      const auto found = tensors_.find(each);
      if (found == tensors_.end())
        throw Error(fmt::format("{} has no tensor {} for the weight {}", path_, each, name));
      count += parts.emplace_back(found->second).numel();
    }
    const DType stored = parts.at(0).dtype;
    const bool fits =
        (parts_.contains(name) ? product(to_shape(sizes)).is(count) : parts[0].sizes == sizes) &&
        std::ranges::count(parts, stored, &Constant::dtype) == std::ssize(parts) &&
        (stored == dtype || (is_floating(stored) && is_floating(dtype)));
    if (!fits) {
      throw Error(fmt::format("the weight {} is {}, and {} in the checkpoint is {}", name,
                              to_string(Type{dtype, to_shape(sizes)}), names[0],
                              to_string(Type{stored, to_shape(parts[0].sizes)})));
    }
    // Tied weights get one storage.
    StoragePtr& storage = storages_[names];
    if (storage == nullptr) {
      const auto bytes = joined_bytes(std::move(parts));
      storage =
          std::make_shared<Storage>(bytes, ByteRange{0, bytes->size()}, names[0], std::nullopt);
    }
    const Constant view = Constant::view_of(storage, stored, sizes, strides_of(sizes), 0, name);
    return stored == dtype ? view : view.cast_to(dtype);
  }

 private:
  void add_file(const fs::path& file) {
    for (StoredTensor& each : open_tensor_file(platform::text_of(file)))
      tensors_.emplace(std::move(each.name), std::move(each.values));
  }

  void read_index(const fs::path& index) {
    const auto file = std::make_shared<const InputFile>(platform::text_of(index));
    const JsonDocument document(Storage(file, {0, file->size()}, file->path(), std::nullopt));
    std::set<std::string_view> shards;
    document.root()["weight_map"].for_each_member(
        [&](std::string_view, const Json& shard) { shards.insert(shard.string()); });
    for (const std::string_view shard : shards)
      add_file(index.parent_path() / platform::path_of(std::string(shard)));
    const std::optional<Json> parts = document.root().find("parts");
    if (!parts) return;
    parts->for_each_member([&](std::string_view name, const Json& list) {
      list.for_each(
          [&](const Json& part) { parts_[std::string(name)].emplace_back(part.string()); });
    });
  }

  /// A module that wraps the model puts its own name before each weight's.
  Names parts_of(std::string_view name) const {
    if (const auto listed = parts_.find(name); listed != parts_.end()) return listed->second;
    for (std::string_view rest = name; !rest.empty(); rest = after(rest, ".")) {
      if (tensors_.contains(rest)) return {std::string(rest)};
    }
    throw Error(fmt::format("{} has no tensor for the weight {}", path_, name),
                "if it is tied, renamed or fused, list its tensors under `parts` in the index");
  }

  std::string path_;
  Weights tensors_;
  std::map<std::string, Names, std::less<>> parts_;
  std::map<Names, StoragePtr> storages_;
};

}  // namespace

AbsentWeights open_checkpoint(const std::string& path) {
  return std::bind_front(&Checkpoint::weight, std::make_shared<Checkpoint>(path));
}

}  // namespace pt2c

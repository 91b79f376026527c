#include "run/tensor_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "archive/zip.h"
#include "base/output_file.h"
#include "base/text.h"
#include "pt2/json.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

struct DTypeNames {
  DType dtype;
  /// Empty if it has none.
  std::string_view numpy;
  std::string_view safetensors;
};

constexpr DTypeNames kNames[] = {
    {DType::Bool, "b1", "BOOL"},       {DType::UInt8, "u1", "U8"},
    {DType::Int8, "i1", "I8"},         {DType::UInt16, "u2", "U16"},
    {DType::Int16, "i2", "I16"},       {DType::UInt32, "u4", "U32"},
    {DType::Int32, "i4", "I32"},       {DType::UInt64, "u8", "U64"},
    {DType::Int64, "i8", "I64"},       {DType::Float16, "f2", "F16"},
    {DType::BFloat16, "", "BF16"},     {DType::Float32, "f4", "F32"},
    {DType::Float64, "f8", "F64"},     {DType::Complex64, "c8", "C64"},
    {DType::Complex128, "c16", ""},    {DType::Float8E4M3FN, "", "F8_E4M3"},
    {DType::Float8E5M2, "", "F8_E5M2"}};

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr Limit kHeaderLimit{"bytes in the header of a file of tensors", 1 << 24};

DType dtype_called(std::string_view DTypeNames::*field, std::string_view name) {
  const auto* found = std::ranges::find(kNames, name, field);
  if (name.empty() || found == std::end(kNames))
    throw Error(fmt::format("it has the dtype `{}`, which is no number", name));
  return found->dtype;
}

uint64_t number_in(const ByteSource& source, ByteRange range) {
  const std::string bytes = source.text(range);
  if (bytes.size() != range.size) throw Error("it is truncated");
  uint64_t number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

/// `sizes` of `dtype`, from the byte `start` on.
Constant tensor_at(const StoragePtr& file, uint64_t start, DType dtype, const Ints& sizes,
                   const Ints& strides) {
  kRankLimit.enforce(sizes.size());
  const auto width = static_cast<uint64_t>(info(dtype).bytes);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    throw Error("a size is negative");
  if (start > file->size() ||
      (file->size() - start) / width < static_cast<uint64_t>(count_of(sizes)))
    throw Error("it is truncated");
  const bool is_aligned = start % width == 0;
  const StoragePtr part =
      is_aligned ? file
                 : std::make_shared<Storage>(file, ByteRange{start, file->size() - start},
                                             file->name(), std::nullopt);
  const Constant view = Constant::view_of(
      part, dtype, sizes, strides, is_aligned ? static_cast<int64_t>(start / width) : 0, "it");
  return is_complex(dtype) ? view.as_pairs() : view;
}

/// The header is a Python dict, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2,
/// 3)}`.
Constant read_npy(const StoragePtr& file) {
  if (file->text({0, kNpyMagic.size()}) != kNpyMagic)
    throw Error("it is not what numpy.save writes");
  const ByteRange length{8, number_in(*file, {6, 1}) == 1 ? 2U : 4U};
  const ByteRange range{length.end(), number_in(*file, length)};
  kHeaderLimit.enforce(range.size);
  const std::string header = file->text(range);
  const std::string_view type = before(after(after(header, "'descr'"), "'"), "'");
  if (type.starts_with('>')) throw Error("it is big-endian");
  if (type == "|O") throw Error("it holds pickled Python objects, which pt2c does not load");
  Ints sizes;
  for (const std::string_view item :
       split(before(after(after(header, "'shape'"), "("), ")"), ',')) {
    if (!trim(item).empty()) sizes.push_back(parse_integer(trim(item)).value_or(-1));
  }
  Ints strides = strides_of(sizes);
  if (trim(after(header, "'fortran_order':")).starts_with("True")) {
    strides = strides_of({sizes.rbegin(), sizes.rend()});
    std::ranges::reverse(strides);
  }
  return tensor_at(file, range.end(),
                   dtype_called(&DTypeNames::numpy, type.substr(type.empty() ? 0 : 1)), sizes,
                   strides);
}

std::vector<StoredTensor> read_npz(const std::shared_ptr<const InputFile>& file) {
  Entries entries = zip_entries(file);
  std::vector<StoredTensor> tensors;
  for (const std::string_view name : entries.names()) {
    if (!name.ends_with(".npy")) continue;
    tensors.push_back({std::string(name.substr(0, name.size() - 4)), read_npy(entries.read(name))});
  }
  return tensors;
}

std::vector<StoredTensor> read_safetensors(const StoragePtr& file) {
  const ByteRange range{8, number_in(*file, {0, 8})};
  if (file->text({8, 1}) != "{") throw Error("it is not what safetensors writes");
  kHeaderLimit.enforce(range.size);
  const JsonDocument header{Storage(file->text(range))};
  std::vector<StoredTensor> tensors;
  header.root().for_each_member([&](std::string_view name, const Json& entry) {
    if (name == "__metadata__") return;
    Ints sizes;
    Ints offsets;
    entry["shape"].for_each([&](const Json& size) { sizes.push_back(size.integer()); });
    entry["data_offsets"].for_each([&](const Json& at) { offsets.push_back(at.integer()); });
    if (offsets.empty() || offsets[0] < 0) throw Error("a tensor has no place in it");
    tensors.push_back({std::string(name),
                       tensor_at(file, range.end() + offsets[0],
                                 dtype_called(&DTypeNames::safetensors, entry["dtype"].string()),
                                 sizes, strides_of(sizes))});
  });
  return tensors;
}

/// Little-endian fields, each with its width in bytes.
std::string packed(std::initializer_list<std::pair<uint64_t, size_t>> fields) {
  std::string bytes;
  for (const auto& [value, width] : fields)
    bytes.append(reinterpret_cast<const char*>(&value), width);
  return bytes;
}

std::string npy_header(const Array& x) {
  const auto with_comma = [](int64_t size) { return fmt::format("{},", size); };
  std::string dict = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                                 std::ranges::find(kNames, x.dtype(), &DTypeNames::dtype)->numpy,
                                 join(x.sizes(), "", with_comma));
  dict += std::string(63 - (dict.size() + 10) % 64, ' ') + "\n";
  return std::string(kNpyMagic) + packed({{1, 2}, {dict.size(), 2}}) + dict;
}

}  // namespace

std::string extension_of(std::string_view path) {
  const std::string_view name = file_name(path);
  std::string extension(name.substr(std::min(name.rfind('.'), name.size())));
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

bool is_tensor_file(std::string_view path) {
  return is_one_of(extension_of(path), ".npz .npy .safetensors");
}

std::vector<StoredTensor> open_tensor_file(const std::string& path) {
  const auto file = std::make_shared<const InputFile>(path);
  if (!is_tensor_file(path)) {
    throw Error(fmt::format("{} is no .npz, .npy or .safetensors file", path),
                "save the inputs by their names, as with numpy.savez(path, x=...)");
  }
  try {
    if (starts_like_zip(*file)) return read_npz(file);
    const auto all =
        std::make_shared<const Storage>(file, ByteRange{0, file->size()}, path, std::nullopt);
    if (extension_of(path) == ".safetensors") return read_safetensors(all);
    return {{"", read_npy(all)}};
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

void write_npz(const std::string& path, std::span<const std::pair<std::string, Array>> arrays) {
  constexpr Limit kZipLimit{"bytes in a .npz file that pt2c writes", UINT32_MAX};
  constexpr Limit kZipEntryLimit{"arrays in a .npz file that pt2c writes", UINT16_MAX};
  kZipEntryLimit.enforce(arrays.size());
  std::string entries;
  std::string directory;
  for (const auto& [name, x] : arrays) {
    const std::string header = npy_header(x);
    const uint64_t size = header.size() + x.bytes().size();
    kZipLimit.enforce(entries.size() + size);
    // The version, UTF-8 names, no compression, and the first day of 1980.
    const std::string common = packed({{20, 2},
                                       {0x800, 2},
                                       {0, 2},
                                       {0x210000, 4},
                                       {crc32_of(x.bytes(), crc32_of(as_bytes(header))), 4},
                                       {size, 4},
                                       {size, 4},
                                       {name.size() + 4, 2},
                                       {0, 2}});
    directory += "PK\1\2" + packed({{20, 2}}) + common +
                 packed({{0, 6}, {0, 4}, {entries.size(), 4}}) + name + ".npy";
    (entries += "PK\3\4" + common + name + ".npy" + header) += as_text(x.bytes());
  }
  const std::string end = "PK\5\6" + packed({{0, 4},
                                             {arrays.size(), 2},
                                             {arrays.size(), 2},
                                             {directory.size(), 4},
                                             {entries.size(), 4},
                                             {0, 2}});
  write_whole_file(path, as_bytes(entries += directory + end));
}

}  // namespace pt2c

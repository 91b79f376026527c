#include "formats/coreai/bytecode.h"

#include <fmt/core.h>

#include <bit>

#include "base/checked.h"
#include "pt2c/version.h"

namespace pt2c::mlir {
namespace {

constexpr uint64_t kBytecodeVersion = 6;
/// The reader copies some files to memory that has no more, and then rejects a larger one.
constexpr uint64_t kAlignment = 16;

enum Section : uint8_t {
  kStrings,
  kDialects,
  kEntries,
  kEntrySizes,
  kOperations,
  kResources,
  kResourceSizes,
  kDialectVersion,
  kProperties,
  kIsAligned = 0x80,
};

std::string section(Section id, const Encoding& data) {
  return Encoding().byte(id).number(data.bytes.size()).raw(data.bytes).bytes;
}

uint64_t flagged(uint64_t value, bool flag) { return value << 1 | (flag ? 1 : 0); }

void pad(FilePlan& plan, uint64_t start) {
  const uint64_t end = start + plan.size();
  plan.append(std::string(align_up(end, kAlignment) - end, '\xCB'));
}

/// A region's values are numbered after those of the regions around it, unless it is isolated.
class OperationWriter {
 public:
  OperationWriter(Index location, size_t value_count)
      : location_(location), numbers_(value_count) {}

  void write(Encoding& out, const Operation& op, Index first_free) {
    out.number(op.name);
    out.byte((op.results.empty() ? 0 : 0x02) | (op.operands.empty() ? 0 : 0x04) |
             (op.regions.empty() ? 0 : 0x10) | (op.properties ? 0x40 : 0));
    out.number(location_);
    if (op.properties) out.number(*op.properties);
    if (!op.results.empty()) out.number(op.results.size());
    for (const Value result : op.results) out.number(result.type);
    if (!op.operands.empty()) out.number(op.operands.size());
    for (const Value operand : op.operands) out.number(numbers_[operand.id]);
    if (op.regions.empty()) return;
    out.number(flagged(op.regions.size(), op.is_isolated));
    Encoding regions;
    for (const Region& region : op.regions) write(regions, region, op.is_isolated ? 0 : first_free);
    out.raw(op.is_isolated ? section(kOperations, regions) : regions.bytes);
  }

 private:
  void write(Encoding& out, const Region& region, Index first) {
    Index next = first;
    for (const Value argument : region.arguments) numbers_[argument.id] = next++;
    for (const Operation& op : region.operations) {
      for (const Value result : op.results) numbers_[result.id] = next++;
    }
    out.number(1).number(next - first);
    out.number(flagged(region.operations.size(), !region.arguments.empty()));
    if (!region.arguments.empty()) {
      out.number(region.arguments.size());
      for (const Value argument : region.arguments)
        out.number(flagged(argument.type, true)).number(location_);
      out.byte(0);  // No order of uses is kept.
    }
    for (const Operation& op : region.operations) write(out, op, next);
  }

  Index location_;
  Indices numbers_;
};

Encoding string_section(const std::vector<std::string_view>& strings) {
  Encoding out{strings.size()};
  for (auto each = strings.rbegin(); each != strings.rend(); ++each) out.number(each->size() + 1);
  for (const std::string_view each : strings) out.raw(each).byte(0);
  return out;
}

}  // namespace

Encoding::Encoding(std::initializer_list<uint64_t> values) {
  for (const uint64_t value : values) number(value);
}

Encoding& Encoding::number(uint64_t value) {
  const int size = std::max((static_cast<int>(std::bit_width(value)) + 6) / 7, 1);
  if (size > 8) byte(0);
  const uint64_t bits = size > 8 ? value : (value << 1 | 1) << (size - 1);
  for (int i = 0; i < std::min(size, 8); ++i) byte(static_cast<uint8_t>(bits >> 8 * i));
  return *this;
}

Encoding& Encoding::signed_number(int64_t value) {
  return number(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
}

Encoding& Encoding::list(const Indices& values) {
  number(values.size());
  for (const Index value : values) number(value);
  return *this;
}

Encoding& Encoding::byte(uint8_t value) {
  bytes += static_cast<char>(value);
  return *this;
}

Encoding& Encoding::raw(std::string_view more) {
  bytes += more;
  return *this;
}

Index StringTable::add(std::string_view text) {
  const auto [entry, is_new] = indices_.try_emplace(std::string(text), items_.size());
  if (is_new) items_.push_back(entry->first);
  return entry->second;
}

Module::Module(std::string_view dialect, uint64_t version) : version_(version) {
  dialect_ = text(dialect);
}

Encoding Module::dialect_section() {
  const size_t count = operator_names_.items().size();
  Encoding out{1, flagged(dialect_, true)};
  out.raw(section(kDialectVersion, {version_})).number(count).number(0).number(count);
  for (const std::string_view name : operator_names_.items()) out.number(flagged(text(name), true));
  return out;
}

FilePlan Module::resource_sections(const std::vector<Constant>& resources, uint64_t start) {
  FilePlan blobs;
  Encoding sizes{0, 0, resources.size()};
  for (size_t i = 0; i < resources.size(); ++i) {
    const uint64_t before = blobs.size();
    blobs.append(Encoding{kAlignment, resources[i].byte_size()}.bytes);
    pad(blobs, 0);
    blobs.append(resources[i]);
    sizes.number(text(fmt::format("resource_{}", i))).number(blobs.size() - before).byte(0);
  }
  FilePlan plan;
  plan.append(section(kResourceSizes, sizes));
  plan.append(
      Encoding().byte(kResources | kIsAligned).number(blobs.size()).number(kAlignment).bytes);
  pad(plan, start);
  plan.append(std::move(blobs));
  return plan;
}

FilePlan Module::plan(const Operation& root, Index location,
                      const std::vector<Constant>& resources) {
  Encoding entries;
  Encoding sizes{attributes_.items().size(), types_.items().size()};
  for (const StringTable* table : {&attributes_, &types_}) {
    sizes.number(0).number(table->items().size());
    for (const std::string_view each : table->items()) {
      entries.raw(each);
      sizes.number(flagged(each.size(), true));
    }
  }
  Encoding operations{flagged(1, false)};
  OperationWriter(location, value_count_).write(operations, root, 0);
  Encoding properties{properties_.items().size()};
  for (const std::string_view each : properties_.items()) properties.number(each.size()).raw(each);

  FilePlan file;
  file.append(Encoding()
                  .raw("ML\xEFR")
                  .number(kBytecodeVersion)
                  .raw(fmt::format("pt2c {}", version()))
                  .byte(0)
                  .bytes);
  file.append(section(kDialects, dialect_section()));
  file.append(section(kEntrySizes, sizes));
  file.append(section(kEntries, entries));
  file.append(section(kOperations, operations));
  if (!resources.empty()) file.append(resource_sections(resources, file.size()));
  file.append(section(kStrings, string_section(strings_.items())));
  file.append(section(kProperties, properties));
  return file;
}

}  // namespace pt2c::mlir

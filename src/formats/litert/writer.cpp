// The tables come first, and the weights are streamed behind them. A buffer's `data` points there
// as far as a FlatBuffer reaches, which every reader takes. Beyond, it has an offset and a size.

#include "formats/litert/writer.h"

#include <algorithm>
#include <numeric>

#include "base/checked.h"
#include "formats/litert/encoder.h"
#include "ir/file_plan.h"
#include "pt2c/version.h"

namespace pt2c::litert {
namespace {

constexpr uint32_t kSchemaVersion = 3;
constexpr uint64_t kAlignment = 16;
constexpr uint64_t kLengthBytes = sizeof(flatbuffers::uoffset_t);
/// More than the tables of a buffer and its padding take.
constexpr uint64_t kBufferOverhead = 64;

using Buffer = schema::Buffer;

template <typename Name>
flatbuffers::voffset_t field(Name name) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(name));
}

class Buffers {
 public:
  explicit Buffers(ModelTables& model)
      : constants_(model.pool.constants()), order_(constants_.size()) {
    // Readers that infer shapes want the small ones inside.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {},
                             [&](size_t i) { return constants_[i].constant.byte_size(); });
    std::vector<Ref> tables(constants_.size() + 1);
    tables[0] = model.table();
    const Ref placeholder = model.no_items();
    uint64_t end = model.size() + kBufferOverhead * (order_.size() + 64);
    for (const size_t i : order_) {
      const uint64_t bytes = constants_[i].constant.byte_size();
      end += bytes;
      tables[i + 1] = end < INT32_MAX ? model.sparse_table(At{Buffer::Data, placeholder})
                                      : model.sparse_table(At{Buffer::Offset, uint64_t{1}},
                                                           At{Buffer::Size, bytes});
    }
    vector = model.vector(tables);
  }

  /// `tables` is the finished FlatBuffer.
  FilePlan behind(std::string tables) const {
    using Table = flatbuffers::Table;
    tables.resize(align_up(tables.size(), kAlignment));
    auto* buffers = flatbuffers::GetMutableRoot<Table>(tables.data())
                        ->GetPointer<flatbuffers::Vector<flatbuffers::Offset<Table>>*>(
                            field(schema::Model::Buffers));
    FilePlan data;
    for (const size_t i : order_) {
      const Constant& constant = constants_[i].constant;
      data.append(std::string(
          align_up(data.size() + kLengthBytes, kAlignment) - data.size() - kLengthBytes, '\0'));
      data.append(little_endian(static_cast<flatbuffers::uoffset_t>(constant.byte_size())));
      const uint64_t offset = tables.size() + data.append(constant);
      Table* buffer = buffers->GetMutableObject(static_cast<flatbuffers::uoffset_t>(i + 1));
      if (uint8_t* reference = buffer->GetAddressOf(field(Buffer::Data))) {
        const auto from = static_cast<uint64_t>(reinterpret_cast<char*>(reference) - tables.data());
        flatbuffers::WriteScalar(reference,
                                 static_cast<flatbuffers::uoffset_t>(offset - kLengthBytes - from));
      } else {
        buffer->SetField(field(Buffer::Offset), offset);
      }
    }
    FilePlan file;
    file.append(tables);
    file.append(std::move(data));
    // XNNPACK reads a little beyond a tensor.
    file.append(std::string(kAlignment, '\0'));
    return file;
  }

  Ref vector;

 private:
  const std::vector<NamedConstant>& constants_;
  std::vector<size_t> order_;
};

}  // namespace

std::vector<WrittenFile> write_model(std::span<const NamedProgram> methods,
                                     const std::string& path) {
  ModelTables model;
  model.subgraphs.resize(methods.size());
  std::vector<Ref> signatures;
  for (const auto& [name, program] : methods)
    signatures.push_back(
        encode_method(model, *program, name, static_cast<uint32_t>(signatures.size())));
  encode_initializer(model);
  std::vector<Ref> entries;
  for (const auto& [key, value] : methods[0].program->metadata) {
    const Ref name = model.text(key);
    const uint32_t buffer =
        model.buffer_for(Constant::from_bytes(DType::UInt8, {std::ssize(value)}, value));
    entries.push_back(
        model.sparse_table(At{schema::Metadata::Name, name}, At{schema::Metadata::Buffer, buffer}));
  }
  const Ref codes = model.vector(model.codes);
  const Ref subgraphs = model.vector(model.subgraphs);
  const Ref description = model.text("pt2c " + std::string(version()));
  const Ref metadata = model.vector(entries);
  const Ref definitions = model.vector(signatures);
  const Buffers buffers(model);
  using Of = schema::Model;
  const Ref root = model.sparse_table(
      At{Of::Version, kSchemaVersion}, At{Of::OperatorCodes, codes}, At{Of::Subgraphs, subgraphs},
      At{Of::Description, description}, At{Of::Buffers, buffers.vector}, At{Of::Metadata, metadata},
      At{Of::SignatureDefs, definitions});
  const FilePlan file = buffers.behind(model.finish(root, "TFL3"));
  file.write(path);
  return {{path, file.size()}};
}

}  // namespace pt2c::litert

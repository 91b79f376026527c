#include <gtest/gtest.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "archive/inflated.h"
#include "pt2/importer.h"
#include "pt2c/convert.h"

namespace pt2c {
namespace {

namespace fs = std::filesystem;

std::string noise(size_t size) {
  std::mt19937 random(1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// Counts the bytes that are read from it.
struct CountedSource final : ByteSource {
  explicit CountedSource(std::string contents) : file("counted", std::move(contents)) {}
  uint64_t size() const override { return file.size(); }
  void read(uint64_t offset, std::span<std::byte> into) const override {
    bytes_read += into.size();
    file.read(offset, into);
  }

  InputFile file;
  mutable uint64_t bytes_read = 0;
};

/// With neither the header nor the checksum of zlib's own format.
std::shared_ptr<CountedSource> deflated(const std::string& bytes) {
  const auto length = static_cast<uLong>(bytes.size());
  uLongf size = compressBound(length);
  std::string packed(size, '\0');
  compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
            reinterpret_cast<const Bytef*>(bytes.data()), length, Z_BEST_SPEED);
  return std::make_shared<CountedSource>(packed.substr(2, size - 6));
}

StoragePtr entry_in(const std::shared_ptr<const ByteSource>& source, const std::string& bytes) {
  return std::make_shared<Storage>(source, ByteRange{0, source->size()}, "entry",
                                   crc32_of(as_bytes(bytes)));
}

StoragePtr inflating(const std::shared_ptr<const ByteSource>& source, const std::string& bytes) {
  return entry_in(inflated(source, {0, source->size()}, bytes.size(), "entry"), bytes);
}

TEST(Storage, AViewHasTheSameBytesStoredDeflatedAndInMemory) {
  const std::string bytes = noise(size_t{1} << 20);
  const std::vector<std::pair<Ints, Ints>> views = {
      {{500, 500}, {500, 1}},        {{500, 500}, {1, 500}},     {{300, 400}, {500, 1}},
      {{100, 50}, {2500, 3}},        {{100'000}, {2}},           {{3, 70'000}, {0, 1}},
      {{70'000, 3}, {1, 0}},         {{9000, 16}, {4, 1}},       {{2, 70'000}, {100'000, 1}},
      {{40, 64, 81}, {5184, 1, 64}}, {{9, 90, 90}, {1, 2700, 9}}};
  for (const auto& [sizes, strides] : views) {
    const auto read = [&, sizes = sizes, strides = strides](const StoragePtr& storage) {
      return Constant::view_of(storage, DType::Int32, sizes, strides, 7, "w").bytes();
    };
    const std::string expected = read(std::make_shared<Storage>(bytes));
    const std::string view = testing::PrintToString(strides);
    EXPECT_TRUE(read(entry_in(std::make_shared<CountedSource>(bytes), bytes)) == expected) << view;
    EXPECT_TRUE(read(inflating(deflated(bytes), bytes)) == expected) << view;
  }
}

TEST(Storage, AWholeEntryIsReadOnceForItsBytesAndItsChecksum) {
  const std::string bytes = noise(size_t{1} << 20);
  const auto source = deflated(bytes);
  const StoragePtr storage = inflating(source, bytes);
  const Constant transposed =
      Constant::view_of(storage, DType::Int32, {512, 512}, {1, 512}, 0, "w");
  EXPECT_EQ(source->bytes_read, 0);
  EXPECT_EQ(transposed.bytes().size(), bytes.size());
  EXPECT_EQ(source->bytes_read, source->size());
}

TEST(Storage, ReadingBackwardsDoesNotInflateAgainEachTime) {
  const std::string bytes = noise(size_t{4} << 20);
  const auto source = deflated(bytes);
  const StoragePtr storage = inflating(source, bytes);
  for (uint64_t end = bytes.size(); end > 0; end -= 4096)
    ASSERT_EQ(storage->text({end - 4096, 4096}), bytes.substr(end - 4096, 4096));
  EXPECT_LT(source->bytes_read, 12 * source->size());
}

TEST(Storage, ADeflatedEntryMustHaveTheSizeThatItClaims) {
  const std::string bytes = noise(1000);
  EXPECT_THROW(inflating(deflated(bytes), bytes.substr(0, 999))->contents(), Error);
  EXPECT_THROW(inflating(deflated(bytes), bytes + "x")->contents(), Error);
}

TEST(Storage, DamageOutsideAViewIsFoundToo) {
  const std::string bytes = noise(1000);
  const StoragePtr storage = entry_in(std::make_shared<CountedSource>(bytes + "x"), bytes);
  EXPECT_THROW(Constant::view_of(storage, DType::Int8, {4}, {1}, 0, "w").bytes(), Error);
}

/// A copy of the sample archive that a Model refers to.
class OpenArchive : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(folder_);
    fs::copy_file("archives/torch-2.14.1.pt2", path_);
    fs::last_write_time(path_, fs::last_write_time(path_) - std::chrono::hours(1));
    model_ = Model::open(path_);
  }
  void TearDown() override {
    model_.reset();
    fs::remove_all(folder_);
  }

  std::string error_of_converting(const std::string& name, WeightStorage weights = {}) const {
    ConvertOptions options;
    options.weights = weights;
    try {
      convert(*model_, (folder_ / name).string(), options);
    } catch (const Error& error) {
      EXPECT_FALSE(fs::exists(folder_ / name));
      return error.what();
    }
    return "";
  }

  fs::path folder_ = fs::temp_directory_path() / ("pt2c-" + std::to_string(std::random_device()()));
  std::string path_ = (folder_ / "model.pt2").string();
  std::optional<Model> model_;
};

TEST_F(OpenArchive, ThrowsOnceItIsShortened) {
  fs::resize_file(path_, 100);
  for (const char* name : {"a.onnx", "a.pte"})
    EXPECT_EQ(error_of_converting(name), path_ + " was cut short while it was read");
}

TEST_F(OpenArchive, ThrowsOnceItIsRewrittenAtTheSameSize) {
  std::fstream(path_, std::ios::in | std::ios::out) << "PK";
  for (const char* name : {"a.onnx", "a.pte"})
    EXPECT_EQ(error_of_converting(name), path_ + " changed while it was read");
}

TEST_F(OpenArchive, OutlivesItsNameUnlessTheOutputLinksToIt) {
  fs::copy_file("archives/torch-2.10.0.pt2", folder_ / "other.pt2");
  fs::rename(path_, folder_ / "old.pt2");  // Windows replaces no open file.
  fs::rename(folder_ / "other.pt2", path_);
  EXPECT_EQ(error_of_converting("a.onnx"), "");
  EXPECT_EQ(error_of_converting("b.onnx", WeightStorage::Link),
            path_ + " was replaced while it was read");
}

}  // namespace
}  // namespace pt2c

#include "base/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "pt2c/error.h"

namespace pt2c {

ScratchFile::ScratchFile() {
  std::error_code failure;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(failure);
  if (failure) {
    throw Error("cannot write a temporary file: " + failure.message(),
                "set TMPDIR to a folder that exists");
  }
  description_ = "a temporary file in " + folder.string();
  std::string name = folder / "pt2c-XXXXXX";
  descriptor_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
  if (!descriptor_) throw_system_error("write", description_);
  unlink(name.c_str());
}

void ScratchFile::append(Bytes bytes) {
  descriptor_.write(size_, bytes, description_);
  size_ += bytes.size();
}

void ScratchFile::read(uint64_t offset, std::span<std::byte> into) const {
  if (!descriptor_.read(offset, into, description_)) throw Error(description_ + " was cut short");
}

}  // namespace pt2c

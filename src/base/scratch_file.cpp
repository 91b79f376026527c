#include "base/scratch_file.h"

#include "pt2c/error.h"

namespace pt2c {

ScratchFile::ScratchFile() {
  std::error_code failure;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(failure);
  if (failure) {
    throw Error("cannot write a temporary file: " + failure.message(),
                "set TMPDIR to a folder that exists");
  }
  description_ = "a temporary file in " + platform::text_of(folder);
  file_ = platform::File::scratch(platform::text_of(folder), description_);
}

void ScratchFile::append(Bytes bytes) {
  file_.write(size_, bytes);
  size_ += bytes.size();
}

void ScratchFile::read(uint64_t offset, std::span<std::byte> into) const {
  if (!file_.read(offset, into)) throw Error(description_ + " was cut short");
}

}  // namespace pt2c

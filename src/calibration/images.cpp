#include "calibration/images.h"

#include <fmt/core.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_STATIC
#include <stb_image.h>
#include <stb_image_resize.h>

#include "base/limits.h"
#include "base/text.h"
#include "pt2c/error.h"
#include "run/tensor_files.h"

namespace pt2c {

bool is_image_file(std::string_view path) {
  return is_one_of(extension_of(path), ".jpg .jpeg .png");
}

Array read_image(const std::string& path, int64_t height, int64_t width, int64_t channels) {
  const InputFile file(path);
  const auto reject = [&](std::string_view why) {
    throw Error(fmt::format("cannot read {} as a JPEG or a PNG image: {}", path, why));
  };
  if (file.size() > INT32_MAX) reject("it is too large");
  const std::string bytes = file.contents();
  const auto* start = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto length = static_cast<int>(bytes.size());
  const auto depth = static_cast<int>(channels);
  int columns = 0;
  int rows = 0;
  if (stbi_info_from_memory(start, length, &columns, &rows, nullptr) == 0)
    reject(stbi_failure_reason());
  if (uint64_t{1} * columns * rows > kImagePixelLimit.most) reject("it has too many pixels");
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(start, length, &columns, &rows, nullptr, depth), stbi_image_free);
  if (!pixels) reject(stbi_failure_reason());

  const Array image(DType::UInt8, {height, width, channels});
  const int64_t down = std::clamp<int64_t>(columns * height / width, 1, rows);
  const int64_t across = std::clamp<int64_t>(rows * width / height, 1, columns);
  const stbi_uc* corner =
      pixels.get() + ((rows - down) / 2 * columns + (columns - across) / 2) * channels;
  const bool is_same_size = down == height && across == width;
  if (stbir_resize_uint8_generic(corner, static_cast<int>(across), static_cast<int>(down),
                                 columns * depth, image.data<stbi_uc>(), static_cast<int>(width),
                                 static_cast<int>(height), 0, depth, STBIR_ALPHA_CHANNEL_NONE, 0,
                                 STBIR_EDGE_CLAMP,
                                 is_same_size ? STBIR_FILTER_BOX : STBIR_FILTER_TRIANGLE,
                                 STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw std::bad_alloc();
  }
  return image;
}

}  // namespace pt2c

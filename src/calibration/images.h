#pragma once

#include "kernels/array.h"

namespace pt2c {

/// A JPEG or a PNG file, by its extension.
bool is_image_file(std::string_view path);

/// The largest middle part of the image that has the wanted proportions, as uint8 of
/// `[height, width, channels]`. Throws an Error that names the file.
Array read_image(const std::string& path, int64_t height, int64_t width, int64_t channels);

}  // namespace pt2c

// Images to and from PNG files.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

void write_png(const std::filesystem::path& path, const Image& image);

/// An empty image if the file is missing or cannot be decoded.
Image read_png(const std::filesystem::path& path);

}  // namespace mantissa

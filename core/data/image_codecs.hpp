// libjpeg-turbo and libpng, behind one kind of call.
#pragma once

#include <cstdio>
#include <optional>

#include "core/data/resize.hpp"

namespace mantissa {

struct DecodedImage {
  ImageSize stored;  ///< In the file.
  ImageSize size;    ///< Of the pixels, which are RGB.
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> exif;  ///< From its TIFF header on.
};

/// A JPEG is shrunk while it is decoded, as long as no side gets below `min_side`. With none,
/// only the header is read. Both throw `InputError`, with a clause.
DecodedImage decode_jpeg(std::FILE* file, std::optional<Index> min_side);
DecodedImage decode_png(std::FILE* file, std::optional<Index> min_side);

}  // namespace mantissa

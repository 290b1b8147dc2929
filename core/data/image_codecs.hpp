// The libraries that decode images, behind one kind of call.
#pragma once

#include <cstdio>
#include <filesystem>
#include <optional>

#include "core/data/resize.hpp"

namespace mantissa {

struct DecodedImage {
  ImageSize stored;  ///< In the file.
  ImageSize size;    ///< Of the pixels, which are RGB.
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> exif;  ///< From its TIFF header on.
  int orientation = 0;             ///< As in EXIF, for a format that has its own tag for it.
  bool has_16_bits = false;        ///< In the file.
};

struct ImageSource {
  const std::filesystem::path& path;
  std::FILE* file;       ///< At its start.
  std::string_view end;  ///< Its last few bytes.
  /// A JPEG is shrunk while it is decoded, as long as no side gets below this. With none, only the
  /// header is read.
  std::optional<Index> min_side;
};

// All throw `InputError`, with a clause.

/// With no pixels yet. It refuses a size that is over the limit.
DecodedImage image_of_size(Index height, Index width);

DecodedImage decode_jpeg(const ImageSource& source);
DecodedImage decode_png(const ImageSource& source);
DecodedImage decode_webp(const ImageSource& source);
DecodedImage decode_tiff(const ImageSource& source);
DecodedImage decode_bmp(const ImageSource& source);

}  // namespace mantissa

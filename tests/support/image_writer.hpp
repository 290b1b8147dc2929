// Image files in the forms that people have them.
#pragma once

#include "tests/support/helpers.hpp"

namespace mantissa::test {

/// Smooth, and unlike itself however it is turned. Each `seed` gives another.
Image picture(Index width, Index height, Index seed = 0);

struct JpegForm {
  bool grey = false;
  bool cmyk = false;
  bool progressive = false;
  int orientation = 0;  ///< For an EXIF block; zero for none.
};

struct PngForm {
  bool grey = false;  ///< It takes the red channel.
  bool palette = false;
  bool alpha = false;
  bool sixteen_bits = false;
  bool interlaced = false;
  int orientation = 0;
};

struct TiffForm {
  bool sixteen_bits = false;
  int orientation = 1;
};

std::string jpeg_bytes(const Image& image, const JpegForm& form = {});
std::string png_bytes(const Image& image, const PngForm& form = {});
std::string tiff_bytes(const Image& image, const TiffForm& form = {});
std::string bmp_bytes(const Image& image);
/// Lossless.
std::string webp_bytes(const Image& image);

/// It makes the folders on the way.
/// The folders `cat`, `dog` and `eel`, each with `0.jpg`, `1.jpg` and so on.
void write_class_folders(const fs::path& folder, Index each = 10);

}  // namespace mantissa::test

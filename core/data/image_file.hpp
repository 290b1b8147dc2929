// Image files, known by their content and not by their names.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/base/index.hpp"

namespace mantissa {

inline constexpr Index max_image_pixels = 200'000'000;

inline constexpr std::string_view image_formats = "JPEG, PNG, WebP, BMP or TIFF";

struct ImageCheck {
  std::string fault;  ///< Why it is no image that can be read, or nothing.
  Index pixels = 0;
  bool has_16_bits = false;
  int brightest = 0;  ///< Of its 8-bit values, if it was decoded.
};

enum class CheckDepth : std::uint8_t {
  Ends,  ///< It decodes only a file whose end is odd.
  Whole
};

ImageCheck check_image(const std::filesystem::path& path, CheckDepth depth);

/// Turns it upright, resizes its shorter side to `resolution` and crops the centre, into RGB bytes.
/// Throws `InputError`, with a clause.
void read_image(const std::filesystem::path& path, Index resolution, std::span<std::byte> pixels);

}  // namespace mantissa

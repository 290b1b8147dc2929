// JPEG and PNG files, known by their content and not by their names.
#pragma once

#include <filesystem>
#include <span>

#include "core/base/index.hpp"

namespace mantissa {

inline constexpr Index max_image_pixels = 200'000'000;

/// Why the file is no image that can be read, or nothing. It decodes only a file whose end is odd.
std::string fault_of_image(const std::filesystem::path& path);

/// Turns it upright, resizes its shorter side to `resolution` and crops the centre, into RGB bytes.
/// Throws `InputError`, with a clause.
void read_image(const std::filesystem::path& path, Index resolution, std::span<std::byte> pixels);

}  // namespace mantissa

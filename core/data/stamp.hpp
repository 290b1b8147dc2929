// Short sums that change when what they stand for does. They are the same in every build.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/base/files.hpp"
#include "core/numeric/random.hpp"

namespace mantissa {

constexpr std::uint64_t stamped(std::uint64_t stamp, Index value) {
  return RandomStream(static_cast<Index>(stamp), Draw::Weights, 0).bits(value);
}

constexpr std::uint64_t stamped(std::uint64_t stamp, std::string_view text) {
  for (const char letter : text)
    stamp = (stamp ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return stamped(stamp, std::ssize(text));
}

/// Of a file's name, size and times. A copy that keeps the time of writing still changes the other.
inline std::uint64_t file_stamp(const std::filesystem::path& path) {
  std::uint64_t stamp = stamped(0, path.native());
  for (const Index fact : size_and_times(path)) stamp = stamped(stamp, fact);
  return stamp;
}

}  // namespace mantissa

#include "core/data/fingerprint.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <fstream>

#include "core/data/stamp.hpp"

namespace mantissa {

Fingerprint& Fingerprint::add(Index value) {
  sum_ = stamped(sum_, value);
  return *this;
}

Fingerprint& Fingerprint::add(std::string_view bytes) {
  add(std::ssize(bytes));
  // CRC-32 alone would be blind to a PNG's pixels, since each chunk ends in its own CRC-32.
  const auto* first = reinterpret_cast<const Bytef*>(bytes.data());
  return add(static_cast<Index>(crc32_z(0, first, bytes.size()) << 32 |
                                adler32_z(1, first, bytes.size())));
}

std::string Fingerprint::text() const {
  return fmt::format("{:016x}", sum_);
}

Index sum_of_file(const std::filesystem::path& path, Index max_bytes) {
  std::ifstream file;
  file.rdbuf()->pubsetbuf(nullptr, 0);
  file.open(path, std::ios::binary | std::ios::ate);
  const Index size = std::max<Index>(0, file.tellg());
  const Index length = std::min<Index>(65536, size <= max_bytes ? size : max_bytes / 3);
  Fingerprint sum;
  sum.add(size);
  if (length == 0) return sum.value();
  const Index pieces = size <= max_bytes ? ceil_div(size, length) : max_bytes / length;
  std::string bytes(length, '\0');
  for (Index piece = 0; piece < pieces; ++piece) {
    file.seekg((size - length) * piece / std::max<Index>(1, pieces - 1));
    file.read(bytes.data(), length);
    sum.add(bytes);
  }
  return sum.value();
}

}  // namespace mantissa

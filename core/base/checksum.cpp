#include "core/base/checksum.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <vector>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace mantissa {

std::uint32_t checksum_of(std::span<const std::byte> bytes, std::uint32_t before) {
  if (bytes.empty()) return before;  // zlib starts afresh at a null pointer.
  return static_cast<std::uint32_t>(
      crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string fingerprint_of_file(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw InputError(read_fault(path));
  std::vector<std::byte> piece(std::size_t{1} << 18);
  std::uint32_t checksum = 0;
  std::size_t bytes = 0;
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) throw InputError(read_fault(path));
    checksum = checksum_of(std::span(piece).first(count), checksum);
    bytes += count;
  }
  return fmt::format("{}:{:08x}", bytes, checksum);
}

}  // namespace mantissa

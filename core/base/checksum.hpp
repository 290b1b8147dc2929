// CRC-32, which tells whether stored bytes have changed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace mantissa {

/// `before` is the checksum of the bytes that came before these.
std::uint32_t checksum_of(std::span<const std::byte> bytes, std::uint32_t before = 0);

/// Its size and checksum. Throws `InputError` if it cannot be read.
std::string fingerprint_of_file(const std::filesystem::path& path);

}  // namespace mantissa

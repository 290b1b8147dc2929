// SHA-256, which names a file by its content, and Base64, which carries bytes in JSON.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa {

/// In hexadecimal.
std::string sha256_of(std::string_view bytes);
/// `watch` gets the bytes that are done, and may throw. Throws `InputError` if it cannot be read.
std::string sha256_of_file(const std::filesystem::path& path,
                           const std::function<void(Index)>& watch = {});

bool is_sha256(std::string_view text);

std::string to_base64(std::string_view bytes);
/// Throws `InputError`, with a clause.
std::string from_base64(std::string_view text);

}  // namespace mantissa

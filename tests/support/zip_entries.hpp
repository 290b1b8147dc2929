// A zip file as a value, for tests that damage an archive in one place.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace mantissa::test {

/// The bytes of each entry, by its name without the folder that all are in.
using ZipEntries = std::map<std::string, std::string>;

ZipEntries read_zip(const std::filesystem::path& path);
void write_zip(const std::filesystem::path& path, const ZipEntries& entries);

}  // namespace mantissa::test

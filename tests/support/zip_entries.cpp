#include "tests/support/zip_entries.hpp"

#include <zip.h>

#include <memory>

namespace mantissa::test {
namespace {

zip_t* opened_zip(const std::filesystem::path& path, int flags) {
  zip_t* archive = zip_open(path.c_str(), flags, nullptr);
  if (archive == nullptr) throw std::runtime_error("cannot open " + path.string());
  return archive;
}

}  // namespace

ZipEntries read_zip(const std::filesystem::path& path) {
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(opened_zip(path, ZIP_RDONLY), zip_discard);
  ZipEntries entries;
  zip_stat_t status;
  for (zip_uint64_t number = 0; zip_stat_index(archive.get(), number, 0, &status) == 0; ++number) {
    const std::string name = status.name;
    std::string& bytes = entries[name.substr(name.find('/') + 1)];
    bytes.resize(status.size);
    zip_file_t* file = zip_fopen_index(archive.get(), number, 0);
    zip_fread(file, bytes.data(), bytes.size());
    zip_fclose(file);
  }
  return entries;
}

void write_zip(const std::filesystem::path& path, const ZipEntries& entries) {
  zip_t* archive = opened_zip(path, ZIP_CREATE | ZIP_TRUNCATE);
  for (const auto& [name, bytes] : entries) {
    zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    const zip_int64_t number = zip_file_add(archive, ("model/" + name).c_str(), source, 0);
    zip_set_file_compression(archive, number, ZIP_CM_STORE, 0);
  }
  if (zip_close(archive) != 0) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace mantissa::test

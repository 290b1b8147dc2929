#include "core/base/files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <sstream>

#include "core/base/error.hpp"

namespace mantissa {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbe")) {
  if (!file_) fail();
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

void OutputFile::flush() {
  if (std::fflush(file_.get()) != 0) fail();
}

void OutputFile::fail() const {
  throw std::runtime_error(
      fmt::format("Cannot write {}: {}. Choose a folder that you may write to and that has room.",
                  path_.string(), system_reason()));
}

AtomicFile::AtomicFile(const fs::path& path)
    : path_(path), partial_(path.string() + ".partial"), file_(partial_) {}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void AtomicFile::commit() {
  file_.flush();
  fs::rename(partial_, path_);
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

std::string read_file(const fs::path& path) {
  const std::ifstream input(path, std::ios::binary);
  if (!input) {
    throw InputError(fmt::format("Cannot read {}: {}. Check its name and permissions.",
                                 path.string(), system_reason()));
  }
  std::ostringstream content;
  content << input.rdbuf();
  return std::move(content).str();
}

std::string system_reason() {
  return std::generic_category().message(errno);
}

}  // namespace mantissa

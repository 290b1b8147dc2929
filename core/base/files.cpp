#include "core/base/files.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view partial_suffix = ".partial";

std::string write_fault(const fs::path& path, const std::string& reason) {
  return fmt::format(
      "Cannot write {}: {}. Choose a folder that you may write to and that has room.",
      path.string(), reason);
}

/// Two processes may write one file at once, even from two machines.
fs::path partial_name(const fs::path& path) {
  return fmt::format("{}.{:08x}{}", path.string(), std::random_device()(), partial_suffix);
}

}  // namespace

OutputFile::OutputFile(fs::path path, Earlier earlier)
    : path_(std::move(path)),
      file_(std::fopen(path_.c_str(), earlier == Earlier::Keep ? "abe" : "wbe")) {
  if (!file_) fail();
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

void OutputFile::flush() {
  if (std::fflush(file_.get()) != 0) fail();
}

void OutputFile::sync() {
  flush();
  if (fsync(fileno(file_.get())) != 0 && errno != EINVAL) fail();
}

void OutputFile::fail() const {
  const std::string reason = system_reason();
  const bool is_partial = path_.extension() == partial_suffix;
  throw std::runtime_error(
      write_fault(is_partial ? path_.parent_path() / path_.stem().stem() : path_, reason));
}

AtomicFile::AtomicFile(const fs::path& path)
    : path_(path), partial_(partial_name(path)), file_(partial_) {}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void AtomicFile::commit() {
  file_.flush();
  std::error_code error;
  fs::rename(partial_, path_, error);
  if (error) throw std::runtime_error(write_fault(path_, error.message()));
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void remove_partial_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == partial_suffix) fs::remove(entry.path(), ignored);
  }
}

FileLock::FileLock(const fs::path& path) : file_(std::fopen(path.c_str(), "abe")) {
  if (!file_) throw InputError(write_fault(path.parent_path(), system_reason()));
  // Some clusters' file systems have no locks, and must still be of use.
  is_held_ = flock(fileno(file_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

std::string read_file(const fs::path& path, Index max_bytes) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw InputError(read_fault(path));
  std::error_code has_no_size;
  auto bytes = static_cast<Index>(fs::file_size(path, has_no_size));
  std::string content;
  if (!has_no_size && bytes <= max_bytes) content.reserve(bytes);
  for (std::array<char, 1 << 16> piece{}; bytes <= max_bytes;) {
    const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) throw InputError(read_fault(path));
    content.append(piece.data(), count);
    if (std::feof(file.get()) != 0) return content;
    bytes = std::ssize(content);
  }
  throw InputError(
      fmt::format("{} is over the limit of {} for such a file. Check that it is the right one.",
                  path.string(), bytes_text(max_bytes)));
}

std::string read_fault(const fs::path& path) {
  const std::string reason = system_reason();
  return fmt::format("Cannot read {}: {}. Check its name and permissions.", path.string(), reason);
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_writable(const fs::path& path) {
  return access(path.c_str(), W_OK) == 0;
}

std::array<Index, 5> size_and_times(const fs::path& path) {
  struct stat facts {};
  (void)stat(path.c_str(), &facts);
  return {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec,
          facts.st_ctim.tv_nsec};
}

std::string system_reason() {
  return std::generic_category().message(errno);
}

}  // namespace mantissa

#include "core/base/locks.hpp"

#include <sys/file.h>

#include <cerrno>
#include <thread>

#include "core/base/error.hpp"

namespace mantissa {
namespace {

/// Some clusters' file systems have no locks, and must still be of use, so they refuse nothing.
bool is_refused(std::FILE* file, int kind) {
  return flock(fileno(file), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool would_be_refused(const std::filesystem::path& path, int kind) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  return file && is_refused(file.get(), kind);
}

}  // namespace

FileLock::FileLock(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "abe")) {
  if (!file_) throw InputError(write_fault(path.parent_path(), system_reason()));
  // `is_locked` takes a shared lock for a moment, which is worth waiting for.
  for (int tries = 0; tries < 1000; ++tries) {
    is_held_ = !is_refused(file_.get(), LOCK_EX);
    if (is_held_ || is_locked(path)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool is_locked(const std::filesystem::path& path) {
  return would_be_refused(path, LOCK_SH);
}

Occupancy::Occupancy(const std::filesystem::path& folder)
    : folder_(std::fopen(folder.c_str(), "rbe")) {
  for (int tries = 0; folder_ && tries < 100 && is_refused(folder_.get(), LOCK_SH); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

bool is_occupied(const std::filesystem::path& folder) {
  return would_be_refused(folder, LOCK_EX);
}

}  // namespace mantissa

// Locks between processes. The system frees them if their holder is killed.
#pragma once

#include <filesystem>

#include "core/base/files.hpp"

namespace mantissa {

/// Keeps other processes out for as long as it lives.
class FileLock {
 public:
  /// Makes the file if it is not there. Throws `InputError` if it cannot.
  explicit FileLock(const std::filesystem::path& path);
  /// False if another has it.
  bool is_held() const { return is_held_; }

 private:
  std::unique_ptr<std::FILE, CloseFile> file_;
  bool is_held_ = false;
};

/// Whether a `FileLock` holds it. Asking does not keep one from being taken.
bool is_locked(const std::filesystem::path& path);

/// Shows other processes on this machine that work goes on in a folder. It keeps nobody out.
class Occupancy {
 public:
  explicit Occupancy(const std::filesystem::path& folder);

 private:
  std::unique_ptr<std::FILE, CloseFile> folder_;
};

bool is_occupied(const std::filesystem::path& folder);

}  // namespace mantissa

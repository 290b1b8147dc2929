// A cache's file, which several threads and processes read and write at once, at any offset.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa {

/// Nothing here throws, and all of it does nothing if the file is not open: a cache may fail.
class SharedFile {
 public:
  enum class Access : std::uint8_t {
    Private,  ///< Read and written in place, by this user alone. It must not be a link.
    Log       ///< Only appended to, or only read if it may not be written.
  };

  /// Makes the file if it is not there. If it cannot be opened, `system_reason` says why.
  SharedFile(const std::filesystem::path& path, Access access);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  bool is_open() const { return descriptor_ >= 0; }

  /// Fills `first` and then `second` in one call. Returns the bytes that were read, or -1.
  Index read(Index offset, std::span<std::byte> first, std::span<std::byte> second = {}) const;
  /// Returns zero, or the `errno` for which not all was written.
  int write(Index offset, std::span<const std::byte> first,
            std::span<const std::byte> second) const;
  void append(std::string_view text) const;

  /// Cuts off what lies beyond `bytes`, and marks the file as recently used.
  void keep_first(Index bytes) const;
  /// What it may grow to, if its disk has `free_bytes` to give.
  Index max_bytes(Index free_bytes) const;

  /// For `std::scoped_lock`. They keep other processes out, where the file system has locks.
  void lock() const;
  void unlock() const;

 private:
  int descriptor_;
};

}  // namespace mantissa

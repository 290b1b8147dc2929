// One IDX file of bytes, gzipped or not.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/base/index.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace mantissa {

/// Every fault is an `InputError` that names the file.
class IdxFile {
 public:
  /// Reads the header.
  explicit IdxFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const std::vector<Index>& extents() const { return extents_; }

  /// Reads the rest; call it once.
  std::vector<std::uint8_t> values();

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };

  Index read(std::uint8_t* target, Index count);
  [[noreturn]] void reject(const std::string& fault) const;

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::vector<Index> extents_;
  bool ends_early_ = false;
};

}  // namespace mantissa

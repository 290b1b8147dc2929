// A server's copies of its clients' models, weights and data, each kept once by its SHA-256.
#pragma once

#include "core/remote/messages.hpp"

namespace mantissa::remote {

/// Several connections may use one at once. Its functions throw if they cannot write.
class FileStore {
 public:
  explicit FileStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The bytes that have come so far, or -1 if the file is whole.
  Index received(const Content& content) const;
  /// The last part makes it whole, if it has the right hash.
  void put(const Content& content) const;
  /// Returns the tree's folder, or nothing while that is not complete.
  std::filesystem::path place(const Tree& tree) const;

 private:
  std::filesystem::path path_of(const std::string& sha256) const;

  std::filesystem::path folder_;
};

}  // namespace mantissa::remote

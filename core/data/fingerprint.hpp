// A sum of what a data set holds, whatever its files' names and times.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

class Fingerprint {
 public:
  Fingerprint& add(Index value);
  Fingerprint& add(std::string_view bytes);

  template <class Number>
  Fingerprint& add_values(const std::vector<Number>& values) {
    return add({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)});
  }

  Index value() const { return static_cast<Index>(sum_); }
  std::string text() const;

 private:
  std::uint64_t sum_ = 0;
};

/// Of its size and its bytes. A file of over `max_bytes` is sampled in even pieces, which include
/// its start and its end.
Index sum_of_file(const std::filesystem::path& path, Index max_bytes);

}  // namespace mantissa

// Which engine won for each problem. Timing is noisy and engines round differently, so runs repeat
// only if a choice, once made, is kept.
#pragma once

#include <map>
#include <string>

#include "core/base/shared_file.hpp"

namespace mantissa::cuda {

/// The choices for one kind of GPU and one set of libraries, shared by all threads and processes.
class EngineChoices {
 public:
  /// If the file cannot be used, choices last as long as the process.
  explicit EngineChoices(const std::string& gpu_identity);

  /// Empty if none has been made.
  std::string find(const std::string& problem);

  /// Stores `engine` in place of `replaced`, which `find` gave. If another choice has been stored
  /// since then, that one stands, so that all who timed the problem agree. Returns the choice.
  std::string keep(const std::string& problem, const std::string& engine,
                   const std::string& replaced);

 private:
  void read_new_lines();

  std::map<std::string, std::string>* known_ = nullptr;
  SharedFile file_;
  long read_bytes_ = 0;
};

}  // namespace mantissa::cuda

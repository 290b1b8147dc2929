// Which engine won for each problem. Timing is noisy and engines round differently, so runs repeat
// only if a choice, once made, is kept.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

namespace mantissa::cuda {

/// The choices for one kind of card and one set of libraries. While this exists, other processes
/// and threads wait for them, so that two never time the same problem and differ.
class EngineChoices {
 public:
  /// If the file cannot be used, choices last as long as the process.
  explicit EngineChoices(const std::string& card_identity);

  /// Empty if none has been made.
  std::string find(const std::string& problem) const;
  void keep(const std::string& problem, const std::string& engine);

 private:
  struct Descriptor {
    ~Descriptor();
    int number = -1;
  };

  void read_file();

  std::scoped_lock<std::mutex> turn_;
  std::map<std::string, std::string>& known_;
  Descriptor file_;
};

}  // namespace mantissa::cuda

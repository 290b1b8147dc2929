// Keeps the charts' runs up with the other processes that train them.
#pragma once

#include <memory>

#include "ui/session/run_set.hpp"
#include "ui/session/worker.hpp"

namespace mantissa::ui {

class FollowedFolders {
 public:
  struct Update {
    Events events;  ///< Those of the runs have been used up.
    bool has_changed = false;
    bool has_added = false;
  };

  bool is_following() const { return worker_ != nullptr; }

  void add(const std::filesystem::path& folder) { folders_.push_back(folder); }
  void clear();
  /// From the start, if there is any folder.
  void follow();
  /// It keeps its folders. A job of the window's own would be followed too.
  void rest() { worker_.reset(); }

  /// Once nothing trains any more, it forgets its folders.
  Update collect_into(RunSet& runs);

 private:
  std::vector<std::filesystem::path> folders_;
  std::vector<std::string> run_folders_;  ///< By the worker's numbers.
  std::unique_ptr<Worker> worker_;
};

}  // namespace mantissa::ui

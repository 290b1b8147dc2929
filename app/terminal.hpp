// What the commands that train share: Ctrl-C, and a progress bar.
#pragma once

#include <set>

#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

/// SIGINT and SIGTERM stop it from now on.
Control& interruptible_control();

/// On standard error. The bar is drawn only if that is a terminal.
class ProgressBar final : public Observer {
 public:
  ProgressBar();

  void created(const RunRecord& run) override;
  void summarised(std::size_t run, const RunSummary& summary) override;
  void progressed(const Progress& progress) override;
  void erase() const;

 private:
  void say_once(const std::string& note);

  bool on_terminal_;
  std::set<std::string> said_;
};

/// Columns that are `figures` are set to the right.
void print_columns(const std::vector<std::vector<std::string>>& columns,
                   const std::vector<bool>& figures);

}  // namespace mantissa

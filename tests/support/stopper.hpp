// Counts steps over all runs, and stops the training after so many.
#pragma once

#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa::test {

class Stopper final : public Observer {
 public:
  explicit Stopper(Index last = -1) : last_(last) {}

  void stepped(std::size_t /*run*/, const StepMetrics& /*metrics*/) override {
    if (++steps == last_) control.stop();
  }

  Control control;
  Index steps = 0;

 private:
  Index last_;
};

}  // namespace mantissa::test

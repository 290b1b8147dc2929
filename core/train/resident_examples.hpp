// Training examples kept in a GPU's memory, so that its steps do not wait for the host.
#pragma once

#include "core/train/control.hpp"
#include "core/train/setup.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

class ResidentExamples {
 public:
  /// Holds the examples that the runs will use. Null if the device shares the host's memory, if
  /// they would take over half of what the runs leave free, or if it was stopped.
  static std::unique_ptr<ResidentExamples> upload(const Setup& setup, const Dataset& data,
                                                  Backend& backend, Control& control);

  ExampleTables tables() const { return {inputs_.get(), targets_.get()}; }
  void find_rows(std::span<const Index> examples, std::vector<Index>& rows) const;
  Index bytes() const { return inputs_->allocated_bytes() + targets_->allocated_bytes(); }

 private:
  std::unique_ptr<Buffer> inputs_, targets_;
  std::vector<Index> row_of_;  ///< By example.
};

}  // namespace mantissa

// How a comparison reports as it goes.
#pragma once

#include "core/runs/progress.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

struct Answer;
struct Lesson;
struct Sweep;
struct Tuning;

/// Called on the training thread. Runs are numbered in the order of their precisions.
class Observer {
 public:
  virtual ~Observer() = default;
  /// Once for each run, in order, before it trains, with any steps that it has already.
  virtual void created(const RunRecord& /*run*/) {}
  /// A resumed run goes back to its checkpoint, so a step may replace those from its number on.
  virtual void stepped(std::size_t /*run*/, const StepMetrics& /*metrics*/) {}
  /// Another process has written its history anew. This replaces all that was known of it.
  virtual void reopened(std::size_t /*run*/, const RunRecord& /*record*/) {}
  virtual void summarised(std::size_t /*run*/, const RunSummary& /*summary*/) {}
  virtual void sampled(std::size_t /*run*/, const Image& /*samples*/) {}
  virtual void probed(std::size_t /*run*/, const Probe& /*probe*/) {}
  virtual void changed(std::size_t /*run*/, const std::vector<Change>& /*all*/) {}
  /// A command could not be carried out. The runs go on.
  virtual void declined(const std::string& /*reason*/) {}
  /// Before its first cell trains, and whenever one is found not to fit.
  virtual void swept(const Sweep& /*sweep*/) {}
  virtual void concluded(const Lesson& /*lesson*/) {}
  /// For a job that trains nothing. Each call brings the whole answer so far.
  virtual void answered(const Answer& /*answer*/) {}
  /// Auto-tune calls only this and the next.
  virtual void tuned(const Tuning& /*tuning*/) {}
  virtual void progressed(const Progress& /*progress*/) {}
};

}  // namespace mantissa

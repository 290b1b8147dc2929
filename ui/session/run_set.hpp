// The runs that are on the charts, with their whole histories.
#pragma once

#include <functional>

#include "core/experiments/results.hpp"
#include "core/experiments/tuning.hpp"
#include "core/planner/capacity_plan.hpp"
#include "core/runs/run_comparison.hpp"

namespace mantissa::ui {

/// A place in the palette. A preset has its own, so that the charts of one report agree.
int default_colour(const Recipe& recipe);

class RunSet {
 public:
  RunSet() = default;
  explicit RunSet(std::vector<RunRecord> runs) { add(std::move(runs)); }
  explicit RunSet(Results results);
  // The comparisons point into the runs.
  RunSet(const RunSet&) = delete;
  RunSet& operator=(const RunSet&) = delete;

  int size() const { return static_cast<int>(runs_.size()); }
  const std::vector<RunRecord>& records() const { return runs_; }
  const std::vector<RunComparison>& comparisons() const { return comparisons_; }
  const RunRecord& operator[](int run) const { return runs_[run]; }

  /// A place in the palette, which a run keeps for as long as it is in the set.
  int colour(int run) const { return looks_[run].colour; }
  bool is_hidden(int run) const { return looks_[first_seed(run)].hidden; }
  /// A run's repeats on other seeds are shown and hidden with it.
  int first_seed(int run) const { return number_of(*comparisons_[run].seeds.front()); }
  int number_of(const RunRecord& run) const { return static_cast<int>(&run - runs_.data()); }
  /// The first seeds: all of them, and those that are not hidden.
  std::vector<int> listed() const;
  std::vector<int> visible() const;

  /// Whether any run's model generates images.
  bool has_samples() const {
    return std::ranges::any_of(
        runs_, [](const RunRecord& run) { return run.objective().generates_images; });
  }

  void add(std::vector<RunRecord> runs);
  void add(RunRecord run) { add(std::vector<RunRecord>{std::move(run)}); }
  /// `goes` is asked about every run before any is removed. Returns how many were.
  int remove_if(const std::function<bool(int run)>& goes);
  void remove(int run) {
    remove_if([run](int other) { return other == run; });
  }
  void clear();
  void set_hidden(int run, bool hidden) { looks_[first_seed(run)].hidden = hidden; }

  /// Calls `edit` with the records, then compares them afresh.
  template <class Edit>
  void change(const Edit& edit) {
    edit(std::span(runs_));
    comparisons_ = compare_runs(runs_);
  }

  std::optional<Tuning> tuning;  ///< The latest, as is the plan.
  std::optional<CapacityPlan> plan;
  std::optional<Sweep> sweep;  ///< That the runs belong to, as is the lesson.
  std::optional<Lesson> lesson;
  std::vector<std::string> left_out;  ///< Why, for each run that could not be opened.

 private:
  struct Look {
    int colour;
    bool hidden = false;
  };

  std::vector<RunRecord> runs_;
  std::vector<RunComparison> comparisons_;
  std::vector<Look> looks_;
};

}  // namespace mantissa::ui

// Keeps a job's events as the window would, and fails if a step is missing or comes twice.
#pragma once

#include "core/base/files.hpp"
#include "core/remote/engine.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

class Watcher final : public Observer {
 public:
  JobResult perform(const JobRequest& request) {
    return mantissa::perform(request, control, *this);
  }

  /// Of the run that has the fewest, or zero before there is any.
  Index steps() const {
    Index fewest = runs.empty() ? 0 : Settings::max_steps;
    for (const RunRecord& run : runs) fewest = std::min(fewest, std::ssize(run.steps));
    return fewest;
  }

  void created(const RunRecord& run) override { runs.push_back(run); }
  void reopened(std::size_t run, const RunRecord& record) override { runs.at(run) = record; }
  void stepped(std::size_t run, const StepMetrics& metrics) override {
    EXPECT_EQ(metrics.step, std::ssize(runs.at(run).steps) + 1);
    runs.at(run).steps.push_back(metrics);
    on_event();
  }
  void summarised(std::size_t run, const RunSummary& summary) override {
    runs.at(run).summary = summary;
  }
  void sampled(std::size_t run, const Image& samples) override { runs.at(run).samples = samples; }
  void probed(std::size_t run, const Probe& probe) override {
    runs.at(run).probes.push_back(probe);
  }
  void changed(std::size_t run, const std::vector<Change>& all) override {
    runs.at(run).changes = all;
  }
  void declined(const std::string& reason) override { notices += reason + "\n"; }
  void progressed(const Progress& progress) override {
    if (!stages.ends_with(progress.stage + "\n")) stages += progress.stage + "\n";
    on_event();
  }

  Control control;
  std::vector<RunRecord> runs;
  std::string notices, stages;             ///< A line each.
  std::function<void()> on_event = [] {};  ///< After each step, and each report of progress.
};

/// The same runs by name, with the same losses and the same bits in their weights.
inline void expect_same_bits(const fs::path& folder, const fs::path& reference) {
  const std::vector<fs::path> runs = run_folders_in(reference);
  ASSERT_FALSE(runs.empty());
  ASSERT_EQ(run_folders_in(folder).size(), runs.size());
  for (const fs::path& expected : runs) {
    const fs::path run = folder / expected.filename();
    const RunRecord record = open_run(run);
    EXPECT_TRUE(record.has_ended() && record.damage.empty()) << run << record.summary.reason;
    EXPECT_EQ(losses_of(record), losses_of(open_run(expected))) << run;
    EXPECT_TRUE(read_file(run / weights_file) == read_file(expected / weights_file)) << run;
    EXPECT_FALSE(is_there(run / checkpoint_file)) << run;
  }
}

inline Experiment on_box(Experiment experiment) {
  experiment.settings.remote = "box";
  return experiment;
}

/// It trains until it is stopped, and leaves a core free.
inline Experiment endless_experiment() {
  Experiment experiment = small_experiment("cnn", {"fp32", "fp16"});
  experiment.settings.steps = 10'000'000;
  experiment.settings.threads = 1;
  return experiment;
}

/// The message of whatever `work` throws.
inline std::string fault_in(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace mantissa::test

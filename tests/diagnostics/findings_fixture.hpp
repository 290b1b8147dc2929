// Trains small runs that fail, and the runs that their findings offer as fixes.
#pragma once

#include "core/diagnostics/fixes.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {

class Findings : public ::testing::Test {
 protected:
  RunRecord trained(const Experiment& experiment) {
    return train(experiment, folder / std::to_string(++runs)).front();
  }

  static std::vector<FindingKind> warnings(const RunRecord& run) {
    std::vector<FindingKind> kinds;
    for (const Finding& finding : run.summary.findings) {
      if (finding.is_warning()) kinds.push_back(finding.kind);
    }
    return kinds;
  }

  /// Returns the first finding, once each of its fixes has trained cleanly.
  Finding fixed(const Experiment& experiment, const std::vector<FindingKind>& wanted) {
    const RunRecord run = trained(experiment);
    EXPECT_EQ(warnings(run), wanted);
    const Finding& finding = run.summary.findings.at(0);
    EXPECT_GT(finding.step, 0);
    EXPECT_FALSE(finding.fixes.empty());
    for (const Fix& fix : finding.fixes) {
      EXPECT_THAT(finding.text, HasSubstr(fix.outcome));
      EXPECT_THAT(fix.outcome, HasSubstr(" step"));
      const RunRecord again = trained(fixed_experiment(run, fix));
      EXPECT_EQ(again.summary.status, Status::Finished) << fix.title;
      EXPECT_THAT(warnings(again), ElementsAre())
          << fix.title << ": " << again.summary.first_warning()->text;
    }
    return finding;
  }

  static Experiment longer(const std::string& model, const std::string& recipe) {
    Experiment experiment = small_experiment(model, {recipe});
    experiment.settings.width = model == "mlp" ? 32 : 6;
    experiment.settings.steps = 70;
    return experiment;
  }

  /// Starts the experiment from its own weights, with one parameter edited.
  void edit_weights(Experiment& experiment, const std::string& name,
                    const std::function<void(double&)>& edit) {
    SmallRun start(experiment);
    for (std::size_t parameter = 0; parameter < start.parameters().size(); ++parameter) {
      if (start.parameters()[parameter].name != name) continue;
      std::vector<double> values = start.weights()[parameter];
      std::for_each(values.begin(), values.end(), edit);
      start.train_state.write_parameter(parameter, start.items(parameter), values);
    }
    save_weights(start.train_state, experiment.settings.weights = folder / "start.safetensors");
  }

  TempFolder folder;
  int runs = 0;
};

}  // namespace mantissa::test

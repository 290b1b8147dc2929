#include "core/analysis/run_table.hpp"

#include <fmt/core.h>

#include "core/analysis/device_text.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

constexpr const char* nothing = "–";

std::string loss_text(double loss) {
  return std::isfinite(loss) ? fmt::format("{:#.3g}", loss) : "NaN";
}

std::string name(const RunRecord& /*run*/, const Standing& standing) {
  return standing.label;
}

std::string state(const RunRecord& run, const Standing& /*standing*/) {
  const RunSummary& summary = run.summary;
  if (summary.status == Status::Finished) return "finished";
  if (summary.status != Status::Running) {
    return fmt::format("{} at {}", to_text(summary.status), summary.figures.steps);
  }
  return summary.figures.steps == 0 ? "waiting" : fmt::format("step {}", summary.figures.steps);
}

std::string loss(const RunRecord& run, const Standing& /*standing*/) {
  const StepFigures& figures = run.summary.figures;
  if (figures.steps == 0) return nothing;
  if (run.summary.status == Status::Diverged)
    return std::isfinite(figures.final_loss) ? nothing : "NaN";
  if (run.task != Task::Generation) return loss_text(figures.smoothed_loss);
  return fmt::format("D {}  G {}", loss_text(figures.smoothed_loss),
                     loss_text(figures.smoothed_generator_loss));
}

std::string quality(const RunRecord& run, const Standing& standing) {
  const RunSummary& summary = run.summary;
  if (!std::isnan(summary.quality.test_error))
    return "MSE " + loss_text(summary.quality.test_error);
  if (const Quality& scored = summary.quality; !std::isnan(scored.scores.frechet)) {
    return fmt::format("Fréchet {:.0f}  SW {:.0f}", scored.scores.frechet, scored.scores.sliced);
  }
  if (std::isnan(summary.quality.accuracy)) return nothing;
  std::string text = fmt::format("{:.1f}%", 100 * summary.quality.accuracy);
  if (standing.baseline != &run && !std::isnan(standing.accuracy_gap)) {
    text += fmt::format(" ({:+.1f})", 100 * standing.accuracy_gap);
  }
  return text;
}

std::string spikes(const RunRecord& run, const Standing& /*standing*/) {
  return run.summary.figures.steps == 0 ? nothing : std::to_string(run.summary.figures.spikes);
}

std::string skipped(const RunRecord& run, const Standing& /*standing*/) {
  const StepFigures& figures = run.summary.figures;
  if (figures.steps == 0) return nothing;
  if (figures.skipped_steps == 0) return "0%";
  const double percent =
      100 * static_cast<double>(figures.skipped_steps) / static_cast<double>(figures.steps);
  return percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

std::string memory(const RunRecord& run, const Standing& /*standing*/) {
  return bytes_text(memory_of(run));
}

std::string ratio_text(double ratio) {
  return std::isnan(ratio) ? nothing : fmt::format("{:.2f}×", ratio);
}

std::string memory_ratio(const RunRecord& /*run*/, const Standing& standing) {
  return ratio_text(standing.memory_ratio);
}

std::string speed(const RunRecord& run, const Standing& /*standing*/) {
  const double rate = speed_of(run);
  return std::isnan(rate) ? nothing : rate_text(rate);
}

std::string speed_ratio(const RunRecord& run, const Standing& standing) {
  return run.emulated ? "emulated" : ratio_text(standing.speed_ratio);
}

constexpr std::array columns{
    TableColumn{"Run", "The recipe, and any setting that is not the same in all runs.", false,
                name},
    TableColumn{"State", "How far the run has come, or how it ended.", false, state},
    TableColumn{"Loss",
                "The training loss, averaged over about the last 20 steps. For a GAN, D is the "
                "discriminator's and G the generator's.",
                true, loss},
    TableColumn{"Test",
                "Accuracy, or mean squared error, on the test split after the last step. In "
                "brackets: points above or below FP32, on this one seed. For a GAN: two distances "
                "from real images, so lower is better; the Quality tab shows their noise floor.",
                true, quality},
    TableColumn{"Spikes",
                "How often the loss jumped to over twice its recent level, and by over ten "
                "times its usual scatter.",
                true, spikes},
    TableColumn{"Skipped",
                "The share of steps whose update the loss scaler dropped because a gradient "
                "overflowed. A few at the start are normal.",
                true, skipped},
    TableColumn{"Memory", "All that the run allocated on its device, measured.", true, memory},
    TableColumn{"vs FP32", "Memory against an FP32 run with the same settings, if there is one.",
                true, memory_ratio},
    TableColumn{"Images/s", "Examples trained a second, measured, with the wait for input.", true,
                speed},
    TableColumn{"vs FP32",
                "Speed against an FP32 run with the same settings. An emulated format gets no "
                "ratio, since its speed says nothing of a GPU's.",
                true, speed_ratio},
};

}  // namespace

std::span<const TableColumn> table_columns() {
  return columns;
}

std::vector<std::string> table_notes(std::span<const RunRecord> runs,
                                     std::span<const Standing> standings) {
  std::vector<std::string> notes;
  bool emulated = false;
  bool unmatched = false;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const RunSummary& summary = runs[run].summary;
    if (!summary.reason.empty()) {
      notes.push_back(
          fmt::format("{} {}. {}", standings[run].label, to_text(summary.status), summary.reason));
    }
    for (const std::string& note : summary.input_notes) {
      if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
    }
    emulated = emulated || runs[run].emulated;
    unmatched = unmatched || standings[run].baseline == nullptr;
  }
  if (unmatched && runs.size() > 1) {
    notes.emplace_back("A run gets ratios only against an FP32 run with the same settings.");
  }
  if (emulated) notes.emplace_back(emulation_note);
  if (!runs.empty()) {
    const RunRecord& latest = runs.back();
    if (!latest.device_note.empty()) notes.push_back(latest.device_note);
    if (!latest.weights_note.empty()) notes.push_back(latest.weights_note);
    if (latest.summary.card) notes.push_back(card_note(latest.summary));
  }
  return notes;
}

}  // namespace mantissa

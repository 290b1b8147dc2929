#include "core/runs/run_table.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/dataset.hpp"
#include "core/runs/device_text.hpp"
#include "core/runs/measured_speed.hpp"
#include "core/runs/tensor_cores.hpp"

namespace mantissa {
namespace {

constexpr const char* nothing = "–";

std::string loss_text(double loss) {
  return std::isfinite(loss) ? fmt::format("{:#.3g}", loss) : "NaN";
}

std::string loss_text(const Spread& loss) {
  std::string mean = loss_text(loss.mean);
  if (loss.count < 2) return mean;
  if (!std::isfinite(loss.mean) || mean.find('e') != std::string::npos)
    return fmt::format("{} ± {:#.2g}", mean, loss.deviation);
  return fmt::format("{} ± {:.{}f}", mean, loss.deviation, mean.size() - mean.find('.') - 1);
}

Index total(const Seeds& seeds, Index RunMetrics::*count) {
  Index sum = 0;
  for (const RunRecord* run : seeds) sum += run->summary.metrics.*count;
  return sum;
}

/// `2 finished, 1 diverged`
std::string states(const Seeds& seeds) {
  std::map<Status, int> counts;
  for (const RunRecord* run : seeds) ++counts[run->summary.status];
  if (counts.contains(Status::Running))
    return fmt::format("seed {} of {}", std::ssize(seeds) - counts[Status::Running] + 1,
                       seeds.size());
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts)
    parts.push_back(
        fmt::format("{}{} {}", count, counts.size() == 1 ? " seeds" : "", to_text(status)));
  return join(parts, ", ");
}

std::string name(const RunRecord& /*run*/, const RunComparison& comparison) {
  return comparison.seeds_label;
}

std::string state(const RunRecord& run, const RunComparison& comparison) {
  if (comparison.seeds.size() > 1) return states(comparison.seeds);
  const RunSummary& summary = run.summary;
  if (summary.status == Status::Finished) return "finished";
  if (summary.status != Status::Running) {
    return fmt::format("{} at {}", to_text(summary.status), summary.metrics.steps);
  }
  return summary.metrics.steps == 0 ? "waiting" : fmt::format("step {}", summary.metrics.steps);
}

std::string loss(const RunRecord& run, const RunComparison& comparison) {
  // While a seed trains, its loss would be taken for a wide spread.
  const bool has_ended = run.summary.status != Status::Running;
  const auto level = [&](double RunMetrics::*metric) {
    return over_seeds(comparison.seeds, [&](const RunRecord& seed) {
      const Status status = seed.summary.status;
      const bool counts = status != Status::Diverged && (status != Status::Running || !has_ended);
      return counts ? seed.summary.metrics.*metric : not_a_number;
    });
  };
  const Spread main = level(&RunMetrics::smoothed_loss);
  if (run.summary.metrics.steps == 0) return nothing;
  if (main.count == 0) return std::isfinite(run.summary.metrics.final_loss) ? nothing : "NaN";
  if (run.objective().groups.size() == 1) return loss_text(main);
  return fmt::format("D {}  G {}", loss_text(main.mean),
                     loss_text(level(&RunMetrics::smoothed_generator_loss).mean));
}

std::string quality(const RunRecord& run, const RunComparison& comparison) {
  const Spread own = over_seeds(comparison.seeds, quality_of);
  if (own.count == 0) return nothing;
  if (run.objective().generates_images) {
    if (own.count > 1) return fmt::format("Fréchet {:.0f} ± {:.0f}", own.mean, own.deviation);
    const auto sliced = [](const RunRecord& seed) { return seed.summary.quality.scores.sliced; };
    return fmt::format("Fréchet {:.0f}  SW {:.0f}", own.mean,
                       over_seeds(comparison.seeds, sliced).mean);
  }
  if (const Objective::Metric& metric = run.objective().metric; !metric.is_accuracy)
    return fmt::format("{} {}", metric.short_name, loss_text(own));
  std::string text = own.count > 1 ? fmt::format("{:.1f} ± {:.1f}%", own.mean, own.deviation)
                                   : fmt::format("{:.1f}%", own.mean);
  if (comparison.baseline != &run && !std::isnan(comparison.accuracy_gap)) {
    const double gap =
        comparison.difference ? comparison.difference->mean : 100 * comparison.accuracy_gap;
    text += fmt::format(" ({:+.1f})", std::abs(gap) < 0.05 ? 0 : gap);  // Not "-0.0".
  }
  return text;
}

std::string spikes(const RunRecord& run, const RunComparison& comparison) {
  return run.summary.metrics.steps == 0
             ? nothing
             : std::to_string(total(comparison.seeds, &RunMetrics::spikes));
}

std::string skipped(const RunRecord& run, const RunComparison& comparison) {
  const Index skips = total(comparison.seeds, &RunMetrics::skipped_steps);
  if (run.summary.metrics.steps == 0) return nothing;
  if (skips == 0) return "0%";
  const double percent = 100 * static_cast<double>(skips) /
                         static_cast<double>(total(comparison.seeds, &RunMetrics::steps));
  return percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

std::string memory(const RunRecord& run, const RunComparison& /*comparison*/) {
  return bytes_text(memory_of(run));
}

std::string ratio_text(double ratio) {
  return std::isnan(ratio) ? nothing : fmt::format("{:.2f}×", ratio);
}

std::string memory_ratio(const RunRecord& /*run*/, const RunComparison& comparison) {
  return ratio_text(comparison.memory_ratio);
}

std::string speed(const RunRecord& /*run*/, const RunComparison& comparison) {
  const Spread rate = over_seeds(comparison.seeds, speed_of);
  if (rate.count == 0) return nothing;
  return rate_text(rate.mean) +
         (rate.count > 1 ? fmt::format(" ± {:.0f}%", 100 * rate.deviation / rate.mean) : "");
}

std::string speed_ratio(const RunRecord& run, const RunComparison& comparison) {
  if (run.emulated) return "emulated";
  const std::string share = low_share_text(run);
  return ratio_text(comparison.mean_speed_ratio()) + (share.empty() ? "" : " (" + share + ")");
}

/// What a reader must know of the speeds, and of their ratios.
void add_speed_notes(std::span<const RunRecord> runs, std::span<const RunComparison> comparisons,
                     std::vector<std::string>& notes) {
  std::vector<SpeedCase> off_gpu;
  LowShares low_shares;
  bool has_gpu_ratio = false;
  for (std::size_t number = 0; number < runs.size(); ++number) {
    const RunRecord& run = runs[number];
    const RunComparison& comparison = comparisons[number];
    if (!comparison.is_first(run)) continue;
    low_shares.add(comparison.seeds_label, run);
    if (!run.device.is_gpu()) off_gpu.emplace_back(run);
    has_gpu_ratio =
        has_gpu_ratio || (run.device.is_gpu() && run.work.image_values > 0 &&
                          comparison.baseline != &run && !std::isnan(comparison.speed_ratio));
  }
  if (const std::string sentence = low_shares.sentence(); !sentence.empty()) {
    notes.push_back(sentence +
                    ", by the FLOPs of matmuls, convolutions and attention. Such a run's speed "
                    "understates its format's. Its run.json lists each op's engine.");
  }
  if (has_gpu_ratio) {
    notes.emplace_back(
        "The FP32 run uses no TF32, Winograd or FFT convolutions. PyTorch's FP32 may use them, so "
        "a speed-up there can be smaller.");
  }
  if (off_gpu.empty()) return;
  if (std::string note = MeasuredSpeeds().note_on(off_gpu); !note.empty())
    notes.push_back(std::move(note));
}

using OwnRun = const RunRecord&;
using Among = const RunComparison&;

template <auto metric>
double mean_metric(OwnRun /*run*/, Among all) {
  return over_seeds(all.seeds,
                    [](OwnRun seed) { return static_cast<double>(seed.summary.metrics.*metric); })
      .mean;
}

constexpr std::array columns{
    TableColumn{"run", "Run", "The recipe, and any setting that is not the same in all runs.",
                false, name},
    TableColumn{"state", "State", "How far the run has come, or how it ended.", false, state},
    TableColumn{"loss", "Loss",
                "The training loss, averaged over about the last 20 steps. For a GAN, D is the "
                "discriminator's and G the generator's.",
                true, loss, mean_metric<&RunMetrics::smoothed_loss>},
    TableColumn{"test", "Test",
                "Accuracy, mean squared error or a language model's loss, on the test split after "
                "the last step. In brackets: points above or below FP32. For a GAN: two distances "
                "from real images, so lower is better; the Quality chart shows their noise floor.",
                true, quality,
                [](OwnRun, Among all) { return over_seeds(all.seeds, quality_of).mean; }},
    TableColumn{"spikes", "Spikes",
                "How often the loss jumped to over twice its recent level, and by over ten "
                "times its usual scatter.",
                true, spikes, mean_metric<&RunMetrics::spikes>},
    TableColumn{"skipped", "Skipped",
                "The share of steps whose update the loss scaler dropped because a gradient "
                "overflowed. A few at the start are normal.",
                true, skipped,
                [](OwnRun run, Among all) {
                  return mean_metric<&RunMetrics::skipped_steps>(run, all) /
                         mean_metric<&RunMetrics::steps>(run, all);
                }},
    TableColumn{"memory", "Memory", "All that the run allocated on its device, measured.", true,
                memory, [](OwnRun run, Among) { return static_cast<double>(memory_of(run)); }},
    TableColumn{"memory-ratio", "vs FP32",
                "Memory against an FP32 run with the same settings, if there is one.", true,
                memory_ratio, [](OwnRun, Among all) { return all.memory_ratio; }},
    TableColumn{"speed", "Images/s",
                "Examples trained per second, measured, with the wait for input.", true, speed,
                [](OwnRun, Among all) { return over_seeds(all.seeds, speed_of).mean; }},
    TableColumn{"speed-ratio", "vs FP32",
                "Speed against an FP32 run with the same settings. An emulated format gets no "
                "ratio, since its speed says nothing of a GPU's.",
                true, speed_ratio, [](OwnRun, Among all) { return all.mean_speed_ratio(); }},
};

std::size_t column_named(std::string_view key) {
  std::vector<std::string> keys;
  for (const TableColumn& column : columns) {
    if (column.key == lower_case(key)) return keys.size();
    keys.emplace_back(column.key);
  }
  throw InputError(fmt::format("There is no column \"{}\". Use {}.", key, join(keys, ", ")));
}

}  // namespace

std::span<const TableColumn> table_columns() {
  return columns;
}

TextTable run_table(std::span<const RunRecord> runs, std::span<const RunComparison> comparisons) {
  TextTable rows(1);
  for (const TableColumn& column : columns) rows[0].emplace_back(column.title);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (!comparisons[run].is_first(runs[run])) continue;
    std::vector<std::string>& row = rows.emplace_back();
    for (const TableColumn& column : columns)
      row.push_back(column.text(runs[run], comparisons[run]));
  }
  return rows;
}

TextTable table_to_paste(std::span<const RunRecord> runs,
                         std::span<const RunComparison> comparisons, std::string_view keys) {
  TextTable table = run_table(runs, comparisons);
  std::vector<std::string>& titles = table.front();
  for (std::size_t column = 1; column < titles.size(); ++column) {
    if (titles[column].starts_with("vs ")) titles[column].insert(0, titles[column - 1] + " ");
  }
  if (trimmed(keys).empty()) return table;
  TextTable chosen(table.size());
  for (const std::string_view key : split(keys, ',')) {
    const std::size_t column = column_named(trimmed(key));
    for (std::size_t row = 0; row < table.size(); ++row) chosen[row].push_back(table[row][column]);
  }
  return chosen;
}

std::vector<std::string> table_notes(std::span<const RunRecord> runs,
                                     std::span<const RunComparison> comparisons) {
  std::vector<std::string> notes;
  std::set<std::string_view> told;
  bool unmatched = false;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const RunSummary& summary = runs[run].summary;
    if (!summary.reason.empty()) {
      notes.push_back(fmt::format("{} {}. {}", comparisons[run].label, to_text(summary.status),
                                  summary.reason));
    }
    for (const std::string& note : summary.input_notes) {
      if (told.insert(note).second) notes.push_back(note);
    }
    unmatched = unmatched || comparisons[run].baseline == nullptr;
  }
  if (unmatched && runs.size() > 1) {
    notes.emplace_back("A run gets ratios only against an FP32 run with the same settings.");
  }
  if (std::any_of(comparisons.begin(), comparisons.end(),
                  [](const RunComparison& each) { return each.seeds.size() > 1; }))
    notes.emplace_back(
        "Over several seeds, values are means ± one standard deviation, and spikes are added up.");
  if (const auto emulated = std::ranges::find(runs, true, &RunRecord::emulated);
      emulated != runs.end())
    notes.push_back(emulation_note(emulated->device));
  add_speed_notes(runs, comparisons, notes);
  if (!runs.empty()) {
    const RunRecord& latest = runs.back();
    // The user's own data has a longer note among the input notes.
    if (is_built_in_data(latest.settings.data) && !latest.data.classes.empty())
      notes.push_back("The classes are " + join(latest.data.classes, ", ") + ".");
    if (!latest.device_note.empty()) notes.push_back(latest.device_note);
    if (!latest.weights_note.empty()) notes.push_back(latest.weights_note);
    if (latest.summary.gpu) notes.push_back(gpu_note(latest.summary));
  }
  return notes;
}

}  // namespace mantissa

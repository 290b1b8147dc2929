// The memory chart: a breakdown at the peak, or across the ops of one step.
#include "core/base/text.hpp"
#include "ui/charts/chart_makers.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

constexpr std::array<const char*, purpose_count> purpose_titles{
    "weights", "master copy", "gradients", "optimizer state", "activations", "workspace"};

/// Of all its ops, or of those with one label. Null if there is none.
const OpMemory* peak_of(const RunRecord& run, std::string_view label = {}) {
  const OpMemory* peak = nullptr;
  for (const OpMemory& op : run.memory.ops) {
    if ((label.empty() || op.label == label) &&
        (peak == nullptr || op.in_use.total() > peak->in_use.total()))
      peak = &op;
  }
  return peak;
}

class MemoryChart {
 public:
  explicit MemoryChart(const ChartInput& input)
      : input_(input), shown_(input.visible), unit_(largest_total()) {
    spec_ = {.title = "Memory", .unit = unit_.name, .includes_zero = true};
    spec_.placeholder = "What each run keeps in memory, and what for.";
  }

  ChartSpec build() && {
    if (shown_.empty()) return std::move(spec_);
    const QString axis = QString("Memory (%1)").arg(spec_.unit);
    if (input_.options.memory == MemoryView::Purpose) {
      spec_.run_legend = input_.legend(shown_, Symbol::Box);
      if (const OpMemory* peak = peak_of(input_.runs[shown_.front()])) moment_ = peak->label;
      const bool is_shared = std::ranges::all_of(
          shown_, [&](int run) { return peak_of(input_.runs[run], moment_) != nullptr; });
      spec_.subtitle = QString("Measured, and broken down at ") +
                       (is_shared ? "the same op" : "different ops") + recomputed_note();
      spec_.x_title = axis;
      for (const int run : shown_) add_bar(run);
      spec_.legend = purpose_legend(input_.theme);
      return std::move(spec_);
    }
    spec_.x_title = "Op of one step";
    spec_.y_title = axis;
    if (input_.options.memory == MemoryView::Ops) {
      add_totals();
    } else {
      const int chosen = input_.options.run;
      add_stack(std::count(shown_.begin(), shown_.end(), chosen) > 0 ? chosen : shown_.front());
    }
    return std::move(spec_);
  }

 private:
  Index largest_total() const {
    Index largest = 0;
    for (const int run : shown_) largest = std::max(largest, input_.runs[run].memory.peak.total());
    return largest;
  }

  QString recomputed_note() const {
    const auto is_checkpointed = [&](int run) {
      return input_.runs[run].settings.recompute == Recompute::Blocks;
    };
    if (std::ranges::any_of(shown_, is_checkpointed)) return ". Blocks are recomputed, not kept";
    const auto recomputes = [&](int run) { return !input_.runs[run].memory.recomputed.empty(); };
    return std::ranges::any_of(shown_, recomputes) ? ". Batch norm's outputs are recomputed" : "";
  }

  QColor colour(std::size_t purpose) const {
    return input_.theme.purpose(static_cast<Purpose>(purpose));
  }

  void add_bar(int run) {
    const RunRecord& record = input_.runs[run];
    const RunComparison& comparison = input_.runs.comparisons()[run];
    Bar bar{input_.source(run, record.summary.peak_bytes > 0 ? "measured" : "planned"),
            input_.colour(run), to_qt(bytes_text(memory_of(record)))};
    if (comparison.baseline != nullptr && comparison.baseline != &record) {
      bar.value_text += QString(" (%1×)").arg(comparison.memory_ratio, 0, 'f', 2);
    }
    const OpMemory* moment = peak_of(record, moment_);
    if (moment == nullptr) moment = peak_of(record);
    if (moment != nullptr) bar.split_at = to_qt(moment->label);
    // What the run needs only at other ops, and what the device rounds up, is free for any use.
    Breakdown parts = moment != nullptr ? moment->in_use : record.memory.peak;
    parts[Purpose::Workspace] += memory_of(record) - parts.total();
    bar.segments = unit_.segments(parts, input_.theme);
    spec_.bars.push_back(std::move(bar));
  }

  template <class Bytes>
  Curve across_ops(int run, const QString& name, const Bytes& bytes) const {
    Curve curve = input_.line(run, "planned", name);
    for (const OpMemory& op : input_.runs[run].memory.ops) {
      curve.values.push_back(unit_.of(bytes(op.in_use)));
      curve.point_names.push_back(to_qt(op.label));
    }
    return curve;
  }

  void add_totals() {
    spec_.subtitle = "In use at each op, from the memory plan" + recomputed_note();
    const std::vector<int> lined = input_.lined(spec_);
    for (const int run : lined) {
      spec_.curves.push_back(
          across_ops(run, "in use", [](const Breakdown& in_use) { return in_use.total(); }));
    }
    spec_.run_legend = input_.legend(lined, Symbol::Line);
  }

  void add_stack(int run) {
    spec_.subtitle = input_.source(run, "").run + ", from the memory plan" + recomputed_note();
    for (std::size_t purpose = 0; purpose < purpose_count; ++purpose) {
      Curve curve = across_ops(run, purpose_titles.at(purpose),
                               [&](const Breakdown& in_use) { return in_use.bytes.at(purpose); });
      curve.colour = colour(purpose);
      curve.filled = true;
      curve.marker_phase.reset();
      spec_.curves.push_back(std::move(curve));
    }
    spec_.legend = purpose_legend(input_.theme);
  }

  const ChartInput& input_;
  std::vector<int> shown_;
  MemoryUnit unit_;
  /// Runs peak at different ops, which hold different shares of the gradients. So all are split at
  /// the op where the first run peaks.
  std::string_view moment_;
  ChartSpec spec_;
};

}  // namespace

MemoryUnit::MemoryUnit(Index largest) {
  constexpr std::array names{"KiB", "MiB", "GiB"};
  std::size_t unit = 0;
  for (; unit + 1 < names.size() && of(largest) >= 2048; ++unit) bytes *= 1024;
  name = names.at(unit);
}

std::vector<Segment> MemoryUnit::segments(const Breakdown& parts, Theme theme) const {
  std::vector<Segment> all;
  for (const LegendEntry& purpose : purpose_legend(theme)) {
    all.push_back({purpose.text, purpose.colour, of(parts.bytes.at(all.size()))});
  }
  return all;
}

std::vector<LegendEntry> purpose_legend(Theme theme) {
  std::vector<LegendEntry> legend;
  legend.reserve(purpose_count);
  for (const char* title : purpose_titles) {
    legend.push_back({title, theme.purpose(static_cast<Purpose>(legend.size())), Symbol::Box});
  }
  return legend;
}

ChartSpec memory_chart(const ChartInput& input) {
  return MemoryChart(input).build();
}

}  // namespace mantissa::ui

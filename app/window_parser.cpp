#include "app/window_parser.hpp"

#include "app/run_options.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// A folder holds no capacity plan, so the planner's charts are exported only from the window.
std::string chart_choices() {
  std::string choices = "all";
  for (const ui::Chart& chart : ui::all_charts) {
    if (chart.subject != ui::Chart::Subject::Capacity) choices.append("|").append(chart.key);
  }
  return choices;
}

QSize size_in(const std::string& given) {
  const std::string lower = lower_case(given);
  const auto sides = split(lower, 'x');
  const Index width = parse_integer(sides.front()).value_or(0);
  const Index height = parse_integer(sides.back()).value_or(0);
  if (sides.size() != 2 || std::min(width, height) < 1 || std::max(width, height) > 1'000'000)
    Options::reject("--size", given, "a width and a height, such as 1920x1080");
  return {static_cast<int>(width), static_cast<int>(height)};
}

void add_files(Options& options, std::filesystem::path& folder, std::filesystem::path& output,
               const std::string& formats) {
  options.text("folder", "", folder, "A folder of runs, or one run's");
  options.require("folder");
  options.text("-o,--output", "FILE", output, formats);
  options.require("--output");
}

Options add_export(Options& program, ExportCommand& command) {
  Options options = program.command("export", "Draw saved runs into a file; needs no display");
  ui::ExportRequest& request = command.request;
  ui::ChartOptions& shown = request.options;
  add_files(options, command.folder, command.output, "A .png, .svg, .pdf or .csv");
  options.choice("--chart", chart_choices(), "Default all: loss, memory and speed",
                 [&](const std::string& word, std::size_t /*place*/) {
                   if (word != "all") request.charts = {ui::ChartId::named(word)};
                 });
  options.choice_of<ui::ExportPreset>(
      "--preset", "page|column|slide", request.preset,
      "Type and lines for a page (default), a paper's column or a slide");
  options.choice_of<Axis>("--across", "precision|batch|resolution|width|lr|pipeline|equal",
                          shown.across, "The setting along a sweep's x axis");
  options.choice_of<Measure>("--measure", "quality|loss|speed|memory|time|estimate", shown.measure,
                             "What a sweep's charts show (default quality)");
  options.text("--run", "NAME", command.run, "For histogram and heatmap: a run's folder name");
  options.text("--layer", "KEY", command.layer, "For histogram: a layer, such as 4 or generator.0");
  options.choice_of<ui::ProbedTensor>("--tensor", "gradients|activations|weights", shown.tensor,
                                      "What the histogram shows");
  options.choice_of<ui::MapView>("--map", "error|flushed|headroom|lost", shown.map,
                                 "What the heatmap shows");
  options.choice_of<bool>("--gan-score", "frechet|sliced", shown.sliced_score,
                          "What quality shows for a GAN");
  options.choice_of<ui::LossView>("--loss-view", "loss|difference|scale|gradient", shown.loss,
                                  "Or the difference from FP32, the loss scale, the gradient norm");
  options.choice_of<ui::MemoryView>(
      "--memory-view", "purpose|ops|stacked", shown.memory,
      "A breakdown at the peak, the total across one step, or a breakdown of the first run's step");
  options.choice_of<ui::SpeedView>("--speed-view", "mean|steps|parts", shown.speed,
                                   "The mean, step by step, or where the time goes");
  options.text("--gpu", "NAME", command.gpu, "Show this GPU's estimate beside each mean speed");
  options.flag("--log", shown.logarithmic, true, "A logarithmic loss axis");
  options.add("--size", "WxH", "A PNG's size in pixels; an SVG or PDF takes its shape",
              [&](const std::string& given) { request.size = size_in(given); });
  return options;
}

Options add_report(Options& program, ReportCommand& command) {
  Options options = program.command("report", "Write a report on saved runs; needs no display");
  add_files(options, command.folder, command.output,
            "An .html or a .pdf; or for the table alone, .md, .tex or .csv");
  options.text("--gpu", "NAME", command.gpu, "Show this GPU's estimate beside each mean speed");
  return options;
}

}  // namespace

WindowProgramCommand parse_window(int argc, char** argv, const std::optional<Experiment>& base) {
  CommandLine line("mantissa", "Trains a small network in several precisions, with live charts.");
  const Experiment before = base.value_or(Experiment{});
  WindowCommand window{before};
  Options options = line.options();
  options.text("folder", "", window.open, "Saved runs, or an experiment file, to open");
  options.flag("--start", window.start, true, "Start training at once");
  options.text("--lesson", "NAME", window.lesson, "Open a lesson, by its name, number or file");
  options.flag("--present", window.presents, true, "Full screen, with large type and thick lines");
  options.add("--screenshot", "FILE",
              "Once any training has ended, save the window as a .png and quit",
              [&](const std::string& given) {
                if (!lower_case(given).ends_with(".png"))
                  Options::reject("--screenshot", given, "a name that ends in .png");
                window.screenshot = given;
              });
  add_run_options(options, window.experiment, window.out);
  ExportCommand charts;
  const Options exporting = add_export(options, charts);
  ReportCommand report;
  const Options reporting = add_report(options, report);

  if (!line.parse(argc, argv)) return Answered{};
  if (exporting.was_chosen()) return charts;
  if (reporting.was_chosen()) return report;
  if (window.open.empty() || base) settle_run_options(options, window.experiment);
  window.has_run_options = window.experiment.settings != before.settings ||
                           window.experiment.precisions != before.precisions ||
                           window.experiment.seeds != before.seeds;
  return window;
}

}  // namespace mantissa

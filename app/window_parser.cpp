#include "app/window_parser.hpp"

#include "app/run_options.hpp"
#include "core/base/text.hpp"
#include "ui/charts/figure_options.hpp"

namespace mantissa {
namespace {

using Assignments = std::vector<std::pair<std::string, std::string>>;

void add_assignments(Options& options, const std::string& name, const std::string& value,
                     const std::string& help, Assignments& all) {
  options.add_each(name, value, help, [=, &all](const std::string& given) {
    const std::size_t equals = given.find('=');
    if (equals == std::string::npos) Options::reject(name, given, value);
    all.emplace_back(given.substr(0, equals), given.substr(equals + 1));
  });
}

template <class Command>
void add_view_options(Options& options, Command& command) {
  add_assignments(options, "--name", "RUN=TEXT",
                  "Renames a run, given by its folder name or its precision. It may be repeated",
                  command.names);
  options.flag("--plain", command.is_plain, true,
               "Ignore the names, colours and choices that the window has saved with the runs");
}

void add_figure_option(Options& options, const ui::FigureOption& option, OptionTexts& texts) {
  const std::string key(option.key);
  if (option.value.empty()) {
    options.add_flag("--" + key, std::string(option.help), [=, &texts] { texts[key] = "true"; });
  } else {
    options.add("--" + key, option.value, std::string(option.help),
                [=, &texts](const std::string& given) { texts[key] = given; });
  }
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
  add_files(options, command.folder, command.output, "A .png, .svg, .pdf or .csv");
  for (const ui::FigureOption& option : ui::figure_options())
    add_figure_option(options, option, command.options);
  options.add_flag("--no-caption", "Leave the caption out",
                   [&] { command.options["caption"] = ""; });
  add_view_options(options, command);
  add_assignments(options, "--colour", "RUN=#RRGGBB", "Recolours a run. It may be repeated",
                  command.colours);
  return options;
}

Options add_report(Options& program, ReportCommand& command) {
  Options options = program.command("report", "Write a report on saved runs; needs no display");
  add_files(options, command.folder, command.output,
            "An .html or a .pdf; or for the table alone, .md, .tex or .csv");
  for (const ui::FigureOption& option : ui::figure_options()) {
    if (option.key == "gpu" || option.key == "measure" || option.key == "across" ||
        option.key == "hide")
      add_figure_option(options, option, command.options);
  }
  options.add("--columns", "KEY,...",
              "Of the table alone: run, state, loss, test, spikes, skipped, memory, memory-ratio, "
              "speed, speed-ratio",
              [&](const std::string& given) { command.options["columns"] = given; });
  options.add_flag("--grid", "For the table alone, a sweep's grid in place of its runs",
                   [&] { command.options["grid"] = "true"; });
  options.add_flag("--booktabs", "A .tex table with the rules of the booktabs package",
                   [&] { command.options["booktabs"] = "true"; });
  options.add_flag("--no-differences",
                   "For the table alone, no difference from FP32 after an accuracy",
                   [&] { command.options["no-differences"] = "true"; });
  add_view_options(options, command);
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
  options.text("--page", "NAME", window.page, "The page to open, such as table, model or formats");
  options.integer("--slide", window.slide, 1, "The slide to open, of a lesson that has run");
  options.flag("--dark", window.is_dark, true, "Dark colours, whatever the system has");
  options.add("--window-size", "WxH", "The window's size in pixels (1600x900 for --screenshot)",
              [&](const std::string& given) {
                const ui::FigureSize size = ui::FigureSize::parse(given);
                size.check();
                window.size = size.pixels();
              });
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

#include "app/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include <csignal>
#include "app/run_options.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/store/experiment_file.hpp"
#include "core/tune/auto_tune.hpp"

namespace mantissa {
namespace {

void add_plan_options(CLI::App& app, PlanCommand& command) {
  Options options(app);
  PlanOptions& plan = command.options;
  options.group("What to plan for");
  options.size("--memory", plan.memory, "In place of the device's or the --gpu's memory");
  options.choice(
      "--framework", "mantissa|pytorch", "Default mantissa", [&](const std::string& word) {
        plan.framework = word == "pytorch" ? PlannedFramework::PyTorch : PlannedFramework::Mantissa;
      });
  options.choice(
      "--layout", "nchw|nhwc", "PyTorch's, for its speed (default nchw)",
      [&](const std::string& word) { plan.layout = word == "nhwc" ? Layout::Nhwc : Layout::Nchw; });
  options.integer("--channels", plan.channels, 1, "In place of the data's");
  options.integer("--classes", plan.classes, 1, "In place of the data's");
  options.flag("--layers", command.shows, PlanCommand::Shows::Layers,
               "Print each layer's shape, parameters, FLOPs and bytes instead");
  options.flag("--source", command.shows, PlanCommand::Shows::Source,
               "Print the model's file instead, to start your own from");
}

void add_export_options(CLI::App& app, ExportCommand& command) {
  Options options(app);
  options.text("folder", "", command.folder, "A folder of runs, or one run's");
  options.require("folder");
  options.text("-o,--output", "FILE", command.output, "A .png, .svg, .pdf or .csv");
  options.require("--output");
  options.choice(
      "--chart",
      "loss|memory|speed|all|quality|histogram|heatmap|tuning|sweep|sweep_map|sweep_cost",
      command.chart, "Default all: the first three");
  options.choice("--preset", "page|column|slide", command.preset,
                 "Type and lines for a page (default), a paper's column or a slide");
  options.choice("--across", "batch|resolution|width|lr|pipeline|equal|precision", command.across,
                 "The setting along a sweep's x axis");
  options.choice("--measure", "quality|loss|speed|memory|time|estimate", command.measure,
                 "What a sweep's charts show (default quality)");
  options.text("--run", "NAME", command.run, "For histogram and heatmap: a run's folder name");
  options.text("--layer", "KEY", command.layer, "For histogram: a layer, such as 4 or generator.0");
  options.choice("--tensor", "gradients|activations|weights", command.tensor,
                 "What the histogram shows");
  options.choice("--map", "error|flushed|headroom|lost", command.map, "What the heatmap shows");
  options.choice("--gan-score", "frechet|sliced", command.gan_score,
                 "What quality shows for a GAN");
  options.choice("--loss-view", "loss|difference|scale|gradient", command.loss_view,
                 "Or the difference from FP32, the loss scale, the gradient norm");
  options.choice("--memory-view", "purpose|ops|stacked", command.memory_view,
                 "At the peak, across one step, or the first run's step by purpose");
  options.choice("--speed-view", "mean|steps|parts", command.speed_view,
                 "The mean, step by step, or where the time goes");
  options.text("--gpu", "NAME", command.gpu, "Show this card's estimate beside each mean speed");
  options.flag("--log", command.logarithmic, true, "A logarithmic loss axis");
  options.add("--size", "WxH", "A PNG's size in pixels; an SVG or PDF takes its shape",
              [&](const std::string& given) {
                const std::string lower = lower_case(given);
                const auto sides = split(lower, 'x');
                command.width = parse_integer(sides.front()).value_or(0);
                command.height = parse_integer(sides.back()).value_or(0);
                if (sides.size() != 2 || std::min(command.width, command.height) < 1 ||
                    std::max(command.width, command.height) > 1'000'000) {
                  Options::reject("--size", given, "a width and a height, such as 1920x1080");
                }
              });
}

void add_sweep_options(CLI::App& app, SweepCommand& command, Grid& grid) {
  Options options(app);
  options.group("The sweep");
  options.choice("--equal", "steps|images|both",
                 "What runs of different batches share (default steps)",
                 [&](const std::string& word) {
                   grid.equal = word == "steps"    ? Equal::Steps
                                : word == "images" ? Equal::Images
                                                   : Equal::Both;
                   if (grid.equal == Equal::Steps) grid.images = 0;
                 });
  options.integer("--images", grid.images, 1,
                  "Equal images: so many (default: the steps times the first batch)");
  options.add(
      "--shard", "K/N", "Train share K of N; all shards name the same --out",
      [&](const std::string& given) {
        const auto parts = split(given, '/');
        const Shard& shard = command.shard = {parse_integer(parts.front()).value_or(-1),
                                              parse_integer(parts.back()).value_or(0)};
        if (parts.size() != 2 || shard.number < 0 || shard.count < std::max<Index>(1, shard.number))
          Options::reject("--shard", given, "K/N with K from 1 to N, such as 2/4");
      });
  options.flag("--dry-run", command.only_survey, true,
               "Only say what fits and how long it will take");
}

void add_lesson_options(Options options, LessonOptions& lesson) {
  const auto integer = [&](const char* name, std::optional<Index>& target, Index least,
                           const char* help) {
    options.add(name, "N", help, [=, &target](const std::string& given) {
      target = Options::integer_in(name, given, least);
    });
  };
  integer("--seed", lesson.seed, 0, "In place of the lesson's");
  integer("--threads", lesson.threads, 1, "Default: all usable cores");
  options.text("--device", "auto|cpu|cuda[:N]", lesson.device,
               "Default auto: a GPU that works, or the CPU");
  options.text("--gpu", "NAME", lesson.gpu,
               "The card to estimate speed for, in place of the lesson's");
  options.text("--data", "NAME|PATH", lesson.data,
               "In place of the lesson's; its point may not show then");
}

CLI::App* add_lesson(CLI::App& app, LessonCommand& command) {
  CLI::App* lesson = app.add_subcommand("lesson", "Run a lesson, or without a name, list them");
  Options options(*lesson);
  options.text("name", "", command.name, "A lesson's name, number or file");
  add_lesson_options(options, command.options);
  options.text("--out", "FOLDER", command.out, "For its runs and its conclusion");
  options.flag("--source", command.shows_source, true,
               "Print its file instead, to start your own from");
  options.flag("--json", command.json, true, "Print JSON, and nothing else");
  return lesson;
}

CLI::App* add_resume(CLI::App& app, ResumeCommand& command) {
  CLI::App* resume =
      app.add_subcommand("resume", "Carry on stopped or killed runs from their checkpoints");
  Options options(*resume);
  options.text("folder", "", command.folder, "Of a comparison, a sweep, a lesson or one run");
  options.require("folder");
  options.flag("--json", command.json, true, "Print JSON, and nothing else");
  return resume;
}

CLI::App* add_doctor(CLI::App& app, DoctorCommand& command) {
  CLI::App* doctor = app.add_subcommand(
      "doctor", "List the devices, and check every op on each GPU against the CPU");
  Options options(*doctor);
  options.text("--device", "cpu|cuda[:N]", command.device,
               "Check this one, and fail if it is absent");
  options.text("--ops", "A,B,...", command.ops, "Only these rows of the table");
  options.flag("--quick", command.quick, true, "Only the check that precedes a card's first use");
  options.flag("--json", command.json, true, "Print JSON, and nothing else");
  return doctor;
}

/// False if the command line only asked for help or the version.
bool parse(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", "Mantissa " MANTISSA_VERSION);
  try {
    app.parse(argc, argv);
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    std::string command = app.get_name();
    for (const CLI::App* chosen : app.get_subcommands()) command += " " + chosen->get_name();
    throw InputError(fmt::format("{}. See {} --help.", error.what(), command));
  }
}

/// Steps given on the command line replace a file's epochs, and the other way round.
void settle(const CLI::App& app, Experiment& experiment) {
  if (app.count("--data") > 0 && app.count("--labels") == 0) experiment.settings.labels.clear();
  if (app.count("--data") > 0 && app.count("--target") == 0) experiment.settings.target.clear();
  if (app.count("--pipeline") > 0) experiment.grid.pipelines.clear();
  if (app.count("--steps") > 0) experiment.settings.epochs = 0;
  if (app.count("--optimizer") > 0) {
    const bool adam = experiment.settings.optimizer == OptimizerKind::Adam;
    if (app.count(adam ? "--momentum" : "--adam-eps") == 0)
      (adam ? experiment.settings.momentum : experiment.settings.adam_epsilon) = 0;
  }
  for (std::string& name : experiment.precisions) name = find_recipe(name, experiment.recipes).name;
}

/// `file` is set if the command line names one; its experiment is then the `base` of a second pass.
CliCommand parse_over(int argc, char** argv, const std::optional<Experiment>& base,
                      std::filesystem::path& file) {
  CLI::App app("Trains a small network in several precisions and compares the runs.",
               "mantissa-cli");
  app.require_subcommand(0, 1);
  RunCommand run{base.value_or(Experiment{})};
  const auto add_training = [&](const std::string& name, const std::string& help) {
    CLI::App* command = app.add_subcommand(name, help);
    Options options(*command);
    options.text("experiment", "", file,
                 "An experiment file, or a run.json to replay; options change it");
    add_run_options(options, run.experiment, run.out, name == "sweep");
    if (name != "snippet") options.flag("--json", run.json, true, "Print JSON, and nothing else");
    return command;
  };
  CLI::App* run_app = add_training("run", "Train a comparison");

  TuneOptions tune;
  CLI::App* tune_app = add_training(
      "tune",
      "Find the cheapest recipe that trains as well as FP32; --precision limits the offers");
  Options tune_options(*tune_app);
  tune_options.choice("--goal", "memory|speed", "Default memory", [&](const std::string& word) {
    tune.goal = word == "speed" ? Goal::Speed : Goal::Memory;
  });
  tune_options.number("--tolerance", tune.tolerance, Options::Zero::Allowed,
                      "Points of accuracy, or percent of an error, that may be lost (default 1)");
  SweepCommand sweep;
  CLI::App* sweep_app =
      add_training("sweep", "Train a grid of settings; several options take lists");
  add_sweep_options(*sweep_app, sweep, run.experiment.grid);
  LessonCommand lesson;
  const CLI::App* lesson_app = add_lesson(app, lesson);
  ResumeCommand resume;
  const CLI::App* resume_app = add_resume(app, resume);

  PlanCommand plan;
  CLI::App* plan_app =
      add_training("plan", "Memory, the largest batch and speed, without training");
  add_plan_options(*plan_app, plan);

  std::string framework = "pytorch";
  CLI::App* snippet_app = add_training("snippet", "Print recipes as PyTorch or Keras code");
  Options(*snippet_app).choice("--framework", "pytorch|keras", framework, "Default pytorch");

  // A prefix command keeps its arguments as they are, so that -inf is a value and not an option.
  CLI::App* round_app =
      app.add_subcommand("round", "Round numbers to a format: round FORMAT VALUE...")
          ->prefix_command()
          ->footer("FORMAT is fp64, fp32, tf32, fp16, bf16, e4m3, e5m2, or one such as e6m9.");
  DoctorCommand doctor;
  const CLI::App* doctor_app = add_doctor(app, doctor);

  if (!parse(app, argc, argv)) {
    file.clear();
    return Answered{};
  }
  if (round_app->parsed()) return RoundCommand{round_app->remaining()};
  if (doctor_app->parsed()) return doctor;
  if (lesson_app->parsed()) return lesson;
  if (resume_app->parsed()) return resume;
  if (app.get_subcommands().empty()) {
    throw InputError(
        "A command is needed: run, resume, sweep, lesson, plan, tune, snippet, round or doctor. "
        "See mantissa-cli --help.");
  }
  if (!file.empty() && !base) return Answered{};
  settle(*app.get_subcommands().front(), run.experiment);
  if (run_app->parsed()) return run;
  if (sweep_app->parsed()) return SweepCommand{run, sweep.shard, sweep.only_survey};
  if (plan_app->parsed()) return PlanCommand{run.experiment, plan.options, plan.shows, run.json};
  if (snippet_app->parsed())
    return SnippetCommand{run.experiment,
                          framework == "keras" ? Framework::Keras : Framework::PyTorch};
  if (!base && tune_app->count("--precision") == 0) run.experiment.precisions = usual_offers();
  if (tune_app->count("--seeds") > 0) tune.seeds = run.experiment.seeds;
  return TuneCommand{run, tune};
}

}  // namespace

CliCommand parse_cli(int argc, char** argv) {
  std::filesystem::path file;
  const CliCommand command = parse_over(argc, argv, std::nullopt, file);
  return file.empty() ? command : parse_over(argc, argv, read_experiment(file), file);
}

WindowProgramCommand parse_window(int argc, char** argv, const std::optional<Experiment>& base) {
  CLI::App app("Trains a small network in several precisions, with live charts.", "mantissa");
  const Experiment before = base.value_or(Experiment{});
  WindowCommand window{before};
  Options options(app);
  options.text("folder", "", window.open, "Saved runs, or an experiment file, to open");
  options.flag("--start", window.start, true, "Start training at once");
  options.text("--lesson", "NAME", window.lesson, "Open a lesson, by its name, number or file");
  options.flag("--present", window.presents, true, "Full screen, with large type and thick lines");
  add_run_options(options, window.experiment, window.out);
  ExportCommand exporting;
  CLI::App* export_app =
      app.add_subcommand("export", "Draw saved runs into a file; needs no display");
  add_export_options(*export_app, exporting);
  ReportCommand report;
  CLI::App* report_app =
      app.add_subcommand("report", "Write a report on saved runs; needs no display");
  Options report_options(*report_app);
  report_options.text("folder", "", report.folder, "A folder of runs, or one run's");
  report_options.require("folder");
  report_options.text("-o,--output", "FILE", report.output,
                      "An .html or a .pdf; or for the table alone, .md, .tex or .csv");
  report_options.require("--output");
  report_options.text("--gpu", "NAME", report.gpu,
                      "Show this card's estimate beside each mean speed");

  if (!parse(app, argc, argv)) return Answered{};
  if (export_app->parsed()) return exporting;
  if (report_app->parsed()) return report;
  if (window.open.empty() || base) settle(app, window.experiment);
  window.has_run_options = window.experiment.settings != before.settings ||
                           window.experiment.precisions != before.precisions ||
                           window.experiment.seeds != before.seeds;
  return window;
}

int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept {
  // A write past a limit on files then fails with its reason, as one to a full disk does.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  try {
    return body();
  } catch (const std::bad_alloc&) {
    std::cerr << program
              << ": The memory ran out. Use less data or a smaller batch, or free some.\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << program << ": " << printable(error.what()) << '\n';
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace mantissa

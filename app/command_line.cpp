#include "app/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/store/experiment_file.hpp"
#include "core/tune/auto_tune.hpp"

namespace mantissa {
namespace {

/// Adds options whose values are read here, not by CLI11, which takes `010` for octal and follows
/// the locale's decimal mark.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  void group(std::string name) { group_ = std::move(name); }

  CLI::Option* add(const std::string& name, const std::string& value, const std::string& help,
                   const std::function<void(const std::string&)>& store) {
    return app_.add_option_function<std::string>(name, store, help)
        ->type_name(value)
        ->group(group_)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  template <class Text>
  CLI::Option* text(const std::string& name, const std::string& value, Text& target,
                    const std::string& help) {
    return add(name, value, help, [&target](const std::string& given) { target = given; });
  }

  CLI::Option* integer(const std::string& name, Index& target, Index least,
                       const std::string& help) {
    return add(name, "N", help, [=, &target](const std::string& given) {
      target = parse_integer(given).value_or(least - 1);
      if (target < least) reject(name, given, fmt::format("a whole number from {}", least));
    });
  }

  void size(const std::string& name, Index& target, const std::string& help) {
    add(name, "SIZE", help, [=, &target](const std::string& given) {
      target = parse_bytes(given).value_or(0);
      if (target == 0) reject(name, given, "a size such as 512MiB, 11GiB or 11GB");
    });
  }

  enum class Zero : std::uint8_t { Allowed, Refused };

  void number(const std::string& name, double& target, Zero zero, const std::string& help) {
    add(name, "X", help, [=, &target](const std::string& given) {
      target = parse_double(given).value_or(-1);
      const bool fits = target > 0 || (target == 0 && zero == Zero::Allowed);
      if (!fits) reject(name, given, "a positive number with a decimal point, like 0.001 or 1e-3");
    });
  }

  void choice(const std::string& name, const std::string& choices, const std::string& help,
              const std::function<void(const std::string&)>& store) {
    add(name, choices, help, [=](const std::string& given) {
      const std::string word = lower_case(given);
      const auto known = split(choices, '|');
      if (std::count(known.begin(), known.end(), word) == 0) reject(name, given, choices);
      store(word);
    });
  }

  void choice(const std::string& name, const std::string& choices, std::string& target,
              const std::string& help) {
    choice(name, choices, help, [&target](const std::string& word) { target = word; });
  }

  template <class Value>
  void flag(const std::string& name, Value& target, Value value, const std::string& help) {
    app_.add_flag_callback(
            name, [&target, value] { target = value; }, help)
        ->group(group_);
  }

  [[noreturn]] static void reject(std::string_view name, std::string_view given,
                                  std::string_view wanted) {
    throw InputError(fmt::format("{} cannot be \"{}\". Use {}.", name, given, wanted));
  }

 private:
  CLI::App& app_;
  std::string group_ = "Options";
};

void add_model_options(Options& options, Experiment& experiment) {
  Settings& settings = experiment.settings;
  options.group("What to train");
  options.add("--model", "NAME|FILE",
              "cnn (default), dcgan, mlp, tiny, resnet18, resnet50,\nefficientnet_b0, "
              "efficientnet_b3, or a model file",
              [&](const std::string& given) {
                settings.model = given;
                settings.model_text.clear();
              });
  options.integer("--width", settings.width, 1, "Channels or units of the first layer");
  options.integer("--depth", settings.depth, 1, "Hidden layers of mlp (default 2)");
  options.text("--weights", "FILE", settings.weights, "Initial weights, as safetensors");
  options.text("--data", "NAME|PATH", settings.data,
               "fashion-mnist (default, if installed), shapes, a folder of images\nor of IDX "
               "files, or a CSV table");
  options.text("--labels", "FILE", settings.labels,
               "A CSV of file names and labels, for a folder of images");
  options.text("--target", "COLUMN", settings.target,
               "Of a table or of the labels (default: target, label, class or the last)");
  options.choice("--task", "auto|regression|classification",
                 "What a table's target is (default auto)", [&](const std::string& word) {
                   settings.target_kind = word == "auto"         ? TargetKind::Automatic
                                          : word == "regression" ? TargetKind::Number
                                                                 : TargetKind::Class;
                 });
  options.integer("--resolution", settings.resolution, 0, "Images become N x N (default 32)");
  options.choice("--pixel-range", "signed|unit", "[-1, 1] (default) or [0, 1]",
                 [&](const std::string& word) {
                   settings.pixel_range = word == "unit" ? PixelRange::Unit : PixelRange::Signed;
                 });
  options.add("--precision", "A,B,...",
              "One run each (default fp32,fp16,bf16), from fp64, fp32, tf32,\n"
              "fp16, fp16-master, fp16-pure, bf16, bf16-pure, fp8, fp8-unscaled,\n"
              "o0 to o3, or the experiment file's own",
              [&](const std::string& given) {
                experiment.precisions.clear();
                for (const std::string_view name : split(given, ',')) {
                  if (!name.empty()) experiment.precisions.emplace_back(trimmed(name));
                }
              });
  options.add("--loss-scale", "dynamic|none|X",
              "Replaces each recipe's; or dynamic:INITIAL:INTERVAL",
              [&](const std::string& given) { settings.loss_scale = parse_loss_scale(given); });
  options.choice("--rounding", "nearest|stochastic",
                 "Of narrow weights after an update; replaces each recipe's",
                 [&](const std::string& word) {
                   settings.rounding = word == "nearest" ? Rounding::Nearest : Rounding::Stochastic;
                 });
}

void add_training_options(Options& options, Settings& settings) {
  using enum Options::Zero;
  options.group("How to train");
  options.integer("--batch", settings.batch, 1, "Examples a step (default 64)");
  CLI::Option* steps =
      options.integer("--steps", settings.steps, 1,
                      fmt::format("Steps a run (default {})", Settings::default_steps));
  options.integer("--epochs", settings.epochs, 1, "Passes over the data")->excludes(steps);
  options.integer("--eval-images", settings.eval_images, 0,
                  "Test examples to evaluate (default all, 2000 for a GAN; 0 for none)");
  options.integer("--validation", settings.validation, 0,
                  "Evaluate on N training examples, held out");
  options.choice("--optimizer", "adam|sgd", "Default adam", [&](const std::string& word) {
    settings.optimizer = word == "sgd" ? OptimizerKind::Sgd : OptimizerKind::Adam;
  });
  options.number("--lr", settings.learning_rate, Refused,
                 "Learning rate (default 1e-3; 2e-4 for a GAN with Adam)");
  options.number("--momentum", settings.momentum, Allowed, "SGD's momentum (default 0)");
  options.number("--adam-eps", settings.adam_epsilon, Refused, "Adam's epsilon (default 1e-8)");
  options.number("--weight-decay", settings.weight_decay, Allowed, "L2 penalty (default 0)");
  options.integer("--seed", settings.seed, 0, "Sets weights, order and noise (default 0)");
  options.add("--probes", "auto|off|N",
              "Look inside every Nth step (default: as a tenth of the time allows)",
              [&](const std::string& given) {
                const std::string word = lower_case(given);
                const Index every = word == "off" ? 0 : parse_integer(word).value_or(-1);
                if (every < 0 && word != "auto")
                  Options::reject("--probes", given, "auto, off or a number of steps");
                settings.probe_every = every;
              });
  options.flag("--no-shuffle", settings.shuffle, false, "Take the examples in their stored order");
}

void add_run_options(Options& options, Experiment& experiment, std::filesystem::path& out) {
  Settings& settings = experiment.settings;
  add_model_options(options, experiment);
  add_training_options(options, settings);
  options.group("Input");
  options.text("--pipeline", "A,B,...", settings.pipeline,
               "auto (default), serial, prefetch, cache-disk or cache-ram;\nwith several, each "
               "precision runs in each");
  options.text("--cache-dir", "FOLDER", settings.cache_folder,
               "For cache-disk (default ~/.cache/mantissa/examples)");
  options.size("--cache-limit", settings.cache_limit,
               "Of that folder (default 10GiB), or of each run's cache in RAM");
  options.group("Where");
  options.text("--device", "auto|cpu|cuda[:N]", settings.device,
               "Default auto: a GPU that works, or the CPU");
  options.integer("--threads", settings.threads, 1, "Default: all usable cores");
  options.text("--gpu", "NAME", settings.gpu,
               "A card to estimate for, such as gtx-1080-ti or a100-40");
  options.size("--memory-limit", settings.memory_limit,
               "Refuse a run that needs more, such as 512MiB or 11GB");
  options.text("--out", "FOLDER", out, "Each run gets a new folder inside this one");
}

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
  options.text("folder", "", command.folder, "A comparison's folder, or one run's")->required();
  options.text("-o,--output", "FILE", command.output, "A .png, .svg, .pdf or .csv")->required();
  options.choice("--chart", "loss|memory|speed|all|quality|histogram|heatmap|tuning", command.chart,
                 "Default all: the first three");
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
    add_run_options(options, run.experiment, run.out);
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
  tune_options.integer("--seeds", tune.seeds, 1, "Shared seeds of each trial (default 2)");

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
  CLI::App* doctor_app = app.add_subcommand(
      "doctor", "List the devices, and check every op on each GPU against the CPU");
  Options doctor_options(*doctor_app);
  doctor_options.text("--device", "cpu|cuda[:N]", doctor.device,
                      "Check this one, and fail if it is absent");
  doctor_options.text("--ops", "A,B,...", doctor.ops, "Only these rows of the table");
  doctor_options.flag("--quick", doctor.quick, true,
                      "Only the check that precedes a card's first use");
  doctor_options.flag("--json", doctor.json, true, "Print JSON, and nothing else");

  if (!parse(app, argc, argv)) {
    file.clear();
    return Answered{};
  }
  if (round_app->parsed()) return RoundCommand{round_app->remaining()};
  if (doctor_app->parsed()) return doctor;
  if (app.get_subcommands().empty()) {
    throw InputError(
        "A command is needed: run, plan, tune, snippet, round or doctor. See mantissa-cli --help.");
  }
  if (!file.empty() && !base) return Answered{};
  settle(*app.get_subcommands().front(), run.experiment);
  if (run_app->parsed()) return run;
  if (plan_app->parsed()) return PlanCommand{run.experiment, plan.options, plan.shows, run.json};
  if (snippet_app->parsed())
    return SnippetCommand{run.experiment,
                          framework == "keras" ? Framework::Keras : Framework::PyTorch};
  if (!base && tune_app->count("--precision") == 0) run.experiment.precisions = usual_offers();
  return TuneCommand{run, tune};
}

}  // namespace

CliCommand parse_cli(int argc, char** argv) {
  std::filesystem::path file;
  const CliCommand command = parse_over(argc, argv, std::nullopt, file);
  return file.empty() ? command : parse_over(argc, argv, read_experiment(file), file);
}

std::variant<Answered, WindowCommand, ExportCommand> parse_window(
    int argc, char** argv, const std::optional<Experiment>& base) {
  CLI::App app("Trains a small network in several precisions, with live charts.", "mantissa");
  const Experiment before = base.value_or(Experiment{});
  WindowCommand window{before};
  Options options(app);
  options.text("folder", "", window.open, "Saved runs, or an experiment file, to open");
  options.flag("--start", window.start, true, "Start training at once");
  add_run_options(options, window.experiment, window.out);
  ExportCommand exporting;
  CLI::App* export_app =
      app.add_subcommand("export", "Draw saved runs into a file; needs no display");
  add_export_options(*export_app, exporting);

  if (!parse(app, argc, argv)) return Answered{};
  if (export_app->parsed()) return exporting;
  if (window.open.empty() || base) settle(app, window.experiment);
  window.has_run_options = window.experiment.settings != before.settings ||
                           window.experiment.precisions != before.precisions;
  return window;
}

int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    std::cerr << program << ": " << printable(error.what()) << '\n';
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace mantissa

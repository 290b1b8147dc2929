#include "app/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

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

  void flag(const std::string& name, bool& target, bool value, const std::string& help) {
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
  options.text("--model", "NAME", settings.model, "cnn (default), dcgan, mlp or tiny");
  options.integer("--width", settings.width, 1, "Channels or units of the first layer");
  options.integer("--depth", settings.depth, 1, "Hidden layers of mlp (default 2)");
  options.text("--weights", "FILE", settings.weights, "Initial weights, as safetensors");
  options.text("--data", "NAME|FOLDER", settings.data,
               "fashion-mnist (default, if installed), shapes, or an IDX folder");
  options.integer("--resolution", settings.resolution, 0, "Images become N x N (default 32)");
  options.choice("--pixel-range", "signed|unit", "[-1, 1] (default) or [0, 1]",
                 [&](const std::string& word) {
                   settings.pixel_range = word == "unit" ? PixelRange::Unit : PixelRange::Signed;
                 });
  options.add("--precision", "A,B,...",
              "One run each (default fp32,fp16,bf16), from fp64, fp32, tf32,\n"
              "fp16, fp16-master, fp16-pure, bf16, bf16-pure, or o0 to o3",
              [&](const std::string& given) {
                experiment.precisions.clear();
                for (const std::string_view name : split(given, ',')) {
                  if (!name.empty()) experiment.precisions.push_back(find_recipe(name).name);
                }
              });
  options.add("--loss-scale", "dynamic|none|X", "Replaces each recipe's loss scale",
              [&](const std::string& given) { settings.loss_scale = parse_loss_scale(given); });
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
                  "Test examples to evaluate (default all; 0 for none)");
  options.choice("--optimizer", "adam|sgd", "Default adam", [&](const std::string& word) {
    settings.optimizer = word == "sgd" ? OptimizerKind::Sgd : OptimizerKind::Adam;
  });
  options.number("--lr", settings.learning_rate, Refused,
                 "Learning rate (default 1e-3; 2e-4 for a GAN with Adam)");
  options.number("--momentum", settings.momentum, Allowed, "SGD's momentum (default 0)");
  options.number("--adam-eps", settings.adam_epsilon, Refused, "Adam's epsilon (default 1e-8)");
  options.number("--weight-decay", settings.weight_decay, Allowed, "L2 penalty (default 0)");
  options.integer("--seed", settings.seed, 0, "Sets weights, order and noise (default 0)");
  options.flag("--no-shuffle", settings.shuffle, false, "Take the examples in their stored order");
}

void add_run_options(Options& options, Experiment& experiment, std::filesystem::path& out) {
  Settings& settings = experiment.settings;
  add_model_options(options, experiment);
  add_training_options(options, settings);
  options.group("Where");
  options.text("--device", "auto|cpu|cuda[:N]", settings.device,
               "Default auto: a GPU that works, or the CPU");
  options.integer("--threads", settings.threads, 1, "Default: all usable cores");
  options.add("--memory-limit", "SIZE", "Refuse a run that needs more, such as 512MiB or 11GB",
              [&](const std::string& given) {
                settings.memory_limit = parse_bytes(given).value_or(0);
                if (settings.memory_limit == 0) {
                  Options::reject("--memory-limit", given, "a size such as 512MiB, 11GiB or 11GB");
                }
              });
  options.text("--out", "FOLDER", out, "Each run gets a new folder inside this one");
}

void add_export_options(CLI::App& app, ExportCommand& command) {
  Options options(app);
  options.text("folder", "", command.folder, "A comparison's folder, or one run's")->required();
  options.text("-o,--output", "FILE", command.output, "A .png, .svg, .pdf or .csv")->required();
  options.choice("--chart", "loss|memory|speed|all", command.chart, "Default all");
  options.choice("--loss-view", "loss|difference|scale|gradient", command.loss_view,
                 "Or the difference from FP32, the loss scale, the gradient norm");
  options.choice("--memory-view", "purpose|ops|stacked", command.memory_view,
                 "At the peak, across one step, or the first run's step by purpose");
  options.choice("--speed-view", "mean|steps", command.speed_view, "The mean, or step by step");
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

}  // namespace

std::variant<Answered, RunCommand, RoundCommand, DoctorCommand> parse_cli(int argc, char** argv) {
  CLI::App app("Trains a small network in several precisions and compares the runs.",
               "mantissa-cli");
  app.require_subcommand(0, 1);
  RunCommand run;
  CLI::App* run_app = app.add_subcommand("run", "Train a comparison");
  Options options(*run_app);
  add_run_options(options, run.experiment, run.out);
  options.flag("--json", run.json, true, "Print the summaries as JSON, and nothing else");
  // A prefix command keeps its arguments as they are, so that -inf is a value and not an option.
  CLI::App* round_app =
      app.add_subcommand("round", "Round numbers to a format: round FORMAT VALUE...")
          ->prefix_command()
          ->footer("FORMAT is fp64, fp32, tf32, fp16, bf16, e4m3 or e5m2.");
  DoctorCommand doctor;
  CLI::App* doctor_app = app.add_subcommand(
      "doctor", "List the devices, and check every op on each GPU against the CPU");
  Options doctor_options(*doctor_app);
  doctor_options.text("--device", "cpu|cuda[:N]", doctor.device,
                      "Check this one, and fail if it is absent");
  doctor_options.flag("--quick", doctor.quick, true,
                      "Only the check that precedes a card's first use");
  doctor_options.flag("--json", doctor.json, true, "Print JSON, and nothing else");

  if (!parse(app, argc, argv)) return Answered{};
  if (run_app->parsed()) return run;
  if (round_app->parsed()) return RoundCommand{round_app->remaining()};
  if (doctor_app->parsed()) return doctor;
  throw InputError("A command is needed: run, round or doctor. See mantissa-cli --help.");
}

std::variant<Answered, WindowCommand, ExportCommand> parse_window(int argc, char** argv,
                                                                  const Experiment& base) {
  CLI::App app("Trains a small network in several precisions, with live charts.", "mantissa");
  WindowCommand window{base};
  Options options(app);
  options.text("folder", "", window.open, "Saved runs to open");
  options.flag("--start", window.start, true, "Start training at once");
  add_run_options(options, window.experiment, window.out);
  ExportCommand exporting;
  CLI::App* export_app =
      app.add_subcommand("export", "Draw saved runs into a file; needs no display");
  add_export_options(*export_app, exporting);

  if (!parse(app, argc, argv)) return Answered{};
  if (export_app->parsed()) return exporting;
  if (app.count("--steps") > 0) window.experiment.settings.epochs = 0;
  window.has_run_options = window.experiment.settings != base.settings ||
                           window.experiment.precisions != base.precisions;
  return window;
}

int exit_status_of(std::string_view program, const std::function<int()>& body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    std::cerr << program << ": " << error.what() << '\n';
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace mantissa

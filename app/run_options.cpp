#include "app/run_options.hpp"

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

void add_model_options(Options& options, Experiment& experiment, bool sweeps) {
  Settings& settings = experiment.settings;
  options.group("What to train");
  options.add("--model", "NAME|FILE",
              "cnn (default), dcgan, mlp, tiny, resnet18, resnet50,\nefficientnet_b0, "
              "efficientnet_b3, or a model file",
              [&](const std::string& given) {
                settings.model = given;
                settings.model_text.clear();
              });
  options.integer("--width", settings.width, 1, "Channels or units of the first layer",
                  sweeps ? &experiment.grid.widths : nullptr);
  options.integer("--depth", settings.depth, 1, "Hidden layers of mlp (default 2)");
  options.text("--weights", "FILE", settings.weights, "Initial weights, as safetensors");
  options.text("--data", "NAME|PATH", settings.data,
               "fashion-mnist (default, if installed), shapes, a folder of images\nor of IDX "
               "files, or a CSV table");
  options.text("--labels", "FILE", settings.labels,
               "A CSV of file names and labels, for a folder of images");
  options.text("--target", "COLUMN", settings.target,
               "Of a table or of the labels (default: target, label, class or the last)");
  options.choice_of<TargetKind>("--task", "auto|regression|classification", settings.target_kind,
                                "What a table's target is (default auto)");
  options.integer("--resolution", settings.resolution, 0, "Images become N x N (default 32)",
                  sweeps ? &experiment.grid.resolutions : nullptr);
  options.choice_of<PixelRange>("--pixel-range", "signed|unit", settings.pixel_range,
                                "[-1, 1] (default) or [0, 1]");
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
  options.choice_of<Rounding>("--rounding", "nearest|stochastic", settings.rounding,
                              "Of narrow weights after an update; replaces each recipe's");
}

void add_training_options(Options& options, Experiment& experiment, bool sweeps) {
  Settings& settings = experiment.settings;
  using enum Options::Zero;
  options.group("How to train");
  options.integer("--batch", settings.batch, 1, "Examples a step (default 64)",
                  sweeps ? &experiment.grid.batches : nullptr);
  options.integer("--steps", settings.steps, 1,
                  fmt::format("Steps a run (default {})", Settings::default_steps));
  options.integer("--epochs", settings.epochs, 1, "Passes over the data");
  options.exclude("--epochs", "--steps");
  options.integer("--eval-images", settings.eval_images, 0,
                  "Test examples to evaluate (default all, 2000 for a GAN; 0 for none)");
  options.integer("--validation", settings.validation, 0,
                  "Evaluate on N training examples, held out");
  options.choice_of<OptimizerKind>("--optimizer", "adam|sgd", settings.optimizer, "Default adam");
  options.number("--lr", settings.learning_rate, Refused,
                 "Learning rate (default 1e-3; 2e-4 for a GAN with Adam)",
                 sweeps ? &experiment.grid.learning_rates : nullptr);
  options.number("--momentum", settings.momentum, Allowed, "SGD's momentum (default 0)");
  options.number("--adam-eps", settings.adam_epsilon, Refused, "Adam's epsilon (default 1e-8)");
  options.number("--weight-decay", settings.weight_decay, Allowed, "L2 penalty (default 0)");
  options.integer("--seed", settings.seed, 0, "Sets weights, order and noise (default 0)");
  options.integer("--seeds", experiment.seeds, 1,
                  "Repeat each run on so many seeds, from --seed on (default 1; 2 for tune)");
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

}  // namespace

void add_run_options(Options& options, Experiment& experiment, std::filesystem::path& out,
                     bool sweeps) {
  Settings& settings = experiment.settings;
  add_model_options(options, experiment, sweeps);
  add_training_options(options, experiment, sweeps);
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
               "A GPU to estimate for, such as gtx-1080-ti or a100-40");
  options.size("--memory-limit", settings.memory_limit,
               "Refuse a run that needs more, such as 512MiB or 11GB");
  options.text("--out", "FOLDER", out, "Each run gets a new folder inside this one");
}

void settle_run_options(const Options& options, Experiment& experiment) {
  Settings& settings = experiment.settings;
  if (options.was_given("--data")) {
    if (!options.was_given("--labels")) settings.labels.clear();
    if (!options.was_given("--target")) settings.target.clear();
  }
  if (options.was_given("--pipeline")) experiment.grid.pipelines.clear();
  if (options.was_given("--steps")) settings.epochs = 0;
  if (options.was_given("--optimizer")) {
    const bool adam = settings.optimizer == OptimizerKind::Adam;
    if (!options.was_given(adam ? "--momentum" : "--adam-eps"))
      (adam ? settings.momentum : settings.adam_epsilon) = 0;
  }
  for (std::string& name : experiment.precisions) name = find_recipe(name, experiment.recipes).name;
}

}  // namespace mantissa

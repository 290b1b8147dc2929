#include "app/cli_parser.hpp"

#include "app/run_options.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/diagnostics/what_if_probe.hpp"
#include "core/experiments/auto_tune.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa {
namespace {

void add_json_flag(Options& options, bool& json) {
  options.group("Output");
  options.flag("--json", json, true, "Print JSON, and nothing else");
}

void add_plan_options(Options& options, PlanCommand& command) {
  PlanOptions& plan = command.options;
  options.group("What to plan for");
  options.size("--memory", plan.memory,
               "Plan for this much memory, instead of the device's or the GPU's");
  options.choice_of<PlannedFramework>("--framework", "mantissa|pytorch", plan.framework,
                                      "Default mantissa");
  options.choice_of<ImageLayout>("--layout", "nchw|nhwc", plan.layout,
                                 "PyTorch's, for its speed (default nchw)");
  options.choice_of<Execution>("--execution", "eager|compiled", plan.execution,
                               "PyTorch's, for its speed: torch.compile or not (default eager)");
  options.choice_of<AdamImpl>(
      "--adam-impl", "foreach|fused|single", plan.adam_impl,
      "The form of PyTorch's optimizer, for its memory (default foreach, as on a GPU)");
  options.integer("--channels", plan.channels, 1, "In place of the data's");
  options.integer("--classes", plan.classes, 1, "In place of the data's");
  options.flag("--layers", command.shows, PlanCommand::Shows::Layers,
               "Print each layer's shape, parameters, FLOPs and bytes instead");
  options.flag("--graph", command.shows, PlanCommand::Shows::Graph,
               "Print the training step's graph instead");
  options.flag("--program", command.shows, PlanCommand::Shows::Program,
               "Print the compiled training step instead, op by op");
  options.flag("--source", command.shows, PlanCommand::Shows::Source,
               "Print the model's file instead, to start your own from");
}

void add_tune_options(Options& options, TuneOptions& tune) {
  options.group("What to look for");
  options.choice_of<Goal>("--goal", "memory|speed", tune.goal, "Default memory");
  options.number("--tolerance", tune.tolerance,
                 "Points of accuracy, or percent of an error, that may be lost (default 1)");
}

void add_what_if_options(Options& options, WhatIfCommand& command) {
  options.group("What to print");
  options.text("--layer", "NAME", command.layer,
               "This layer's tensors instead: their noise, and what is clipped and flushed");
  options.choice("--export", "torchao|transformer-engine",
                 "Settings for --precision instead, with the layers that should stay wide",
                 [&](const std::string& /*word*/, std::size_t place) {
                   command.framework =
                       place == 0 ? Framework::TorchAo : Framework::TransformerEngine;
                 });
}

/// The folder's own, or the first in it that has not diverged.
RunRecord run_for_what_if(const std::filesystem::path& folder) {
  const std::vector<RunRecord> runs = open_runs(folder);
  const auto sound = std::ranges::find_if(
      runs, [](const RunRecord& run) { return run.summary.status != Status::Diverged; });
  return sound == runs.end() ? runs.front() : *sound;
}

void add_sweep_options(Options& options, SweepCommand& command, Grid& grid) {
  options.group("The sweep");
  options.choice("--equal", "steps|images|both",
                 "What runs of different batches share (default steps)",
                 [&](const std::string& /*word*/, std::size_t place) {
                   grid.equal = static_cast<Equal>(place);
                   if (grid.equal == Equal::Steps) grid.images = 0;
                 });
  options.integer(
      "--images", grid.images, 1,
      "With --equal images, the number of images (default: the steps times the first batch)");
  options.add(
      "--shard", "K/N", "Train share K of N; all shards name the same --out",
      [&](const std::string& given) {
        const auto parts = split(given, '/');
        const Shard& shard = command.shard = {parse_integer(parts.front()).value_or(-1),
                                              parse_integer(parts.back()).value_or(0)};
        if (parts.size() != 2 || shard.number < 0 || shard.count < std::max<Index>(1, shard.number))
          Options::reject("--shard", given, "K/N with K from 1 to N, such as 2/4");
      });
  options.flag("--dry-run", command.is_dry_run, true,
               "Only say what fits and how long it will take");
}

void add_slurm_options(Options& options, SlurmOptions& slurm) {
  options.group("Slurm");
  options.integer("--slurm", slurm.shards, 0,
                  "Submit the sweep as a job array of N shards, and follow it");
  for (const SlurmField& field : slurm_fields)
    options.text(std::string("--") + field.key, "TEXT", slurm.*field.member, field.help);
}

SweepCommand checked_for_slurm(const Options& options, SweepCommand command) {
  const SlurmOptions& slurm = command.run.experiment.slurm;
  if (slurm.shards > 0 && command.shard.count > 1)
    throw InputError("Slurm makes the shards itself. Leave out --shard, or give --slurm 0.");
  for (const SlurmField& field : slurm_fields) {
    if (slurm.shards == 0 && options.was_given(std::string("--") + field.key))
      throw InputError(std::string("--") + field.key +
                       " is for Slurm. Add --slurm N, or leave it out.");
  }
  return command;
}

/// The command goes there with its own options, and with the experiment as a file.
RemoteCommand remotely(const std::string& name, const Options& options,
                       const Experiment& experiment) {
  JobRequest request{JobKind::Command, experiment};
  request.arguments = options.given_in({"Options", "Output", "What to plan for"});
  request.arguments.insert(request.arguments.begin(), name);
  return {request};
}

void add_lesson_options(Options& options, LessonOptions& lesson) {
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
  options.choice("--cpu-bf16", "auto|emulated", "With emulated, BF16 runs as on a CPU without it",
                 [&](const std::string& word, std::size_t /*place*/) { lesson.cpu_bf16 = word; });
  options.text("--gpu", "NAME", lesson.gpu,
               "The GPU to estimate speed for, instead of the lesson's");
  options.text("--data", "NAME|PATH", lesson.data,
               "Use this data instead of the lesson's. Its effect may then not appear");
}

Options add_lesson(Options& program, LessonCommand& command) {
  Options options = program.command("lesson", "Run a lesson, or without a name, list them");
  options.text("name", "", command.name, "A lesson's name, number or file");
  add_lesson_options(options, command.options);
  options.text("--out", "FOLDER", command.out, "For its runs and its conclusion");
  options.flag("--source", command.shows_source, true,
               "Print its file instead, to start your own from");
  add_machine_options(options, command.machine);
  add_json_flag(options, command.json);
  return options;
}

Options add_resume(Options& program, ResumeCommand& command) {
  Options options =
      program.command("resume", "Resume stopped or killed runs from their checkpoints");
  options.text("folder", "", command.folder, "Of a comparison, a sweep, a lesson or one run");
  options.require("folder");
  add_machine_options(options, command.machine);
  add_json_flag(options, command.json);
  return options;
}

Options add_doctor(Options& program, DoctorCommand& command, Settings& machine) {
  Options options =
      program.command("doctor", "List the devices, and check every op on each GPU against the CPU");
  options.text("--device", "cpu|cuda[:N]", command.device,
               "Check this one, and fail if it is absent");
  options.text("--ops", "A,B,...", command.ops, "Only these rows of the table");
  options.flag("--quick", command.quick, true, "Only the check that precedes a GPU's first use");
  add_machine_options(options, machine);
  add_json_flag(options, command.json);
  return options;
}

Options add_serve(Options& program, ServeCommand& command) {
  Options options = program.command(
      "serve", "Take jobs as JSON lines on standard input; --remote and the window start it");
  options.group("");  // It is hidden, as only a server gives it.
  options.text("--job", "FOLDER", command.job, "");
  return options;
}

TuneCommand tune_command(const Options& options, RunCommand run, TuneOptions tune, bool has_file) {
  if (!has_file && !options.was_given("--precision")) run.experiment.precisions = default_offers();
  if (options.was_given("--seeds")) tune.seeds = run.experiment.seeds;
  return {run, tune};
}

const char* file_help(const std::string& command) {
  return command == "what-if" ? "A run's folder, or an experiment file; options change it"
                              : "An experiment file, or a run.json to replay; options change it";
}

/// What the first pass gives if a file was named. Only what-if may name a folder instead.
CliCommand before_reading(const Options& what_if) {
  return what_if.was_chosen() ? CliCommand(WhatIfCommand{}) : Answered{};
}

/// `file` is set if the command line names one; its experiment is then the `base` of a second pass.
CliCommand parse_over(int argc, char** argv, const std::optional<Experiment>& base,
                      std::filesystem::path& file) {
  CommandLine line("mantissa-cli",
                   "Trains a small network in several precisions and compares the runs.");
  Options program = line.options();
  RunCommand run{base.value_or(Experiment{})};
  const auto add_training = [&](const std::string& name, const std::string& help) {
    Options options = program.command(name, help);
    options.text("experiment", "", file, file_help(name));
    add_run_options(options, run.experiment, run.out, name == "sweep");
    if (name != "snippet") add_json_flag(options, run.json);
    return options;
  };
  Options running = add_training("run", "Train a comparison");
  TuneOptions tune;
  Options tuning = add_training(
      "tune",
      "Find the cheapest recipe that trains as well as FP32; --precision limits the offers");
  add_tune_options(tuning, tune);
  WhatIfCommand what_if;
  Options asking =
      add_training("what-if", "Give every layer's error under every recipe, without training");
  add_what_if_options(asking, what_if);
  SweepCommand sweep;
  Options sweeping = add_training("sweep", "Train a grid of settings; several options take lists");
  add_sweep_options(sweeping, sweep, run.experiment.grid);
  add_slurm_options(sweeping, run.experiment.slurm);
  LessonCommand lesson;
  const Options teaching = add_lesson(program, lesson);
  ResumeCommand resume;
  const Options resuming = add_resume(program, resume);
  PlanCommand plan;
  Options planning = add_training("plan", "Memory, the largest batch and speed, without training");
  add_plan_options(planning, plan);
  Options profiling = add_training("profile", "Time a training step by family of ops");
  Framework framework = Framework::PyTorch;
  Options printing =
      add_training("snippet", "Print a PyTorch script, or a recipe for your own model");
  printing.group("The code");
  printing.choice_of<Framework>(
      "--framework", "pytorch|keras|pytorch-recipe|torchao|transformer-engine", framework,
      "Default pytorch. The last three are for your own module, and the last two for FP8 and FP4");
  const Options rounding = program.verbatim_command(
      "round", "Round numbers to a format: round FORMAT VALUE...",
      "FORMAT is fp64, fp32, tf32, fp16, bf16, e4m3, e5m2, e2m3fn, e3m2fn, e2m1fn, or one such as "
      "e6m9. With mxfp8, mxfp4 or nvfp4, the values are one row of a tensor, in consecutive "
      "blocks.");
  DoctorCommand doctor;
  Experiment machine{.precisions = {}};
  const Options checking = add_doctor(program, doctor, machine.settings);
  ServeCommand serve;
  const Options serving = add_serve(program, serve);

  if (!line.parse(argc, argv)) {
    file.clear();
    return Answered{};
  }
  if (rounding.was_chosen()) return RoundCommand{rounding.verbatim_arguments()};
  if (serving.was_chosen()) return serve;
  if (!machine.settings.remote.empty()) return remotely("doctor", checking, machine);
  if (checking.was_chosen()) return doctor;
  if (teaching.was_chosen()) return lesson;
  if (resuming.was_chosen()) return resume;
  if (!file.empty() && !base) return before_reading(asking);
  for (const Options* options :
       {&running, &tuning, &asking, &sweeping, &planning, &profiling, &printing}) {
    if (options->was_chosen()) settle_run_options(*options, run.experiment);
  }
  const bool is_remote = !run.experiment.settings.remote.empty();
  if (is_remote && planning.was_chosen()) return remotely("plan", planning, run.experiment);
  if (is_remote && profiling.was_chosen()) return remotely("profile", profiling, run.experiment);

  if (running.was_chosen()) return run;
  if (asking.was_chosen()) return WhatIfCommand{run, {}, what_if.layer, what_if.framework};
  if (sweeping.was_chosen())
    return checked_for_slurm(sweeping, {run, sweep.shard, sweep.is_dry_run});
  if (planning.was_chosen()) return PlanCommand{run.experiment, plan.options, plan.shows, run.json};
  if (profiling.was_chosen()) return ProfileCommand{run.experiment, run.json};
  if (printing.was_chosen()) return SnippetCommand{run.experiment, framework};
  if (!tuning.was_chosen()) {
    throw InputError(
        "A command is needed: run, resume, sweep, lesson, plan, profile, tune, what-if, snippet, "
        "round, doctor or serve. See mantissa-cli --help.");
  }
  return tune_command(tuning, run, tune, base.has_value());
}

}  // namespace

CliCommand parse_cli(int argc, char** argv) {
  std::filesystem::path file;
  CliCommand command = parse_over(argc, argv, std::nullopt, file);
  if (file.empty()) return command;
  if (!std::holds_alternative<WhatIfCommand>(command) || !std::filesystem::is_directory(file))
    return parse_over(argc, argv, read_experiment(file), file);
  const RunRecord run = run_for_what_if(file);
  auto of_run = std::get<WhatIfCommand>(parse_over(argc, argv, what_if_experiment(run), file));
  of_run.of_run = run;
  return of_run;
}

}  // namespace mantissa

#include "core/jobs/slurm.hpp"

#include <fmt/core.h>

#include <system_error>

#include "core/base/child_process.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/experiments/sweep_folder.hpp"

namespace mantissa {
namespace {

ProgramOutput call_slurm(const std::vector<std::string>& words,
                         const std::function<bool()>& goes_on) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  try {
    return run_program(words,
                       [&] { return goes_on() && std::chrono::steady_clock::now() < deadline; })
        .value_or(ProgramOutput{.status = 1, .errors = words.front() + " did not answer"});
  } catch (const std::system_error& error) {
    throw InputError(fmt::format(
        "Cannot start {}: {}. Use Slurm on the cluster's login node, or name that node as the "
        "machine, with --remote or in the window's Device list.",
        words.front(), error.code().message()));
  }
}

std::string words_of(const ProgramOutput& call) {
  std::string_view words = trimmed(call.errors);
  if (words.ends_with('.')) words.remove_suffix(1);
  return one_line(words);
}

bool is_forgotten(const ProgramOutput& call) {
  return call.errors.find("Invalid job id") != std::string::npos;
}

/// The window is no command line, but its own lies beside it.
std::string script_for(const std::filesystem::path& folder, Index shards) {
  return fmt::format(
      "#!/bin/sh\n# One shard of this folder's sweep. A requeued one resumes from its "
      "checkpoints.\n"
      "exec {} sweep {} --out {} --shard \"$SLURM_ARRAY_TASK_ID/{}\"\n",
      shell_word(own_executable().replace_filename("mantissa-cli").string()),
      shell_word((folder / sweep_file).string()), shell_word(folder.string()), shards);
}

}  // namespace

Index submit_array(const std::filesystem::path& folder, const SlurmOptions& options,
                   Index threads) {
  const std::filesystem::path script = folder / slurm_script;
  write_file(script, script_for(folder, options.shards));
  // Slurm reads a percent sign in a log's path as a pattern, unless it is doubled.
  std::string log;
  for (const char letter : (folder / slurm_log_prefix).string())
    log.append(letter == '%' ? 2 : 1, letter);
  std::vector<std::string> words{"sbatch",
                                 "--parsable",
                                 "--job-name=mantissa",
                                 fmt::format("--array=1-{}", options.shards),
                                 "--requeue",
                                 "--open-mode=append",
                                 fmt::format("--output={}%A_%a{}", log, slurm_log_suffix)};
  if (threads > 0) words.push_back(fmt::format("--cpus-per-task={}", threads));
  for (const SlurmField& field : slurm_fields) {
    if (!(options.*field.member).empty())
      words.push_back(fmt::format("--{}={}", field.key, options.*field.member));
  }
  words.push_back(script.string());
  // Nothing interrupts it, as the job would then be submitted without our knowing its number.
  const ProgramOutput call = call_slurm(words, [] { return true; });
  // A site may print notices first, and a cluster's name may follow the number.
  const std::optional<Index> job =
      parse_integer(split(split(trimmed(call.output), '\n').back(), ';').front());
  if (call.status == 0 && job) return *job;
  throw InputError(
      fmt::format("Slurm did not take the sweep: {}. Check the partition, GPUs, time and account "
                  "against what sinfo shows.",
                  words_of(call)));
}

bool SlurmTask::has_ended() const {
  constexpr std::array<std::string_view, 9> ends{"COMPLETED",     "CANCELLED", "FAILED",
                                                 "TIMEOUT",       "NODE_FAIL", "PREEMPTED",
                                                 "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE"};
  return std::ranges::count(ends, state) > 0;
}

std::vector<SlurmTask> tasks_of(Index job, const std::function<bool()>& goes_on) {
  const ProgramOutput call = call_slurm({"squeue", "--noheader", "--array", "--states=all",
                                         fmt::format("--jobs={}", job), "--format=%T %r"},
                                        goes_on);
  if (call.status != 0 && !is_forgotten(call)) throw std::runtime_error(words_of(call));
  std::vector<SlurmTask> tasks;
  for (std::string_view line : split(call.output, '\n')) {
    line = trimmed(line);
    const std::string_view state = split(line, ' ').front();
    if (!line.empty())
      tasks.push_back({std::string(state), std::string(trimmed(line.substr(state.size())))});
  }
  return tasks;
}

void cancel_array(Index job) {
  const ProgramOutput call = call_slurm({"scancel", std::to_string(job)}, [] { return true; });
  if (call.status == 0 || is_forgotten(call)) return;
  throw std::runtime_error(fmt::format(
      "Slurm's job {0} was not cancelled: {1}. Cancel it with: scancel {0}", job, words_of(call)));
}

}  // namespace mantissa

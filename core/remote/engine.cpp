#include "core/remote/engine.hpp"

#include <fmt/core.h>

#include "core/jobs/local_jobs.hpp"
#include "core/jobs/slurm_sweep.hpp"
#include "core/remote/mirror.hpp"
#include "core/remote/remote_job.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;
using remote::Machine;
using remote::MirrorRecord;

struct Placed {
  Machine machine;
  JobRequest request;
};

/// Empty unless the run came from another machine.
std::optional<MirrorRecord> origin_of(const fs::path& run) {
  std::optional<MirrorRecord> record = remote::read_mirror_record(run.parent_path());
  return record && record->names.contains(run.filename()) ? record : std::nullopt;
}

/// The runs of one machine go first. The others wait for the next resume.
Placed place_runs(JobRequest request) {
  const fs::path first = request.folders.front();
  const std::optional<MirrorRecord> record = origin_of(first);
  std::erase_if(request.folders, [&](const fs::path& run) {
    if (!record) return origin_of(run).has_value();
    return run.parent_path() != first.parent_path() || !record->names.contains(run.filename());
  });
  request.folder = first.parent_path();
  return {record ? record->machine : Machine{}, std::move(request)};
}

Placed place_resume(JobRequest request) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(request.folder / "."));
  if (request.folders.empty() && holds_run(folder) && origin_of(fs::canonical(folder)))
    request.folders = {fs::canonical(folder)};
  if (!request.folders.empty()) return place_runs(std::move(request));
  const std::optional<MirrorRecord> record = remote::read_mirror_record(folder);
  if (!record) return {{}, std::move(request)};
  // A comparison whose remote runs have ended needs no connection.
  const auto is_unfinished = [&](const RunRecord& run) {
    return record->names.contains(run.folder.filename()) && !run.has_ended();
  };
  const bool is_remote = record->has_job || !record->is_comparison() ||
                         std::ranges::any_of(runs_inside(folder).runs, is_unfinished);
  return {is_remote ? record->machine : Machine{}, std::move(request)};
}

/// The server's older copy would later replace what this machine had trained of it.
void refuse_mirrored_study(const JobRequest& request) {
  if (request.kind == JobKind::Comparison || !fills_folder(request.kind)) return;
  const std::optional<MirrorRecord> record = remote::read_mirror_record(request.folder);
  if (!record || (!record->has_job && record->is_comparison())) return;
  throw InputError(
      fmt::format("{0} is a mirror of results on {1}. Add --remote {1} to go on there, or delete "
                  "its remote.json to go on here.",
                  request.folder.string(), record->machine.host));
}

Placed place(const JobRequest& request) {
  const Machine named = Machine::in(request.experiment.settings);
  if (request.kind == JobKind::Follow) return {{}, request};
  if (request.kind != JobKind::Resume && request.kind != JobKind::Attach) {
    if (!named.is_remote()) refuse_mirrored_study(request);
    return {named, request};
  }
  Placed placed = place_resume(request);
  if (!placed.machine.is_remote() && named.is_remote() &&
      !remote::read_mirror_record(placed.request.folder)) {
    throw InputError(fmt::format(
        "{} is no mirror of results on {}. Leave out --remote to resume it on this machine.",
        request.folder.string(), named.host));
  }
  // The machine may be reached under another name by now, or have Mantissa in another place.
  if (placed.machine.is_remote() && named.is_remote()) placed.machine.host = named.host;
  if (!named.command.empty()) placed.machine.command = named.command;
  return placed;
}

}  // namespace

JobResult perform(const JobRequest& request, Control& control, Observer& observer) {
  const auto [machine, job] = place(request);
  if (!machine.is_remote()) return perform_here(job, control, observer);
  if (job.kind == JobKind::Code) {
    try {
      return perform_here(job, control, observer);  // A mirror's code needs no connection.
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its data may be only there
    }
  }
  return remote::perform_on(machine, job, control, observer);
}

Results open_job_folder(const fs::path& folder) {
  try {
    return open_results(folder);
  } catch (const InputError&) {
    if (!can_attach(folder)) throw;
    return {.folder = folder};
  }
}

bool can_attach(const fs::path& folder) {
  try {
    const std::optional<MirrorRecord> record = remote::read_mirror_record(folder);
    return record ? record->has_job && !remote::Mirror::is_in_use(folder) : has_slurm_job(folder);
  } catch (const InputError&) {
    return false;  // Resuming names the damage.
  }
}

std::string goes_on_at(const JobRequest& request) {
  if (!fills_folder(request.kind)) return {};
  try {
    const auto [machine, job] = place(request);
    if (machine.is_remote())
      return remote::read_mirror_record(job.folder).value_or(MirrorRecord{}).has_job ? machine.host
                                                                                     : "";
    return has_slurm_job(request.folder) ? "Slurm" : "";
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace mantissa

#include "core/remote/mirror.hpp"

#include <fmt/core.h>

#include <cctype>

#include "core/base/line_tail.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/remote/result_files.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa::remote {
namespace {

namespace fs = std::filesystem;

constexpr const char* mirror_lock = ".mirror";

std::vector<fs::path> missing_folders(const fs::path& folder) {
  std::vector<fs::path> missing;
  for (fs::path above = fs::absolute(folder); !is_there(above) && above.has_relative_path();
       above = above.parent_path())
    missing.push_back(above);
  return missing;
}

fs::path made(const fs::path& folder) {
  make_folder(folder);
  return fs::canonical(folder);
}

/// One that its user will recognise there, and that no other mirror has.
std::string name_there(const fs::path& folder) {
  std::string name = folder.filename().string().substr(0, 100);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter >= 128 || std::isalnum(letter) == 0; }, '-');
  return name.erase(0, name.find_first_not_of('-')) + "_" + random_id();
}

std::string top_name(const std::string& path) {
  return path.substr(0, path.find('/'));
}

void write_part_of(const fs::path& file, const FilePiece& piece) {
  if (version_of(file).value_or(FileVersion{}).bytes != piece.offset)
    throw LinkLost(fmt::format("{} was changed while it was being mirrored.", file.string()));
  write_at(file, piece.offset, piece.data);
}

}  // namespace

Mirror::Mirror(const fs::path& folder, const Machine& machine, JobKind kind)
    : made_(missing_folders(folder)),
      folder_(made(folder)),
      lock_(folder_ / mirror_lock),
      occupancy_(folder_),
      record_(read_mirror_record(folder_).value_or(MirrorRecord{})) {
  if (!lock_.is_held()) {
    throw InputError(fmt::format(
        "Another process is mirroring a job into {}. Wait for it to end, or choose another folder.",
        folder_.string()));
  }
  check_fits(machine, kind);
  had_job_ = record_.has_job;
  // A sweep or a lesson needs all its runs, so those are fetched again.
  if (!had_job_ && record_.is_comparison()) note_removed_runs();
  record_.machine = machine;
  if (record_.folder.empty()) record_.folder = name_there(folder_);
  paths_ = {machine, record_.paths};
}

Mirror::~Mirror() {
  std::error_code ignored;
  if (is_there(folder_ / mirror_file)) return;
  fs::remove(folder_ / mirror_lock, ignored);
  for (const fs::path& folder : made_) fs::remove(folder, ignored);
}

void Mirror::check_fits(const Machine& machine, JobKind kind) {
  if (kind == JobKind::Resume || kind == JobKind::Attach) return;
  const auto is_unfinished = [&](const std::string& name) {
    return holds_run(folder_ / name) && !open_run(folder_ / name).has_ended();
  };
  if (record_.machine.host != machine.host) {
    if (record_.has_job || std::ranges::any_of(record_.names, is_unfinished)) {
      throw InputError(fmt::format(
          "{} holds unfinished runs of {}. Resume them first, or choose another folder.",
          folder_.string(), record_.machine.host));
    }
    record_ = {};
  }
  if (kind == JobKind::Comparison) return;
  for (const std::string& name : names_in(folder_)) {
    if (record_.names.contains(name) || !(kind_of_result(name) || holds_run(folder_ / name)))
      continue;
    throw InputError(fmt::format(
        "{} holds results that were not trained on {}. Choose a new or an empty folder.",
        folder_.string(), machine.host));
  }
}

void Mirror::note_removed_runs() {
  for (const std::string& name : std::exchange(record_.names, {}))
    (is_there(folder_ / name) ? record_.names : record_.removed).insert(name);
}

// The server would only see another path, and take it for another sweep.
void Mirror::require_same_inputs(const PathMap& inputs) const {
  for (const PathMap::Pair& sent : inputs.pairs) {
    const auto earlier = std::ranges::find(record_.paths, sent.here, &PathMap::Pair::here);
    if (earlier == record_.paths.end() || earlier->there == sent.there) continue;
    throw InputError(fmt::format(
        "{} has changed since {} was started, so going on would mix two experiments. Resume the "
        "folder to go on with the earlier copy, or start again in a new folder.",
        sent.here, folder_.string()));
  }
}

void Mirror::prepare(Start& start, const PathMap& inputs) {
  if (start.job.kind == JobKind::Sweep && !record_.is_comparison()) require_same_inputs(inputs);
  PathMap all{paths_.machine, record_.paths};
  for (const auto& [there, here] : inputs.pairs) all.add(there, here);
  paths_ = all;
  record_.paths = all.pairs;
  record_.has_job = true;
  write_mirror_record(folder_, record_);
  start.job.folder = record_.folder;
  start.foreign_names.assign(record_.removed.begin(), record_.removed.end());
  start.taken_names = start.foreign_names;
  for (const std::string& name : names_in(folder_)) {
    if (name == mirror_file || kind_of_result(name)) continue;
    if (start.job.kind == JobKind::Comparison) start.taken_names.push_back(name);
    if (!record_.names.contains(name) && holds_run(folder_ / name))
      start.foreign_names.push_back(name);
  }
  for (const std::string& name : record_.names) {
    add_held(name, start.held);
    for (const std::string& file : run_files()) add_held(fs::path(name) / file, start.held);
  }
}

// A fault in that folder, such as a full disk, must be looked for there.
void Mirror::set_folder_there(const std::string& path) {
  paths_.add(path, paths_.machine.host + ":" + path);
}

void Mirror::add_held(const std::string& path, std::vector<HeldFile>& held) const {
  const std::optional<ResultFile> kind = kind_of_result(path);
  if (!kind) return;
  if (const std::optional<FileVersion> part = version_of(partial_of(folder_ / path))) {
    held.push_back({path, part->bytes, part->written_ns, 0, false});
  } else if (const std::optional<FileVersion> whole = version_of(folder_ / path)) {
    const Index checksum = kind == ResultFile::Lines
                               ? TailPosition::in(InputFile(folder_ / path), whole->bytes).checksum
                               : 0;
    held.push_back({path, whole->bytes, whole->written_ns, checksum});
  }
}

void Mirror::apply(std::span<const FilePiece> pieces) {
  claim_names(pieces);
  for (const FilePiece& piece : pieces) write(piece);
}

// A name is the server's only if nothing here had it first, so no link is followed, and no file of
// the user's is replaced.
void Mirror::claim_names(std::span<const FilePiece> pieces) {
  const std::size_t earlier = record_.names.size();
  for (const FilePiece& piece : pieces) {
    const std::string name = top_name(piece.path);
    const bool is_copy_of_other =
        piece.kind == FilePiece::Kind::Copy && !(kind_of_result(piece.data) == ResultFile::Large &&
                                                 record_.names.contains(top_name(piece.data)));
    if (!kind_of_result(piece.path) || name == mirror_file || is_copy_of_other ||
        (piece.kind == FilePiece::Kind::Removal && !is_transient(piece.path))) {
      throw std::runtime_error(
          fmt::format("{} sent \"{}\", which is no file of a run. Check that the command there is "
                      "mantissa-cli.",
                      paths_.machine.host, one_line(piece.path)));
    }
    std::error_code ignored;
    if (!record_.names.contains(name) && fs::exists(fs::symlink_status(folder_ / name, ignored))) {
      throw std::runtime_error(
          fmt::format("{} has results named {}, but {} is in their way. Move that elsewhere.",
                      paths_.machine.host, one_line(name), (folder_ / name).string()));
    }
    record_.names.insert(name);
  }
  if (record_.names.size() > earlier) write_mirror_record(folder_, record_);
}

void Mirror::write(const FilePiece& piece) const {
  const fs::path file = folder_ / piece.path;
  create_folders(file.parent_path());
  std::error_code ignored;
  switch (piece.kind) {
    case FilePiece::Kind::Lines:
      piece.offset == 0 ? write_file(file, piece.data) : write_part_of(file, piece);
      break;
    case FilePiece::Kind::Part:
    case FilePiece::Kind::LastPart: write_part(piece); break;
    case FilePiece::Kind::Copy:
      link_or_copy(folder_ / piece.data, file);
      set_written_ns(file, piece.written_ns);
      fs::remove(partial_of(file), ignored);
      break;
    case FilePiece::Kind::Removal:
      fs::remove(file, ignored);
      fs::remove(partial_of(file), ignored);
      break;
  }
}

// A file has its server's time, by which the next connection tells whether it is current.
void Mirror::write_part(const FilePiece& piece) const {
  const fs::path file = folder_ / piece.path;
  const fs::path partial = partial_of(file);
  std::error_code ignored;
  if (piece.offset == 0) fs::remove(partial, ignored);
  write_part_of(partial, piece);
  set_written_ns(partial, piece.written_ns);
  if (piece.kind == FilePiece::Kind::Part) return;
  if (kind_of_result(piece.path) != ResultFile::Json) {
    rename_file(partial, file);
    return;
  }
  const std::string text = read_file(partial);
  fs::remove(partial, ignored);
  std::string translated;
  try {
    translated = paths_.json_here(text, file.parent_path());
  } catch (const InputError&) {
    return;  // It is damaged there, which the job reports. An earlier copy is of more use.
  }
  write_file(file, translated);
  set_written_ns(file, piece.written_ns);
}

void Mirror::take_back_job() {
  if (!had_job_) end_job();
}

void Mirror::end_job() {
  record_.has_job = false;
  std::error_code ignored;
  if (is_empty()) {
    fs::remove(folder_ / mirror_file, ignored);
  } else {
    write_mirror_record(folder_, record_);
  }
}

bool Mirror::is_in_use(const fs::path& folder) {
  return is_locked(folder / mirror_lock);
}

}  // namespace mantissa::remote

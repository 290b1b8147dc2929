#include "core/remote/mirror_source.hpp"

#include "core/base/line_tail.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa::remote {
namespace {

/// Empty if it has just been removed.
std::optional<InputFile> open_if_there(const std::filesystem::path& path) {
  try {
    return InputFile(path);
  } catch (const InputError&) {
    if (is_there(path)) throw;
    return std::nullopt;
  }
}

}  // namespace

MirrorSource::MirrorSource(std::filesystem::path folder, const Start& start)
    : folder_(std::move(folder)),
      foreign_names_(start.foreign_names.begin(), start.foreign_names.end()) {
  for (const HeldFile& file : start.held) sent_[file.path] = {file};
}

MirrorSource::Changes MirrorSource::next(Index bulk_bytes, bool has_job_ended) {
  changes_ = {};
  room_ = max_payload_bytes;
  std::vector<std::string> runs;
  for (const std::string& name : names_in(folder_)) {
    const std::optional<ResultFile> kind = kind_of_result(name);
    if (foreign_names_.contains(name) || (!kind && !is_there(folder_ / name / run_file))) continue;
    if (!kind) runs.push_back(name);
    if (!(kind ? send_small(name) : send_run(name))) {
      changes_.has_all_small_files = false;
      return std::move(changes_);
    }
  }
  send_removals();
  for (const std::string& run : runs) {
    for (const std::string& name : run_files()) {
      const std::string path = std::filesystem::path(run) / name;
      const std::optional<ResultFile> kind = kind_of_result(path);
      if (kind == ResultFile::Large || (kind == ResultFile::Checkpoint && has_job_ended))
        send_large(path, bulk_bytes);
    }
  }
  return std::move(changes_);
}

// run.json counts the rows, so it is opened before they are read, and sent after them.
bool MirrorSource::send_run(const std::string& name) {
  const std::string saved = name + "/" + run_file;
  const std::optional<FileVersion> version = version_of(folder_ / saved);
  const std::optional<InputFile> file =
      version && !is_current(saved, *version) ? open_if_there(folder_ / saved) : std::nullopt;
  for (const char* part : {metrics_file, probes_file, samples_file}) {
    if (!send_small(name + "/" + part)) return false;
  }
  return !file || send_whole(saved, *file, room_);
}

bool MirrorSource::send_small(const std::string& path) {
  if (kind_of_result(path) == ResultFile::Lines) return send_lines(path);
  const std::optional<FileVersion> version = version_of(folder_ / path);
  if (!version || is_current(path, *version)) return true;
  const std::optional<InputFile> file = open_if_there(folder_ / path);
  return !file || send_whole(path, *file, room_);
}

bool MirrorSource::send_lines(const std::string& path) {
  const std::optional<FileVersion> version = version_of(folder_ / path);
  if (!version || sent_[path].checked == version) return true;
  if (room_ <= 0) return false;
  auto& [held, checked] = sent_[path];
  TailPosition position{held.bytes, held.checksum};
  NewLines lines = read_new_lines(folder_ / path, position, room_);
  const Index offset = position.offset - std::ssize(lines.text);
  const bool has_all = offset + room_ >= version->bytes;
  if (has_all) checked = version;
  held = {path, position.offset, 0, position.checksum};
  if (lines.is_from_start || !lines.text.empty())
    add({path, FilePiece::Kind::Lines, offset, 0, std::move(lines.text)});
  return has_all;
}

// The mirror's JSON files have other paths in them, and so other sizes. Their times alone must
// tell, which they cannot on a file system that keeps whole seconds.
bool MirrorSource::is_current(const std::string& path, const FileVersion& version) const {
  const auto found = sent_.find(path);
  if (found == sent_.end()) return false;
  const HeldFile& held = found->second.file;
  return held.is_whole && held.written_ns == version.written_ns &&
         (held.bytes == version.bytes ||
          (!found->second.checked && kind_of_result(path) == ResultFile::Json &&
           version.written_ns % 1'000'000'000 != 0));
}

bool MirrorSource::send_whole(const std::string& path, const InputFile& file, Index max_bytes) {
  if (max_bytes <= 0) return false;
  const FileVersion version{file.size(), file.written_ns()};
  auto& [held, checked] = sent_[path];
  const bool goes_on =
      !held.is_whole && held.written_ns == version.written_ns && held.bytes <= version.bytes;
  const Index offset = goes_on ? held.bytes : 0;
  std::string data = file.read(offset, max_bytes);
  const Index end = offset + std::ssize(data);
  held = {path, end, version.written_ns, 0, end >= version.bytes};
  checked = version;
  add({path, held.is_whole ? FilePiece::Kind::LastPart : FilePiece::Kind::Part, offset,
       version.written_ns, std::move(data)});
  return held.is_whole;
}

void MirrorSource::send_large(const std::string& path, Index& bulk_bytes) {
  const std::optional<FileVersion> version = version_of(folder_ / path);
  if (!version) return;
  // The runs of an imported model share one archive, which is sent once.
  std::string& twin = large_by_time_[version->written_ns];
  std::error_code ignored;
  if (!is_current(path, *version) && room_ > 0 && !twin.empty() &&
      std::filesystem::equivalent(folder_ / twin, folder_ / path, ignored)) {
    sent_[path] = {{path, version->bytes, version->written_ns}};
    add({path, FilePiece::Kind::Copy, 0, version->written_ns, twin});
  }
  if (const Index max_bytes = std::min(bulk_bytes, room_);
      !is_current(path, *version) && max_bytes > 0) {
    const Index before = room_;
    if (const std::optional<InputFile> file = open_if_there(folder_ / path))
      send_whole(path, *file, max_bytes);
    bulk_bytes -= before - room_;
  }
  if (is_current(path, *version)) {
    twin = path;
    return;
  }
  const auto found = sent_.find(path);
  const bool is_begun = found != sent_.end() && !found->second.file.is_whole;
  changes_.bytes_left +=
      std::max<Index>(1, version->bytes - (is_begun ? found->second.file.bytes : 0));
}

void MirrorSource::send_removals() {
  std::erase_if(sent_, [&](const auto& entry) {
    const std::filesystem::path path = folder_ / entry.first;
    // If the whole run has gone from here, the mirror's copy is the only one.
    const bool is_outdated =
        is_transient(entry.first) && !is_there(path) &&
        (path.filename() != checkpoint_file || is_there(path.parent_path() / run_file));
    if (is_outdated) add({entry.first, FilePiece::Kind::Removal});
    return is_outdated;
  });
}

void MirrorSource::add(FilePiece piece) {
  room_ -= std::ssize(piece.data) + std::ssize(piece.path) + piece_overhead;
  changes_.pieces.push_back(std::move(piece));
}

}  // namespace mantissa::remote

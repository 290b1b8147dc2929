// The local copy of a server's folder of results. It opens at any moment, with no connection.
#pragma once

#include "core/base/locks.hpp"
#include "core/remote/messages.hpp"
#include "core/remote/mirror_record.hpp"

namespace mantissa::remote {

/// One process at a time has it. Its functions throw if they cannot write.
class Mirror {
 public:
  /// Makes the folder if it is not there. Throws `InputError` if it holds work that the job would
  /// collide with.
  Mirror(const std::filesystem::path& folder, const Machine& machine, JobKind kind);
  /// Removes a folder that it made, if no job was started in it.
  ~Mirror();
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;

  const std::filesystem::path& folder() const { return folder_; }
  const PathMap& paths() const { return paths_; }
  bool is_empty() const { return record_.names.empty(); }

  /// Notes that a job is about to start, and fills in what the server must know of this folder.
  void prepare(Start& start, const PathMap& inputs);
  void set_folder_there(const std::string& path);
  /// Throws `std::runtime_error` for a file that is not the server's to write.
  void apply(std::span<const FilePiece> pieces);
  /// The server refused it.
  void take_back_job();
  /// Its end and all its results have come.
  void end_job();

  static bool is_in_use(const std::filesystem::path& folder);

 private:
  void check_fits(const Machine& machine, JobKind kind);
  void note_removed_runs();
  void require_same_inputs(const PathMap& inputs) const;
  void add_held(const std::string& path, std::vector<HeldFile>& held) const;
  void claim_names(std::span<const FilePiece> pieces);
  void write(const FilePiece& piece) const;
  void write_part(const FilePiece& piece) const;

  std::vector<std::filesystem::path> made_;  ///< From the innermost.
  std::filesystem::path folder_;
  FileLock lock_;
  Occupancy occupancy_;
  MirrorRecord record_;
  PathMap paths_;
  bool had_job_ = false;
};

}  // namespace mantissa::remote

// The server's side of a mirror: it finds what the client's copy of a folder lacks.
#pragma once

#include <map>
#include <set>

#include "core/base/files.hpp"
#include "core/remote/messages.hpp"
#include "core/remote/result_files.hpp"

namespace mantissa::remote {

class MirrorSource {
 public:
  struct Changes {
    std::vector<FilePiece> pieces;
    bool has_all_small_files = true;
    Index bytes_left = 0;  ///< Of the large ones.
  };

  MirrorSource(std::filesystem::path folder, const Start& start);

  /// The small files first, then up to `bulk_bytes` of the large ones. They count as sent.
  Changes next(Index bulk_bytes, bool has_job_ended);

 private:
  struct Sent {
    HeldFile file;
    std::optional<FileVersion> checked;  ///< As this connection last read it.
  };

  bool send_run(const std::string& name);
  /// These return whether the client now has all of it.
  bool send_lines(const std::string& path);
  bool send_whole(const std::string& path, const InputFile& file, Index max_bytes);
  bool send_small(const std::string& path);
  void send_large(const std::string& path, Index& bulk_bytes);
  bool is_current(const std::string& path, const FileVersion& version) const;
  void send_removals();
  void add(FilePiece piece);

  std::filesystem::path folder_;
  std::set<std::string> foreign_names_;
  std::map<std::string, Sent> sent_;
  std::map<Index, std::string> large_by_time_;  ///< Those that the client has whole.
  Changes changes_;
  Index room_ = 0;  ///< In the message.
};

}  // namespace mantissa::remote

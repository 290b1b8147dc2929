// `mantissa-cli serve`: answers one client on standard input and output. It opens no port.
#pragma once

#include "core/remote/detached_job.hpp"
#include "core/remote/file_store.hpp"
#include "core/remote/job_host.hpp"
#include "core/remote/mirror_source.hpp"

namespace mantissa::remote {

class Server {
 public:
  /// It keeps its clients' files and their runs in `folder`.
  explicit Server(std::filesystem::path folder);

  /// Whatever goes wrong is the reply's failure.
  Reply answer(std::string_view line);

 private:
  Reply reply_to(const Request& request);
  Reply start(const Start& start);
  Reply poll_query(JobHost& query, const Poll& poll);
  Reply poll_job(const Poll& poll);
  void add_state(SavedJob job, Reply& reply);

  std::filesystem::path folder_;
  FileStore store_;
  /// A job that saves nothing ends with the connection.
  std::optional<Control> control_;
  std::optional<JobHost> query_;
  std::optional<DetachedJob> job_;
  std::optional<MirrorSource> source_;
  std::optional<Index> sent_revision_;
  std::chrono::steady_clock::time_point next_look_;
};

/// Until the input ends, or nothing has come for ten minutes.
void serve();

}  // namespace mantissa::remote
